# Methods for weak Minty problems on Forsaken, after Pethick et al. 2022 (for compare)
game: forsaken
algorithm:
  - {name: fbf, label: CEG}
  - {name: fbf, label: CEG+, ratio: 0.5}
  - {name: omd, label: OGDA+, ratio: 0.5}
  - {name: curvature_eg, label: CurvatureEG+}
start: {uniform: 4, range: [-1.5, 1.5]}
compare:
  by: residual
  target: 1e-8
  budget: 4000
  tune: {alpha: {log: [0.03, 3], count: 9}}
