# Appendices A to C of Letcher's paper: the algorithms, and Propositions 1 and 2.
symbols: [alpha, lambda, t, u, v, a, b, c, d, L]
game: zero_sum
claims:
  a-g-continuous:
    printed: Each of the ten update directions G is continuous.
    record: erratum
    found: SGA's is not. It is one of three polynomial maps, and jumps where lambda changes sign.
    theorem: The theorems stand; the arguments that use continuity do not cover SGA (f-g-lipschitz).
    counterexample:
      # lambda differs at the ends of a segment on which A^T xi = (-xi2, xi1) is never zero.
      - {algorithm: sga, at: {x: 5/4, y: 0}, that: G1 == xi1 - xi2}
      - {algorithm: sga, at: {x: 6/5, y: 0}, that: G1 == xi1 + xi2}
      - {at: {y: 0}, on: {x: [1, 2]}, that: xi2 < 0}
    correction:
      - {algorithm: sga lambda, that: [G1 == xi1 - lambda*xi2, G2 == xi2 + lambda*xi1]}
  a-omd-previous-iterate:
    printed: OMD's previous iterate is recovered by inverting id - alpha xi.
    record: erratum
    found: >-
      That inverts a step of GD. OMD's step has the further term -alpha (xi_k - xi_(k-1)), so the
      appendix's one-step OMD is a variant, which `run` does not execute.
    theorem: The theorem stands; the two-step OMD is trapped too (beyond-trap-zero-sum-omd).
    algorithm: omd
    let:
      first1: {of: xi1, at: {x: u, y: v}}
      first2: {of: xi2, at: {x: u, y: v}}
    check:
      # The second step of a run from (u, v).
      - at: {x: u - alpha*first1, y: v - alpha*first2, m1: first1, m2: first2}
        that: F1 == x - alpha*xi1
        witness: {u: 1, v: 0, alpha: 1/100}
    correction:
      - F1 == x - alpha*xi1 - alpha*(xi1 - m1)
      - F2 == y - alpha*xi2 - alpha*(xi2 - m2)

  b-taylor-expansion:
    printed: The Taylor expansion of f along the gradient step, with -alpha f'^2 and a last factor f.
    record: erratum
    found: The linear term needs a factor t, and the last factor is the gradient. Proved for quadratics.
    theorem: Proposition 1 stands.
    let: &quadratic
      f: a*u^2/2 + b*u
      slope: {of: f, by: u}
      after: {of: f, at: {u: u - t*alpha*slope}}
    check:
      - that: after == f - alpha*slope^2 + t^2*alpha^2/2*slope*a*f
        witness: {a: 1, b: 0, u: 1, t: 1/2, alpha: 1}
    correction: after == f - t*alpha*slope^2 + t^2*alpha^2/2*slope*a*slope
  b-descent-inequality:
    printed: For t in [0, 1], f falls by at least alpha f'^2 (1 - alpha L/2) along the step.
    record: erratum
    found: The fall is t times that. Proved for quadratics whose curvature is at most L.
    theorem: Proposition 1 stands.
    let: *quadratic
    on: {L: [0, inf], a: [-L, L], alpha: [0, 2/L], t: [0, 1]}
    check:
      - that: after <= f - alpha*slope^2*(1 - alpha*L/2)
        witness: {L: 1, a: 1, b: 0, u: 1, t: 0, alpha: 1}
    correction: after <= f - t*alpha*slope^2*(1 - alpha*L/2)
  b-lemma-0:
    printed: A Lipschitz constant of a differentiable map bounds its Jacobian.
    record: unchecked
    found: It is about all maps, so it is not a finite computation.
  b-proposition-1:
    printed: Gradient descent converges on one loss with compact sublevel sets.
    record: unchecked
    found: Beyond its two formulas, the proof is not a finite computation.

  c-quadratic-form:
    printed: A matrix and its symmetric part have the same quadratic form.
    found: Proved up to 5 rows. Each term has two indices, so 2 rows already cover every size.
    check: {alike: {part: S, shares: quadratic form, up_to: 5}}
  c-trace:
    printed: The eigenvalues of H and of its diagonal blocks have the same sum.
    found: Proved for every H of up to 4 rows, however two players split it.
    check: {alike: {part: H_d, shares: sum of eigenvalues, up_to: 4}}
  c-ex1-hd:
    printed: For [[-1, 2], [2, -1]], both eigenvalues of H_d are -1.
    check: {spectrum: {of: &first [[-1, 2], [2, -1]], part: H_d, min: -1, max: -1}}
  c-ex1-max-s:
    printed: For [[-1, 2], [2, -1]], the greatest eigenvalue of S is 3.
    record: erratum
    found: It is 1.
    theorem: Proposition 2 stands, as the example needs only a positive value.
    check: {spectrum: {of: *first, part: S, max: 3}}
    correction: {spectrum: {of: *first, part: S, max: 1}}
  c-ex1-max-h:
    printed: For [[-1, 2], [2, -1]], the greatest real part of an eigenvalue of H is 3.
    record: erratum
    found: It is 1.
    theorem: Proposition 2 stands, as the example needs only a positive value.
    check: {spectrum: {of: *first, part: H, max: 3}}
    correction: {spectrum: {of: *first, part: H, max: 1}}
  c-ex2-h:
    printed: For [[2, 4], [-4, -4]], both eigenvalues of H have real part -1.
    check: {spectrum: {of: &second [[2, 4], [-4, -4]], part: H, min: -1, max: -1}}
  c-ex2-max-s:
    printed: For [[2, 4], [-4, -4]], the greatest eigenvalue of S is 2.
    check: {spectrum: {of: *second, part: S, max: 2}}
  c-ex2-max-hd:
    printed: For [[2, 4], [-4, -4]], the greatest eigenvalue of H_d is 2.
    check: {spectrum: {of: *second, part: H_d, max: 2}}
  c-ex-flipped:
    printed: With their diagonals negated, the two matrices refute the converses for saddles.
    check:
      - spectrum: {of: [[1, 2], [2, 1]], part: S, min: -1}
      - spectrum: {of: [[1, 2], [2, 1]], part: H_d, min: 1}
      - spectrum: {of: [[-2, 4], [-4, 4]], part: S, min: -2}
      - spectrum: {of: [[-2, 4], [-4, 4]], part: H, min: 1}
  c-ex3:
    printed: For diag(1, -1), the eigenvalues of H and of H_d run from -1 to 1.
    check:
      - spectrum: {of: [[1, 0], [0, -1]], part: H, min: -1, max: 1}
      - spectrum: {of: [[1, 0], [0, -1]], part: H_d, min: -1, max: 1}
  c-proposition-2:
    printed: The implications between kinds of maximum and saddle hold in every dimension.
    record: unchecked
    found: In general dimension it is not a finite computation.
