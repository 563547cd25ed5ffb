name: global_forsaken
about: "A global Nash point inside cycles, on a disc"
source: "Pethick et al. 2022, github.com/LIONS-EPFL/weak-minty-code"
players: [x, y]
minmax: x*y + (2*x^6/21 - x^4/3 + x^2/3) - (2*y^6/21 - y^4/3 + y^2/3)
ball: 4/3
