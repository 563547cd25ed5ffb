name: ouyang_xu
about: "A linearly constrained quadratic, on which every first-order method is slow"
source: "Ouyang and Xu 2021, as Yoon and Ryu 2021 use it"
players: [x, y]
parameters: {n: 200}
shapes: {x: n, y: n}
let:
  places: outer(arange(n), ones(n)) + arange(n)
  A: ((places == n - 1) - (places == n - 2))/4
minmax: sum((A @ x)^2) - x[-1]/4 - (A @ x - 1/4) @ y
solution: {x: arange(n) + 1, y: -1/2}
