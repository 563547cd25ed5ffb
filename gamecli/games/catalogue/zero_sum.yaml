name: zero_sum
about: "A zero-sum game whose only critical point is a strict maximum"
source: "Letcher, On the Impossibility of Global Convergence (arXiv 2005.12649), game N"
players: [x, y]
minmax: x*y - x^2/2 + y^2/2 + x^4/4 - y^4/4
