# On the tandem game LOLA settles where both players lose; SOS does not
game: tandem
algorithm: [gd, la, lola, {name: sos, b: 0.1}]
alpha: 0.1
iterations: 30
start: {normal: 50, std: 0.1}
figures:
  - {kind: curves, quantity: losses}
  - {kind: trajectories}
