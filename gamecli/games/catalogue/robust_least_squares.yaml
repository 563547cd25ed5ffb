name: robust_least_squares
about: "Least squares against an adversary who pays to move the targets"
source: "El Ghaoui and Lebret 1997, with the penalty of Yang, Kiyavash and He 2020"
players: [x, y]
parameters: {rows: 1000, n: 500, penalty: 3}
shapes: {x: n, y: rows}
data:
  G: {normal: [rows, n], seed: 1000}
  truth: {normal: n, seed: 1001}
  errors: {normal: rows, seed: 1002}
let:
  A: G/sqrt(rows)
  targets: A @ truth + errors/10
  fit: solve(A.T @ A, targets @ A)
  L: 2*(spectral_norm(A)^2 + penalty)
minmax: sum((A @ x - y)^2) - penalty*sum((y - targets)^2)
solution: {x: fit, y: (penalty*targets - A @ fit)/(penalty - 1)}
