# GDA, OMD and Keswani's algorithm on function 4 of Gupta et al.
game: f4
algorithm:
  - gd
  - omd
  - {name: keswani, iterations: 20000}
alpha: 0.05
iterations: 4000
start: [5.5, 5.5]
