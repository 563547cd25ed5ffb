# Letcher's ten algorithms on the market M_sigma (Figure 2)
game: market_sigma
algorithm: [gd, agd, eg, omd, sga, co, cgd, la, lola, sos]
alpha: 0.01
gamma: 0.01
iterations: 3000
start: {normal: 1}
