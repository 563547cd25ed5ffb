name: f5
about: "A rippled saddle with one Nash point"
source: "Gupta, Breguel, Jaggi and Flammarion, Non-convex min-max Optimization, function 5"
players: [x, y]
minmax: x^2 + 3*sin(x)*sin(y) - 4*y^2 - 10*sin(y)
