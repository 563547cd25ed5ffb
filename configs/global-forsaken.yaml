# On GlobalForsaken CEG+ converges where the gradient flow cycles
game: global_forsaken
algorithm:
  - {name: flow, alpha: 0.02, iterations: 2000}
  - {name: fbf, ratio: 1}
  - {name: fbf, ratio: 0.5}
alpha: 0.33
iterations: 100
start: [1.2, 1.2]
figures: [{kind: trajectories, background: field}]
