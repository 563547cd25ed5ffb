name: tandem
about: "Two riders who each want the other to pedal"
source: "Letcher et al., github.com/aletcher/stable-opponent-shaping"
players: [x, y]
losses:
  - (x + y)^2 - 2*x
  - (x + y)^2 - 2*y
