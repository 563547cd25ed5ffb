# The replicator flow on rock-paper-scissors with ties: chaos or a torus, by the start
game: rps_with_ties
algorithm: replicator
alpha: 0.1
iterations: 100000
patience: 400000
start:   # x = (0.5, 0.01 k, 0.5 - 0.01 k), for k = 1, 8, 14 and 20
  - [0.5, 0.01, 0.49, 0.5, 0.25, 0.25]
  - [0.5, 0.08, 0.42, 0.5, 0.25, 0.25]
  - [0.5, 0.14, 0.36, 0.5, 0.25, 0.25]
  - [0.5, 0.2, 0.3, 0.5, 0.25, 0.25]
lyapunov: 2
figures:
  - {kind: section, section: "x[1] - x[0] + y[1] - y[0]", variables: ["x[0]", "y[1]"]}
  - {kind: simplex, skip: 97000}
