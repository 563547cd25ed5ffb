name: f11
about: "As f10, but concave in x"
source: "Gupta, Breguel, Jaggi and Flammarion, Non-convex min-max Optimization, function 11"
players: [x, y]
minmax: -0.03*x^2 + 0.2*x*y - cos(y)
