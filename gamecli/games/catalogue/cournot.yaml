name: cournot
about: "n firms choose quantities up to a capacity, and the price falls with their sum"
source: "Cournot 1838, with the linear demand of Bravo, Leslie and Mertikopoulos 2018"
players: [q]
parameters: {n: 1000, top: 12, slope: 0.01, capacity: 2}
shapes: {q: n}
data:
  cost: {uniform: n, range: [1, 6], seed: 1000}
let:
  price: top - slope*sum(q)
  L: slope*(n + 1)
field: [cost - price + slope*q]
constraints: {q: {bounds: [0, capacity]}}
