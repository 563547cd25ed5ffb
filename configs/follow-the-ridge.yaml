# Follow-the-Ridge reaches a minimax point that the others circle
game: ridge_g3
algorithm: [gd, omd, eg, {name: co, gamma: 0.1}, ridge]
alpha: 0.05
iterations: 1000
start: [7, 5]
