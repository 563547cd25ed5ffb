# PolarGame's attracting and repelling cycles, and CEG+
game: polar_game
algorithm:
  - {name: flow, label: flow}
  - {name: flow, reverse: true, label: reversed flow}
  - {name: fbf, ratio: 0.5, alpha: 0.054, iterations: 500}
alpha: 0.02
start: [[0.85, 0.3], [0, 0.5]]
