# Appendix D: the market M has one critical point, a strict maximum, and is coercive.
symbols: []
game: market
let:
  h: 1 - x + 7*x^5/8 - x^3/2
  k: 7*y^4/8 - y^2 - 2
  g: x/(2*(1 + x^2)^2)
  top: 3*sqrt(3)/32
  p: x^5 - x^3/2 - x + 1 - top
  q: x^5 - 4*x^3/13 - x + 1.5 - 1.5^4*top
  dh: {of: h, by: x}
  dk: {of: k, by: y}
  dg: {of: g, by: x}
  dp: {of: p, by: x}
  dq: {of: q, by: x}
  bend: {of: H12, by: y}
  base: x^6/6 - x^4/4 - 5*x^2/2
  coupling: y^4/(4*(1 + x^2))
  p1: 2*(1 + x^2)^2*(1 + y^2)*(x^5 - x + y) - y^4*x*(1 + y^2) - 2*x^3*(1 + x^2)^2
  p2: 2*(1 + y^2)^2*(1 + x^2)*(y^5 - y - x) - x^4*y*(1 + x^2) - 2*y^3*(1 + y^2)^2
claims:
  d-symmetry:
    printed: A quarter turn maps zeros of xi to zeros, in M and in N.
    let:
      turned1: {of: xi1, at: {x: y, y: -x}}
      turned2: {of: xi2, at: {x: y, y: -x}}
    check:
      - {game: market, that: &turns [turned1 == xi2, turned2 == -xi1]}
      - {game: zero_sum, that: *turns}
  d-xi:
    printed: The displayed formula for xi of M.
    check:
      - xi1 == x^5 - x + y - y^4*x/(2*(1 + x^2)^2) - x^3/(1 + y^2)
      - xi2 == y^5 - y - x - x^4*y/(2*(1 + y^2)^2) - y^3/(1 + x^2)
  d-market:
    printed: M is a market, so its players' interaction is zero-sum.
    check: L1 + L2 == (x^6/6 - x^2/2) + (y^6/6 - y^2/2)
  d-step1:
    printed: For x >= 0 and y > 0, xi2 < y^5 - y.
    on: {x: [0, inf], y: [0, inf]}
    check: xi2 < y^5 - y
  d-step2-h-bound:
    printed: For x >= y > 1, xi1 > h(x) = 1 - x + 7x^5/8 - x^3/2.
    on: {y: [1, inf], x: [y, inf]}
    check: xi1 > h
  d-h-derivative:
    printed: h' = 35x^4/8 - 3x^2/2 - 1.
    check: dh == 35*x^4/8 - 3*x^2/2 - 1
  d-h-root:
    printed: The one positive root of h' is x0 = sqrt((6 + 2 sqrt 79)/35).
    check:
      - roots: {of: dh, positive: true, count: 1}
      - {at: &h-root {x: sqrt((6 + 2*sqrt(79))/35)}, that: dh == 0}
  d-h-positive:
    printed: h(x0) > 0.
    check: {at: *h-root, that: h > 0.2286}
  d-step2-xi2-bound:
    printed: For 0 <= x < y and y >= 1.5, xi2 > y k(y) > k(y) > 0, where k = 7y^4/8 - y^2 - 2.
    on: {y: [1.5, inf], x: [0, y]}
    check: xi2 > -2*y + 7*y^5/8 - y^3 == y*k > k >= 23/128
  d-step2-k-derivative:
    printed: For y >= 1.5, k' = 7y^3/2 - 2y is at least 7(1.5)^2/2 - 2 > 0.
    on: {y: [1.5, inf]}
    check: dk == 7*y^3/2 - 2*y >= 7*1.5^2/2 - 2 > 0
  d-fx-first:
    printed: The displayed first derivative of xi1 in y.
    check: H12 == 1 - 2*y^3*x/(1 + x^2)^2 + 2*x^3*y/(1 + y^2)^2
  d-fx-second:
    printed: The displayed second derivative of xi1 in y.
    check: bend == -6*y^2*x/(1 + x^2)^2 - 2*x^3*(3*y^2 - 1)/(1 + y^2)^3
  d-fx-concave:
    printed: For x >= 0 and y > 1, xi1 is concave in y.
    on: {x: [0, inf], y: [1, inf]}
    check: bend <= 0
  d-g-derivative:
    printed: The derivative of g = x/(2(1 + x^2)^2) is (1 - 3x^2)/(2(1 + x^2)^2).
    record: erratum
    found: The denominator is 2(1 + x^2)^3.
    theorem: Theorem 1 stands, as the root is the same.
    check: dg == (1 - 3*x^2)/(2*(1 + x^2)^2)
    correction: dg == (1 - 3*x^2)/(2*(1 + x^2)^3)
  d-g-max:
    printed: The greatest value of g is g(1/sqrt 3) = 3 sqrt(3)/32.
    check:
      - &g-bound [g^2 <= 27/1024 == top^2, top > 0]
      - {at: {x: 1/sqrt(3)}, that: g == top}
  d-p-bound:
    printed: xi1(x, 1) >= p(x) = x^5 - x^3/2 - x + 1 - 3 sqrt(3)/32.
    check: [{at: {y: 1}, that: xi1 - p == top - g}, *g-bound]
  d-q-bound:
    printed: xi1(x, 1.5) >= q(x) = x^5 - 4x^3/13 - x + 1.5 - (1.5)^4 3 sqrt(3)/32.
    check: [{at: {y: 1.5}, that: xi1 - q == 1.5^4*(top - g)}, *g-bound]
  d-p-derivative:
    printed: p' = 5x^4 - 3x^2/2 - 1.
    check: dp == 5*x^4 - 3*x^2/2 - 1
  d-p-root:
    printed: The one positive root of p' is x0 = sqrt((3 + sqrt 89)/20).
    check:
      - roots: {of: dp, positive: true, count: 1}
      - {at: &p-root {x: sqrt((3 + sqrt(89))/20)}, that: dp == 0}
  d-p-positive:
    printed: p(x0) > 0.
    check: {at: *p-root, that: p > 0.1087}
  d-q-derivative:
    printed: q' = 5x^4 - 12x^2/13 - 1.
    check: dq == 5*x^4 - 12*x^2/13 - 1
  d-q-root:
    printed: The one positive root of q' is x0 = sqrt((6 + sqrt 881)/65).
    check:
      - roots: {of: dq, positive: true, count: 1}
      - {at: &q-root {x: sqrt((6 + sqrt(881))/65)}, that: dq == 0}
  d-q-positive:
    printed: q(x0) > 0.
    check: {at: *q-root, that: q > 0.0351}
  d-step3:
    printed: For x >= 0 and 1 < y < 1.5, xi1 > 0.
    on: {x: [0, inf], y: [1, 1.5]}
    check: xi1 > 1/100
  d-hessian:
    printed: H(0) = [[-1, 1], [-1, -1]], whose symmetric part is -I.
    at: {x: 0, y: 0}
    check: [H11 == H22 == -1, H12 == -H21 == 1]
  d-coercive-drop:
    printed: L1 >= x^6/6 - x^4/4 - x^2/2 + xy + y^4/(4(1 + x^2)).
    check: L1 >= x^6/6 - x^4/4 - x^2/2 + x*y + coupling
  d-young:
    printed: abs(xy) <= 2x^2 + y^2/8, which gives the second bound on L1.
    check:
      - -2*x^2 - y^2/8 <= x*y <= 2*x^2 + y^2/8
      - x^6/6 - x^4/4 - x^2/2 + x*y + coupling >= base - y^2/8 + coupling
  d-coercive-bracket:
    printed: The second bound's terms in y are (y^2/8)(2y^2/(1 + x^2) - 1).
    check: coupling - y^2/8 == y^2/8*(2*y^2/(1 + x^2) - 1)
  d-coercive-y-large:
    printed: For y^2 >= x^2 >= 1, L1 >= x^6/6 - x^4/4 - 21x^2/8.
    on:
      - {x: [1, inf], y: [x, inf]}
      - {x: [1, inf], y: [-inf, -x]}
      - {x: [-inf, -1], y: [-x, inf]}
      - {x: [-inf, -1], y: [-inf, x]}
    check:
      - &second-bound
        on: null
        that: L1 >= x^6/6 - x^4/4 - x^2/2 + x*y + coupling >= base - y^2/8 + coupling
      - >-
        base - y^2/8 + coupling >= base + x^2/8*(x^2 - 1)/(1 + x^2) >= base - x^2/8
        == x^6/6 - x^4/4 - 21*x^2/8
  d-coercive-x-large:
    printed: For x^2 >= y^2, the same final bound holds.
    on: [{x: [0, inf], y: [-x, x]}, {x: [-inf, 0], y: [x, -x]}]
    check: [*second-bound, base - y^2/8 + coupling >= base - x^2/8 == x^6/6 - x^4/4 - 21*x^2/8]
  d-coercive-l2:
    printed: The same argument shows that L2 is coercive.
    let: {turned: {of: L2, at: {x: -y, y: x}}}
    check: turned == L1
  d-polynomials:
    printed: The polynomials p1 and p2 are xi with its denominators cleared.
    check:
      - p1 == 2*(1 + x^2)^2*(1 + y^2)*xi1
      - p2 == 2*(1 + y^2)^2*(1 + x^2)*xi2
  d-singular:
    printed: The Singular program finds one real root of the resultant.
    check: {roots: {of: [p1, p2], eliminate: y, count: 1}}
  d-unique:
    printed: The origin is the only critical point of M.
    check:
      - roots: {of: [xi1, xi2], eliminate: y, count: 1}
      - roots: {of: [xi1, xi2], eliminate: x, count: 1}
      - {at: {x: 0, y: 0}, that: xi1 == xi2 == 0}
