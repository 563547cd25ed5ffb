# The slow progress of extragradient and optimism on Ouyang and Xu's instance
game: ouyang_xu
algorithm: [eg, omd, {name: eg, average: true, label: "eg, averaged"}]
alpha: 0.5
iterations: 20000
patience: 0
start: {at: {x: 0, y: 0}}
measures: [residual, distance]
