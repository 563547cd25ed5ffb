# Five rules on a bilinear game of 200 variables, by their distance to the solution
game: random_bilinear
algorithm: [gd, agd, eg, omd, sga]
alpha: 0.4
iterations: 5000
measures: [distance, residual]
figures: {kind: curves, against: evaluations}
