name: random_bilinear
about: "A random bilinear game, with singular values from 1/kappa to 1"
source: "After Mokhtari, Ozdaglar and Pattathil 2020, with a dense matrix"
players: [x, y]
parameters: {n: 100, kappa: 10}
shapes: {x: n, y: n}
data:
  G: {normal: [2, n, n], seed: 1000}
  shift: {normal: [2, n], seed: 1001}
let:
  # Cayley's transform of an antisymmetric matrix is orthogonal.
  S: G[0] - G[0].T
  T: G[1] - G[1].T
  U: solve(eye(n) + S/sqrt(n), eye(n) - S/sqrt(n))
  V: solve(eye(n) + T/sqrt(n), eye(n) - T/sqrt(n))
  A: (U*kappa^(-arange(n)/(n - 1))) @ V
minmax: (x - shift[0]) @ A @ (y - shift[1])
solution: {x: "shift[0]", y: "shift[1]"}
