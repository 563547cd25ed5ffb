# Opponent shaping finds cooperation in the iterated prisoner's dilemma
game: ipd
algorithm: [gd, eg, cgd, la, lola, {name: sos, b: 0.1}]
alpha: 1
iterations: 100
start: {normal: 50}
