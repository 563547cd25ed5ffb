name: market
about: "A market whose only critical point is a strict maximum"
source: "Letcher, On the Impossibility of Global Convergence (arXiv 2005.12649), game M"
players: [x, y]
let:
  coupling: (y^4/(1 + x^2) - x^4/(1 + y^2))/4
losses:
  - x^6/6 - x^2/2 + x*y + coupling
  - y^6/6 - y^2/2 - x*y - coupling
