name: weak_minty_quadratic
about: "A rotation that repels slightly"
source: "Pethick et al. 2023, github.com/LIONS-EPFL/stochastic-weak-minty-code"
players: [x, y]
minmax: sqrt(0.99)*x*y - 0.05*x^2 + 0.05*y^2
