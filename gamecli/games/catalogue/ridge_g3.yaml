name: ridge_g3
about: "A tenth of f3, as the Follow-the-Ridge experiments use it"
source: "Wang, Zhang and Ba, github.com/gd-zhang/Follow-the-Ridge"
players: [x, y]
minmax: (0.4*x^2 - 0.1*(y - 3*x + 0.05*x^3)^2 - 0.01*y^4)*exp(-0.01*(x^2 + y^2))
