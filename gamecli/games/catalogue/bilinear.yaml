name: bilinear
about: "The bilinear game, a pure rotation"
source: "Schaefer and Anandkumar, github.com/f-t-s/CGD"
players: [x, y]
parameters: {c: 1}
minmax: c*x*y
