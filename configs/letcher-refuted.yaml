# Letcher's ten algorithms each fail on some coercive game (for challenge)
algorithm: [gd, agd, eg, omd, sga, co, cgd, la, lola, sos]
classes: coercive
