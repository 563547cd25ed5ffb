# What Letcher's ten algorithms do on the market M as the rate grows (for sweep)
game: market
algorithm: [gd, agd, eg, omd, sga, co, cgd, la, lola, sos]
start: [0.5, -0.3]
sweep:
  alpha: {linear: [0.01, 0.6], count: 400}
lyapunov: 1
figures: [orbit]
