# In Shapley's game the iterates settle on a cycle, far from the equilibrium
game: shapley
algorithm: [gd, eg, {name: gd, average: true, label: "gd, averaged"}]
alpha: 0.05
iterations: 2000
start: {at: {x: [0.6, 0.3, 0.1], y: [0.2, 0.3, 0.5]}}
measures: gap
figures: [curves, {kind: trajectories, variables: ["x[0]", "x[1]"]}]
