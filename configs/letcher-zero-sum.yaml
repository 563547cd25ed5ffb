# Letcher's ten algorithms on the zero-sum game N (Figure 3)
game: zero_sum
algorithm: [gd, agd, eg, omd, sga, co, cgd, la, lola, sos]
alpha: 0.01
gamma: 0.01
iterations: 3000
start: {normal: 1}
figures: [{background: field}]
