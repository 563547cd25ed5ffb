# How often each of Letcher's ten algorithms blows up on the market M (for sweep)
game: market
algorithm: [gd, agd, eg, omd, sga, co, cgd, la, lola, sos]
start: {normal: 1000000}
figures: [shares]
