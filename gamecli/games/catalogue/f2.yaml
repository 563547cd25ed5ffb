name: f2
about: "A quadratic that is unbounded above in y"
source: "Gupta, Breguel, Jaggi and Flammarion, Non-convex min-max Optimization, function 2"
players: [x, y]
minmax: 3*x^2 + y^2 + 4*x*y
