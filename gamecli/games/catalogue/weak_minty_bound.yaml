name: weak_minty_bound
about: "The quadratic behind the lower bound for weak Minty problems"
source: "Boehm, github.com/AxelBohm/OGDA_for_weak_Minty"
players: [x, y]
minmax: sqrt(3)*x*y - x^2/2 + y^2/2
