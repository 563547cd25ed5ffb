# Where each start leads on the market M, for Letcher's ten algorithms (for sweep)
game: market
algorithm: [gd, agd, eg, omd, sga, co, cgd, la, lola, sos]
start: {grid: 512, range: [-4, 4]}
figures: [basins]
