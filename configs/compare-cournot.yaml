# Adaptive steps on a market of 1000 firms, after Malitsky 2020 (for compare)
game:
  name: nonlinear Cournot
  players: [q]
  parameters: {n: 1000, elasticity: 1.1}
  shapes: {q: n}
  data:
    cost: {uniform: n, range: [1, 100], seed: 1000}
    scale: {uniform: n, range: [0.5, 5], seed: 1001}
    bend: {uniform: n, range: [0.5, 2], seed: 1002}
  let:
    made: relu(q)   # fbf's iterates may leave the feasible set
    price: (5000/sum(made))^(1/elasticity)
  field: [cost + (scale*made)^(1/bend) - price*(1 - made/(elasticity*sum(made)))]
  constraints: {q: {bounds: [0, inf]}}
algorithm:
  - eg
  - {name: fbf, line_search: true, label: fbf with search}
  - adagrad
  - agraal
start: {at: {q: 1}}
compare:
  by: residual
  target: 1e-6
  budget: 20000
  tune: {alpha: {log: [1e-3, 100], count: 6}}
