# Averaging and extrapolation on the clipped bilinear game
game: clipped_bilinear
algorithm:
  - {name: gd, label: gd}
  - {name: agd, reverse: true}
  - {name: gd, average: true, alpha: 2/sqrt(k + 1), label: averaged gd}
  - {name: past_eg, alpha: 0.5}
  - {name: eg, alpha: 0.6}
alpha: 0.1
iterations: 100
start: [2, 0.5]
figures:
  - {kind: trajectories, layout: overlay, background: field}
  - {kind: curves, quantity: distance, against: evaluations}
