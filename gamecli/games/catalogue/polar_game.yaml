name: polar_game
about: "A field with an attracting cycle at radius 1 and a repelling one at 3/4"
source: "Pethick et al. 2022, github.com/LIONS-EPFL/weak-minty-code"
players: [x, y]
parameters: {a: 1}
let:
  radial: a*(x^2 + y^2 - 1)*(x^2 + y^2 - 9/16)
field:
  - x*radial - y
  - y*radial + x
bounds: {x: [-1.1, 1.1], y: [-1.1, 1.1]}
