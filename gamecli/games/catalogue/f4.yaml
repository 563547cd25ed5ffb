name: f4
about: "A bilinear term with a cubic in y"
source: "Gupta, Breguel, Jaggi and Flammarion, Non-convex min-max Optimization, function 4"
players: [x, y]
minmax: x*y - y^3/3
