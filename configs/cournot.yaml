# A thousand firms find their market's equilibrium
game: cournot
algorithm: [gd, eg, {name: momentum, beta: 0.9}]
alpha: 0.9/L
iterations: 5000
start: {at: {q: 0}}
measures: residual
