# Multiplicative weights spirals out; its mean and its regularised form do not
game: rock_paper_scissors
algorithm:
  - {name: mirror, label: multiplicative weights}
  - {name: mirror, average: true, label: their mean}
  - {name: mirror, temperature: 0.1, label: temperature 0.1}
alpha: 0.1
iterations: 1000
start: [1/3, 1/3, 1/3, 1/3, 1/3, 1/3]
figures: [{kind: trajectories, variables: [x1, x2]}]
