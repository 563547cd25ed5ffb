# Robust least squares with 1000 rows and 500 unknowns
game: robust_least_squares
algorithm: [gd, agd, eg]
alpha: 1/L
iterations: 1000
patience: 0
start: {at: {x: 0, y: targets}}
measures: distance
figures: {kind: curves, against: evaluations}
