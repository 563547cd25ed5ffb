# GDA, OMD and Keswani's algorithm on function 1 of Gupta et al.
game: f1
algorithm:
  - gd
  - omd
  - {name: keswani, iterations: 20000}
alpha: 0.05
iterations: 400
start: [5.5, 5.5]
