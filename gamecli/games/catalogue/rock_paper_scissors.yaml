name: rock_paper_scissors
about: "Rock-paper-scissors, with triple stakes on scissors"
source: "OpenSpiel, github.com/google-deepmind/open_spiel"
players: [[x1, x2, x3], [y1, y2, y3]]
minmax: x1*y2 - 3*x1*y3 - x2*y1 + 3*x2*y3 + 3*x3*y1 - 3*x3*y2
simplex: true
