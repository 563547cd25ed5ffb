# Anchored methods against extragradient, after Yoon and Ryu 2021 (for compare)
game: ouyang_xu
algorithm:
  - {name: eg, label: EG, alpha: 0.5}
  - {name: omd, label: Popov, alpha: 0.5}
  - {name: eag, label: EAG-C, alpha: 1/8}
  - {name: eag, label: EAG-V, alpha: 0.618, lipschitz: 1}
  - {name: feg, label: FEG, alpha: 1}
start: {at: {x: 0, y: 0}}
compare: {by: residual, target: 0.1, budget: 400000}
figures: {kind: curves, slopes: -1, xlim: [1000, 400000]}
