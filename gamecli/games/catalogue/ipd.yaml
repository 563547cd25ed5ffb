name: ipd
about: "The iterated prisoner's dilemma, five logits a player"
source: "Letcher et al., github.com/aletcher/stable-opponent-shaping"
players:
  - [x0, xcc, xcd, xdc, xdd]
  - [y0, ycc, ycd, ydc, ydd]
parameters: {discount: 0.96}
let:
  # The chance that each player cooperates: at first, then after each pair of moves.
  p0: sigmoid(x0)
  q0: sigmoid(y0)
  pcc: sigmoid(xcc)
  qcc: sigmoid(ycc)
  pcd: sigmoid(xcd)
  qcd: sigmoid(ycd)
  pdc: sigmoid(xdc)
  qdc: sigmoid(ydc)
  pdd: sigmoid(xdd)
  qdd: sigmoid(ydd)
  # The discounted visits v to CC, CD, DC and DD solve A v = b, with A = I - discount M^T.
  a11: 1 - discount*pcc*qcc
  a12: -discount*pcd*qcd
  a13: -discount*pdc*qdc
  a14: -discount*pdd*qdd
  b1: p0*q0
  a21: -discount*pcc*(1 - qcc)
  a22: 1 - discount*pcd*(1 - qcd)
  a23: -discount*pdc*(1 - qdc)
  a24: -discount*pdd*(1 - qdd)
  b2: p0*(1 - q0)
  a31: -discount*(1 - pcc)*qcc
  a32: -discount*(1 - pcd)*qcd
  a33: 1 - discount*(1 - pdc)*qdc
  a34: -discount*(1 - pdd)*qdd
  b3: (1 - p0)*q0
  a41: -discount*(1 - pcc)*(1 - qcc)
  a42: -discount*(1 - pcd)*(1 - qcd)
  a43: -discount*(1 - pdc)*(1 - qdc)
  a44: 1 - discount*(1 - pdd)*(1 - qdd)
  b4: (1 - p0)*(1 - q0)
  # Gaussian elimination. A is diagonally dominant by columns, so it needs no pivoting.
  m21: a21/a11
  c22: a22 - m21*a12
  c23: a23 - m21*a13
  c24: a24 - m21*a14
  d2: b2 - m21*b1
  m31: a31/a11
  c32: a32 - m31*a12
  c33: a33 - m31*a13
  c34: a34 - m31*a14
  d3: b3 - m31*b1
  m41: a41/a11
  c42: a42 - m41*a12
  c43: a43 - m41*a13
  c44: a44 - m41*a14
  d4: b4 - m41*b1
  m32: c32/c22
  e33: c33 - m32*c23
  e34: c34 - m32*c24
  f3: d3 - m32*d2
  m42: c42/c22
  e43: c43 - m42*c23
  e44: c44 - m42*c24
  f4: d4 - m42*d2
  m43: e43/e33
  g44: e44 - m43*e34
  h4: f4 - m43*f3
  v4: h4/g44
  v3: (f3 - e34*v4)/e33
  v2: (d2 - c23*v3 - c24*v4)/c22
  v1: (b1 - a12*v2 - a13*v3 - a14*v4)/a11
losses:
  - v1 + 3*v2 + 2*v4
  - v1 + 3*v3 + 2*v4
