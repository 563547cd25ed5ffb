name: market_sigma
about: "The market, with a strict minimum inside a disc of radius sigma"
source: "Letcher, On the Impossibility of Global Convergence (arXiv 2005.12649), game M_sigma"
players: [x, y]
parameters: {sigma: 0.01}
let:
  gap: x^2 + y^2 - sigma^2
  f: where(x^2 + y^2 >= sigma^2, gap/2, (y^2 - 3*x^2)*gap/(2*sigma^2))
  coupling: (y^4/(1 + x^2) - x^4/(1 + y^2))/4
losses:
  - x^6/6 - x^2 + f + x*y + coupling
  - y^6/6 - f - x*y - coupling
