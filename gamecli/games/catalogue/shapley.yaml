name: shapley
about: "A 3 x 3 game whose one equilibrium fictitious play never reaches"
source: "Shapley 1964"
payoffs:
  - [[1, 0, 0], [0, 1, 0], [0, 0, 1]]
  - [[0, 1, 0], [0, 0, 1], [1, 0, 0]]
solution: {x: 1/3, y: 1/3}
