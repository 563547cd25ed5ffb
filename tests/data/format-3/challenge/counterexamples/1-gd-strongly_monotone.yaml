# made by gamecli, gamecli-seal--default-b44cf4819ce37a46
# From this start, xi is proved not to tend to 0: diverges.
game:
  label: a strongly_monotone game
  players: [x, y]
  minmax: 0.1*x^2/2 - 0.8*x*y - 0.1*y^2/2
algorithm: {name: gd, alpha: 0.5}
start: [1, 1]
iterations: 100
