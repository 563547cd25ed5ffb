# Every rule that applies, on each class of games (for challenge)
algorithm:
  - gd
  - agd
  - flow
  - {name: momentum, beta: 0.5, label: heavy ball}
  - {name: nesterov, beta: 0.5}
  - {name: momentum, beta: -0.5, label: negative momentum}
  - eg
  - {name: eg, ratio: 0.5, label: eg+}
  - fbf
  - omd
  - past_eg
  - lookahead_minmax
  - proximal_point
  - {name: co, gamma: 0.5}
  - hgd
  - sga
  - cgd
  - la
  - lola
  - sos
  - {name: adam, beta1: 0}
alpha: 0.5
classes:
  - {name: bilinear, mu: 0.1, L: 1}
  - {name: strongly_convex, mu: 0.1, L: 1}
  - {name: strongly_monotone, mu: 0.1, L: 1}
  - {name: monotone, L: 1}
  - {name: cocoercive, L: 1}
  - {name: weak_minty, rho: 0.1, L: 1}
  - coercive
