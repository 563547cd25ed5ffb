# On Forsaken an adaptive rate can get past the cycles that trap a fixed one
game: forsaken
algorithm: [eg, {name: fbf, ratio: 0.5}, eg_adaptive]
alpha: 0.08
iterations: 200
start: [[1, -0.8], [0.5, 0.5]]
figures: [{kind: trajectories, background: field}]
