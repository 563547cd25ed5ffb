# Results that go past Letcher's paper, which proves non-convergence for small enough steps only.
symbols: [alpha, t, r]
shared:
  - &nine [gd, agd, eg, sga, co, cgd, la, lola, sos]
  - &printed Not in the paper; {algorithm} cannot converge on {game} from this set, at alpha = gamma = 0.01.
claims:
  beyond-trap-zero-sum-{algorithm}:
    each: {algorithm: *nine}
    game: zero_sum
    printed: *printed
    check: {trap: {inner: 0.5, outer: 1.75}}
  beyond-trap-zero-sum-omd:
    game: zero_sum
    algorithm: omd
    printed: *printed
    check: {trap: {inner: 0.5, outer: 1.75, shift: 0.01, bound: 6.25}}
  beyond-trap-{game}-{algorithm}:
    each: {game: [market, market_sigma], algorithm: *nine}
    printed: *printed
    check: {trap: {inner: 0.5, outer: 1.875}}
  beyond-trap-{game}-omd:
    each: {game: [market, market_sigma]}
    algorithm: omd
    printed: *printed
    check: {trap: {inner: 0.75, outer: 1.44, square: true, shift: 0.01, bound: 7.5}}

  beyond-flow-cycle-zero-sum:
    printed: Not in the paper; the gradient flow of {game} has a closed orbit.
    found: >-
      The flow enters 0.99 <= r <= 1.42 across both circles and has no rest point there, so by the
      Poincare-Bendixson theorem a closed orbit lies inside.
    game: zero_sum
    let: &circle
      # As t runs past -1 and 1 this covers a half circle, and z . xi is even.
      radial: x*xi1 + y*xi2
      opposite: {of: radial, at: {x: -x, y: -y}}
      on_circle: {of: radial, at: {x: r*(1 - t^2)/(1 + t^2), y: 2*r*t/(1 + t^2)}}
    check:
      - &no-rest
        - opposite == radial
        - roots: {of: [xi1, xi2], eliminate: y, count: 1}
        - roots: {of: [xi1, xi2], eliminate: x, count: 1}
        - {at: {x: 0, y: 0}, that: xi1 == xi2 == 0}
      - {at: {r: 0.99}, on: &half {t: [-2, 2]}, that: on_circle < 0}
      - {at: {r: 1.42}, on: *half, that: on_circle > 0}
  beyond-flow-cycle-market:
    printed: Not in the paper; the gradient flow of {game} has a closed orbit.
    found: The same holds on 1 <= r <= 1.7. M_sigma has the same flow there.
    game: market
    let: *circle
    check:
      - *no-rest
      - {at: {r: 1}, on: *half, that: on_circle < 0}
      - {at: {r: 1.7}, on: *half, that: on_circle > 0}
