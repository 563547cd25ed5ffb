name: ratio_game
about: "Von Neumann's ratio game"
source: "Boehm, github.com/AxelBohm/OGDA_for_weak_Minty"
players: [[x1, x2], [y1, y2]]
let:
  reward: -0.6*x1*y1 - 0.3*x1*y2 + 0.6*x2*y1 - 0.3*x2*y2
  stopping: 0.9*x1*y1 + 0.5*x1*y2 + 0.8*x2*y1 + 0.4*x2*y2
minmax: reward/stopping
simplex: true
