name: robust_logistic
about: "Logistic regression against an adversary who reweights the examples"
source: "Namkoong and Duchi 2016, with a penalty, on synthetic data"
players: [w, p]
parameters: {rows: 1000, n: 20, mu: 0.01, penalty: 1}
shapes: {w: n, p: rows}
data:
  X: {normal: [rows, n], seed: 1000}
  truth: {normal: n, seed: 1001}
  errors: {normal: rows, seed: 1002}
let:
  labels: sign(X @ truth + errors/2)
  margins: labels*(X @ w)
minmax: p @ softplus(-margins) + mu/2*sum(w^2) - penalty*rows/2*sum((p - 1/rows)^2)
constraints: {p: simplex}
