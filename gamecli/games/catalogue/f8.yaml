name: f8
about: "A steep bilinear game, concave in y"
source: "Gupta, Breguel, Jaggi and Flammarion, Non-convex min-max Optimization, function 8"
players: [x, y]
minmax: 10*x*y - y^2
