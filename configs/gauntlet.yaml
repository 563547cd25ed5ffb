# A scorecard over the catalogue's hard games (for sweep)
game:
  - bilinear
  - f1
  - f2
  - f3
  - market
  - zero_sum
  - tandem
  - dirac_gan
  - clipped_bilinear
  - forsaken
  - global_forsaken
  - polar_game
  - weak_minty_quadratic
  - ratio_game
  - rock_paper_scissors
  - {name: random_bilinear, parameters: {n: 20, kappa: 2}}
  - {name: random_quadratic, parameters: {n: 20, kappa: 10}}
algorithm: [gd, eg, sos]
iterations: 5000
start: {uniform: 100, range: [-1.5, 1.5]}
sweep:
  alpha: [0.02, 0.05, 0.1]
scorecard: true
