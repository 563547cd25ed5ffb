name: random_quadratic
about: "A random quadratic game, each block with singular values from 1/kappa to 1"
source: "After Lee, Cho and Yun 2024"
players: [x, y]
parameters: {n: 100, kappa: 100}
shapes: {x: n, y: n}
data:
  G: {normal: [3, n, n], seed: 1000}
  shift: {normal: [2, n], seed: 1001}
let:
  # Cayley's transform of an antisymmetric matrix is orthogonal.
  R: G[0] - G[0].T
  S: G[1] - G[1].T
  T: G[2] - G[2].T
  U: solve(eye(n) + R/sqrt(n), eye(n) - R/sqrt(n))
  V: solve(eye(n) + S/sqrt(n), eye(n) - S/sqrt(n))
  W: solve(eye(n) + T/sqrt(n), eye(n) - T/sqrt(n))
  sizes: kappa^(-arange(n)/(n - 1))
  A: (U*sizes) @ U.T
  B: (W*sizes) @ V
  C: (V*sizes) @ V.T
  u: x - shift[0]
  v: y - shift[1]
minmax: u @ A @ u/2 + u @ B @ v - v @ C @ v/2
solution: {x: "shift[0]", y: "shift[1]"}
