name: timescale_quadratic
about: "A minimax point that attracts only if the maximiser is over twice as fast"
source: "Fiez and Ratliff, github.com/fiezt/Finite-Learning-Ratio"
players: [[x1, x2], [y1, y2]]
minmax: -2*x1^2 + x2^2 - 4*x1*y1 + 2*x2*y2 - y1^2 - 2*y2^2
