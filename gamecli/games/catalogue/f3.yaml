name: f3
about: "A damped polynomial with a cycle round its minimax point"
source: "Gupta, Breguel, Jaggi and Flammarion, Non-convex min-max Optimization, function 3"
players: [x, y]
minmax: (4*x^2 - (y - 3*x + 0.05*x^3)^2 - 0.1*y^4)*exp(-0.01*(x^2 + y^2))
