# Simultaneous, alternating and extragradient steps on a quadratic game of 200 variables
game: random_quadratic
algorithm: [gd, agd, eg, omd]
alpha: 0.3
iterations: 3000
measures: [distance, residual]
figures: {kind: curves, against: evaluations}
