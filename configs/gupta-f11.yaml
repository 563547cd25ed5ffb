# GDA, OMD and Keswani's algorithm on function 11 of Gupta et al.
game: f11
algorithm:
  - gd
  - {name: omd, iterations: 1000}
  - {name: keswani, iterations: 20000}
alpha: 0.05
iterations: 4000
start: [5.5, 5.5]
