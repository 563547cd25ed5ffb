name: forsaken
about: "A stable point shielded by a repelling and an attracting cycle"
source: "Pethick et al. 2022, github.com/LIONS-EPFL/weak-minty-code"
players: [x, y]
minmax: x*(y - 0.45) + (x^2/4 - x^4/2 + x^6/6) - (y^2/4 - y^4/2 + y^6/6)
bounds: {x: [-1.5, 1.5], y: [-1.5, 1.5]}
