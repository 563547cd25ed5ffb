# The duality gap of last and averaged iterates in a 500 x 500 game
game: matrix_game
algorithm:
  - {name: gd, average: true, label: "gd, averaged", alpha: 1/(L*sqrt(k + 1))}
  - {name: eg, average: true, label: "eg, averaged"}
  - eg
alpha: 0.9/L
iterations: 1000
patience: 0
start: {at: {x: 1/n, y: 1/n}}
measures: gap
