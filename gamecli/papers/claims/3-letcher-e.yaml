# Appendix E: the market M_sigma. Unless a claim says otherwise, formulas are those inside the disc.
symbols: [alpha, t, u, v]
game: market_sigma
branch: {outside: false}
let:
  s: sigma
  outside: x^2 + y^2 >= sigma^2
  b: 0.08
  B: x + y - 2*x*(3*x^2 + y^2)/s^2
  C: (y - x)*(1 - 2*y*(y + x)/s^2)
  K: s^2/32 + 4*b^2 - (1/2 - s*b)^3/(1 + s^2/4)
  dK: {of: K, by: sigma}
  outer_L1: {of: L1, branch: {outside: true}}
  outer_L2: {of: L2, branch: {outside: true}}
  outer_xi1: {of: xi1, branch: {outside: true}}
  outer_xi2: {of: xi2, branch: {outside: true}}
  limit_L1: {of: outer_L1, at: {sigma: 0}}
  limit_L2: {of: outer_L2, at: {sigma: 0}}
  market_L1: {of: L1, game: market, branch: null}
  market_xi1: {of: xi1, game: market, branch: null}
  market_xi2: {of: xi2, game: market, branch: null}
  opposite1: {of: xi1, at: {x: -x, y: -y}}
  opposite2: {of: xi2, at: {x: -x, y: -y}}
shared:
  - &sigma {sigma: [0, 0.1]}
  - &case1 {<<: *sigma, x: [s/2, s], y: [-s, s]}
  - &case2-small-x {<<: *sigma, x: [0, s/2 - b*s^2], y: [x, s/2]}
  - &case2-large-x {<<: *sigma, x: [s/2 - b*s^2, s/2], y: [x, s/2]}
  - &case3-lower {<<: *sigma, x: [0, s/(2 + 2*s^2)], y: [s/2, s - x*(1 + s^2)]}
  - &case3-upper
    - {<<: *sigma, x: [0, s/(2 + 2*s^2)], y: [s - x*(1 + s^2), s]}
    - {<<: *sigma, x: [s/(2 + 2*s^2), s/2], y: [s/2, s]}
  - &odd [opposite1 == -xi1, opposite2 == -xi2]
  - &outside [outer_xi1 == market_xi1, outer_xi2 == market_xi2]
  - &unique
    # Outside the disc xi is that of M, which vanishes at the origin alone.
    - *outside
    - roots: {of: [market_xi1, market_xi2], eliminate: y, count: 1}
    - roots: {of: [market_xi1, market_xi2], eliminate: x, count: 1}
    - {at: {x: 0, y: 0}, that: xi1 == xi2 == market_xi1 == market_xi2 == 0}
    # Inside, put (x, y) = sigma (u, v). As xi is odd, these open regions cover the rest of the disc.
    - *odd
    - at: &scaled {x: sigma*u, y: sigma*v}
      on: [{sigma: &past [0, 0.11], v: [1/16, 15/16]}, {sigma: *past, v: [7/8, 9/8]}]
      apart: {of: [xi1, xi2], eliminate: u}
    - {at: *scaled, on: {sigma: *past, u: [1/8, 9/8], v: [-1/15, 1/15]}, that: xi2 < 0}
    - at: *scaled
      on: [{sigma: *past, u: [0, 1/7], v: [-2*u, 2*u]}, {sigma: *past, v: [0, 1/7], u: [-2*v, 2*v]}]
      that: x*xi1 + y*xi2 > 0
