name: f9
about: "Lines of critical points, and no Nash point"
source: "Gupta, Breguel, Jaggi and Flammarion, Non-convex min-max Optimization, function 9"
players: [x, y]
minmax: sin(x + y)
