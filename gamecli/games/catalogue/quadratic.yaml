name: quadratic
about: "Two players who do not interact; concave for both when c < 0"
source: "Schaefer and Anandkumar, github.com/f-t-s/CGD"
players: [x, y]
parameters: {c: 1}
minmax: c*(x^2 - y^2)
