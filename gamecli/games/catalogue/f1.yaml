name: f1
about: "A quadratic whose minimax point repels gradient descent-ascent"
source: "Gupta, Breguel, Jaggi and Flammarion, Non-convex min-max Optimization, function 1"
players: [x, y]
minmax: -3*x^2 - y^2 + 4*x*y
