# Distributionally robust logistic regression on 1000 examples
game: robust_logistic
algorithm: [gd, eg, omd]
alpha: {per_player: [0.3, 0.3/rows]}
iterations: 1000
start: {at: {w: 0, p: 1/rows}}
measures: [residual, {name: accuracy, formula: mean(margins > 0), best: max}]
