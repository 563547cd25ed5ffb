name: f6
about: "A steep bilinear game"
source: "Gupta, Breguel, Jaggi and Flammarion, Non-convex min-max Optimization, function 6"
players: [x, y]
minmax: 10*x*y
