name: f10
about: "A global minimax point that is not stationary"
source: "Gupta, Breguel, Jaggi and Flammarion, Non-convex min-max Optimization, function 10"
players: [x, y]
minmax: 0.2*x*y - cos(y)
