name: f7
about: "A steep bilinear game, convex in both variables"
source: "Gupta, Breguel, Jaggi and Flammarion, Non-convex min-max Optimization, function 7"
players: [x, y]
minmax: 0.5*x^2 + 10*x*y + 0.5*y^2
