# Letcher's ten algorithms on the market M
game: market
algorithm: [gd, agd, eg, omd, sga, co, cgd, la, lola, sos]
alpha: 0.01
gamma: 0.01
iterations: 3000
start: {normal: 1}
