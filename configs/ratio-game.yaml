# EG+, OGDA+ and adaptive EG+ on von Neumann's ratio game
game: ratio_game
algorithm:
  - {name: eg, ratio: 0.5}
  - {name: omd, ratio: 0.5, alpha: 0.2, iterations: 500}
  - eg_adaptive
alpha: 0.6
iterations: 250
start: [1, 0, 1, 0]
figures: [{kind: trajectories, variables: [x1, y1], layout: overlay}]