claims:
  e-f-continuous:
    printed: The two branches of f_sigma agree on the circle, where both vanish.
    at: {x: sigma*(1 - t^2)/(1 + t^2), y: 2*sigma*t/(1 + t^2)}
    check: [L1 == outer_L1 == market_L1 - x^2/2, L2 == outer_L2]
  e-market:
    printed: M_sigma is a market.
    check: L1 + L2 == outer_L1 + outer_L2 == (x^6/6 - x^2) + y^6/6
  e-not-differentiable:
    printed: The losses are not differentiable on the circle.
    found: Both radial slopes jump, all round the circle but at (0, sigma) and (0, -sigma).
    let:
      jump1: L1 - outer_L1
      jump2: L2 - outer_L2
      by_x: {of: jump1, by: x}
      by_y: {of: jump1, by: y}
    check:
      - jump2 == -jump1
      - at: {x: sigma*(1 - t^2)/(1 + t^2), y: 2*sigma*t/(1 + t^2)}
        that: x*by_x + y*by_y == -4*x^2
      - {at: {x: -sigma, y: 0}, that: x*by_x + y*by_y == -4*x^2}
  e-xi-outside:
    printed: Outside the disc, xi is that of M.
    check: *outside
  e-xi-inside:
    printed: The displayed formula for xi inside the disc.
    check:
      - xi1 == x^5 + B - y^4*x/(2*(1 + x^2)^2) - x^3/(1 + y^2)
      - xi2 == y^5 + y - x - 2*y*(y^2 - x^2)/s^2 - x^4*y/(2*(1 + y^2)^2) - y^3/(1 + x^2)
  e-axes:
    printed: A critical point on either axis is the origin.
    check: [{at: {x: 0}, that: xi1 == y}, {at: {y: 0}, that: xi2 == -x}]
  e-symmetry:
    printed: xi is odd.
    check: *odd
  e-case1-bracket:
    printed: In case 1, B = x + y - 2x(3x^2 + y^2)/s^2 is at most -x/2 + s/4 <= 0.
    on: *case1
    check: B <= -x/2 + y*(1 - y/s) <= -x/2 + s/4 <= 0
  e-case1-xi1:
    printed: In case 1, xi1 < x^5 - x^3/(1 + y^2) < -x^3 y^4/(1 + y^2).
    on: *case1
    check: xi1 < x^5 - x^3/(1 + y^2) < -x^3*y^4/(1 + y^2)
  e-case2-negative-y:
    printed: In case 2 with y < 0, a chain of bounds ends with xi2 < y(1/2 - 1/32 - 1/4) < 0.
    on: {<<: *sigma, x: [0, s/2], y: [-s/2, 0]}
    check: >-
      xi2 < y - 2*y^3/s^2 - x^4*y/(2*(1 + y^2)^2) - y^3/(1 + x^2)
      < y/2 - y*(s^4/32 + s^2/4) < y*(1/2 - 1/32 - 1/4) < 0
  e-case2-factor:
    printed: In case 2 with y > 0, 1 - 2y(y + x)/s^2 > 0.
    on: {<<: *sigma, x: [0, s/2], y: [0, s/2]}
    check: 1 - 2*y*(y + x)/s^2 > 0
  e-case2-y-below-x:
    printed: In case 2 with 0 < y <= x, a chain of bounds ends with xi2 < -y^3 x^4/(1 + x^2) < 0.
    on: {<<: *sigma, x: [0, s/2], y: [0, x]}
    check: xi2 < y^5 + C - y^3/(1 + x^2) < y^3*(y^2 - 1/(1 + x^2)) < -y^3*x^4/(1 + x^2) < 0
  e-case2-small-x-bracket:
    printed: In case 2 with x < s/2 - b s^2 and x < y, B > 4sbx.
    found: It holds, though the chain's last step is an equality.
    on: *case2-small-x
    check: B > x*(1 - 3*(1/2 - s*b)) + x*(1 - (1/2 - s*b)) == 4*s*b*x
  e-case2-small-x-powers:
    printed: In the same case, xi1's lower bound exceeds sx(4b - s^4/32 - s^2/4).
    record: erratum
    found: Each of the two terms has one power of s too many; sx(4b - s^3/32 - s/4) is right.
    theorem: Theorem 2 stands, as the next step is unchanged.
    let: {lower: 4*s*b*x - y^4*x/(2*(1 + x^2)^2) - x^3/(1 + y^2)}
    on: *case2-small-x
    check:
      - that: lower > s*x*(4*b - s^4/32 - s^2/4)
        witness: {sigma: 1/20, x: 1/50, y: 1/40}
    correction: xi1 > lower > s*x*(4*b - s^3/32 - s/4) > s*x*(4*b - 1/32 - 1/4)
  e-case2-b-margin:
    printed: 4b - 1/32 - 1/4 > 0 for b = 0.08.
    check: 4*b - 1/32 - 1/4 == 31/800 > 0
  e-case2-large-x-bracket:
    printed: In case 2 with x >= s/2 - b s^2, (y - x)(1 - 2y(x + y)/s^2) < 4 s^3 b^2.
    on: *case2-large-x
    check: C < b*s^2*(1 - 4*x^2/s^2) < b*s^2*(1 - (1 - 2*s*b)^2) == 4*s^3*b^2*(1 - s*b) < 4*s^3*b^2
  e-case2-large-x-xi2:
    printed: In the same case, xi2 < s^3 K(s), where K = s^2/32 + 4b^2 - (1/2 - sb)^3/(1 + s^2/4).
    on: *case2-large-x
    check: xi2 < y^5 + 4*s^3*b^2 - y^3/(1 + x^2) < s^3*K
  e-case2-k-derivative:
    printed: The displayed derivative of K, which is positive.
    on: *sigma
    check: dK == s/16 + (1/2 - s*b)^2/(1 + s^2/4)^2*(3*b*(1 + s^2/4) + s*(1/2 - s*b)/2) > 0
  e-case2-k-endpoint:
    printed: So xi2 < s^3 (0.01/32 + 4b^2 - (1/2 - b)^3/(1 + 0.01/4)) < 0.
    found: It holds, though K(0.1) itself has (1/2 - 0.1 b)^3, and is lower still.
    on: *case2-large-x
    check: xi2 < s^3*K < s^3*(0.01/32 + 4*b^2 - (1/2 - b)^3/(1 + 0.01/4)) < 0
  e-case3-negative-y:
    printed: In case 3 with y < 0, xi1 < B < -2x(3x^2 + y^2) < 0.
    on: {<<: *sigma, x: [0, s/2], y: [-s, -s/2]}
    check: xi1 < B < -2*x*(3*x^2 + y^2) < 0
  e-case3-first-link:
    printed: In case 3 with y < s - x(1 + s^2), B > -x/2 + y(1 - y/s).
    on: *case3-lower
    check: B > -x/2 + y*(1 - y/s)
  e-case3-bracket:
    printed: In the same case, -x/2 + y(1 - y/s) > -x/2 + x(1 + s^2).
    record: erratum
    found: As y/s only exceeds 1/2, the bound is -x/2 + x(1 + s^2)/2 = x s^2/2.
    theorem: Theorem 2 stands, with the repair in e-case3-xi1.
    on: *case3-lower
    check:
      - that: -x/2 + y*(1 - y/s) > -x/2 + x*(1 + s^2)
        witness: {sigma: 1/20, x: 1/50, y: 7/250}
    correction: -x/2 + y*(1 - y/s) > -x/2 + x*(1 + s^2)/2 == x*s^2/2
  e-case3-xi1:
    printed: In the same case, xi1 > x/4.
    record: erratum
    found: What holds is xi1 > x s^2 (1/4 - s^2/2), which is still positive.
    theorem: Theorem 2 stands.
    on: *case3-lower
    check:
      - that: xi1 > x/4
        witness: {sigma: 1/20, x: 3/125, y: 51/2000}
    correction: xi1 > x*s^2*(1/4 - s^2/2) > 0
  e-case3-upper-bracket:
    printed: In case 3 with y >= s - x(1 + s^2), (y - x)(1 - 2y(y + x)/s^2) < s y^2/4.
    on: *case3-upper
    check: C < (y - x)*(1 - (y + x)/s) <= s*x*(y - x) <= s*y^2/4
  e-case3-plus-four:
    printed: The bracket 4s^2 - 2/(1 + s^2) + 4 is then bounded by (5s^2 + 4s^4 - 1)/(1 + s^2).
    record: erratum
    found: The +4 should be +1, and the two are then equal.
    theorem: Theorem 2 stands.
    check:
      - on: *sigma
        that: 4*s^2 - 2/(1 + s^2) + 4 <= (5*s^2 + 4*s^4 - 1)/(1 + s^2)
    correction:
      - 4*s^2 - 2/(1 + s^2) + 1 == (5*s^2 + 4*s^4 - 1)/(1 + s^2)
      - {on: *case3-upper, that: xi2 < s*y^2/4*(4*s^2 - 2/(1 + s^2) + 1)}
  e-case3-final:
    printed: In the same case, xi2 < (s y^2/4)(5s^2 + 4s^4 - 1)/(1 + s^2) < 0.
    on: *case3-upper
    check: xi2 < y^5 - y^3/(1 + x^2) + s*y^2/4 < s*y^2/4*(5*s^2 + 4*s^4 - 1)/(1 + s^2) < 0
  e-hessian:
    printed: H(0) = [[1, 1], [-1, 1]], which is positive definite.
    at: {x: 0, y: 0}
    check: [H11 == H22 == 1, H12 == -H21 == 1]
  e-unique:
    printed: The origin is the only critical point, for every sigma in (0, 0.1).
    found: Proved without the paper's cases, as in beyond-unique-every-sigma.
    check: *unique
  e-identical-outside:
    printed: Outside the disc, M_sigma is identical to M_0.
    record: erratum
    found: The losses differ by the constants -s^2/2 and s^2/2. Their gradients are identical.
    theorem: Theorem 2 stands.
    on: *sigma
    check: outer_L1 == limit_L1
    correction: [outer_L1 == limit_L1 - s^2/2, outer_L2 == limit_L2 + s^2/2]
  e-coercive:
    printed: M_0 is coercive.
    found: L1 is at least that of M. L2 needs a bound of its own, L2 >= x^2 + y^2 - 25.
    let: {bowl: y^6/6 - y^4/4, coupling: x^4/(4*(1 + y^2))}
    check:
      - limit_L1 >= market_L1
      - >-
        limit_L2 >= bowl - (x + y)^2/2 + coupling >= bowl - x^2 - y^2 + coupling
        >= bowl - 5*y^2 - 4 + x^2 >= x^2 + y^2 - 25
  e-same-iterates:
    printed: An orbit of M_0 that stays outside the disc is also an orbit of M_sigma.
    record: erratum
    found: >-
      True of GD, but not of a method that probes other points. From (0.006, 0.008), AGD stays
      outside the disc in M_0, yet its half step lands inside.
    theorem: This is a gap in the proof of Theorem 2, not a counterexample to it.
    branch: null
    let:
      market_F1: {of: F1, game: market}
      market_F2: {of: F2, game: market}
    check:
      - algorithm: agd
        at: {x: 0.006, y: 0.008, sigma: 0.01, alpha: 0.01}
        that: F2 == market_F2
    counterexample: {game: market, algorithm: agd, trap: {inner: 0.01, outer: 1.875}}
    correction:
      - algorithm: gd
        let: {outer_F1: {of: F1, branch: {outside: true}}, outer_F2: {of: F2, branch: {outside: true}}}
        that: [outer_F1 == market_F1, outer_F2 == market_F2]
  e-measure:
    printed: The starts that reach the minimum have arbitrarily small probability.
    record: unchecked
    found: A measure argument is not a finite computation.

  beyond-unique-every-sigma:
    printed: Not in the paper, which expects that no machine can check every sigma.
    found: >-
      The origin is the only critical point for every sigma in (0, 0.1]. A resultant excludes
      abs(y) > sigma/16, the sign of xi2 the rest but a core, and that of z . xi the core.
    check: *unique
