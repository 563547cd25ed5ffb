# Appendices F and G: every algorithm cycles in the zero-sum game N.
symbols: [alpha, gamma, lambda, p, nu, K1, K2, t, u, v, m]
game: zero_sum
let:
  r2: x^2 + y^2
  radial: x*xi1 + y*xi2
  xi_squared: xi1^2 + xi2^2
  F_squared: F1^2 + F2^2
  G_squared: G1^2 + G2^2
  G_radial: x*G1 + y*G2
  w1: x - alpha*xi1
  w2: y - alpha*xi2
  ahead1: {of: xi1, at: {x: w1, y: w2}}
  ahead2: {of: xi2, at: {x: w1, y: w2}}
  # The Jacobian of G at the origin, and the determinant of its symmetric part.
  J11: {of: G1, by: x, at: &origin {x: 0, y: 0}}
  J12: {of: G1, by: y, at: *origin}
  J21: {of: G2, by: x, at: *origin}
  J22: {of: G2, by: y, at: *origin}
  det_S: J11*J22 - (J12 + J21)^2/4
  # H^T xi and A^T xi
  descent1: H11*xi1 + H21*xi2
  descent2: H12*xi1 + H22*xi2
  adjust1: (H21 - H12)/2*xi2
  adjust2: (H12 - H21)/2*xi1
  # The determinant of I + gamma H^T
  det_co: (1 + gamma*H11)*(1 + gamma*H22) - gamma^2*H12*H21
  # 2H - H (I - alpha H)^-1
  det_omd: (1 - alpha*H11)*(1 - alpha*H22) - alpha^2*H12*H21
  det_H: H11*H22 - H12*H21
  O11: 2*H11 - (H11 - alpha*det_H)/det_omd
  O12: 2*H12 - H12/det_omd
  O21: 2*H21 - H21/det_omd
  O22: 2*H22 - (H22 - alpha*det_H)/det_omd
shared:
  - &negative [J11 < 0, det_S > 0]
  - &radial [radial == (x^2 - 1)^2 + (y^2 - 1)^2 + r2 - 2 >= r2 - 2]
  - &unique
    - roots: {of: [xi1, xi2], eliminate: y, count: 1}
    - roots: {of: [xi1, xi2], eliminate: x, count: 1}
    - {at: *origin, that: xi1 == xi2 == 0}
  - &sga {algorithm: sga lambda, that: [G1 == xi1 - lambda*xi2, G2 == xi2 + lambda*xi1]}
  - &lola {algorithm: lola, that: [G1 == xi1 - 2*alpha*H12*xi2, G2 == xi2 - 2*alpha*H21*xi1]}
  - &co-regular
    - {on: {gamma: [0, 1]}, that: det_co > 0}
    - {at: {gamma: 1}, that: det_co >= 1}
claims:
  f-xi:
    printed: xi of N is (y - x + x^3, -x - y + y^3).
    check: [xi1 == y - x + x^3, xi2 == -x - y + y^3]
  f-hessian:
    printed: H of N is [[3x^2 - 1, 1], [-1, 3y^2 - 1]], so H(0) is negative definite.
    check:
      - [H11 == 3*x^2 - 1, H22 == 3*y^2 - 1, H12 == -H21 == 1]
      - {at: *origin, spectrum: {of: [[H11, H12], [H21, H22]], part: S, max: -1}}
  f-cubic:
    printed: 1 - x + x^3 = (x + 1)(x - 1)^2 + x^2, which is positive for x >= 0.
    on: {x: [0, inf]}
    check: 1 - x + x^3 == (x + 1)*(x - 1)^2 + x^2 > 0
  f-unique:
    printed: The origin is the only critical point of N.
    check: *unique
  f-weakly-coercive:
    printed: Each loss grows like the fourth power of its own variable.
    let: {lead1: {of: L1, by: [x, x, x, x]}, lead2: {of: L2, by: [y, y, y, y]}}
    check: lead1 == lead2 == 6
  f-gd-radial:
    printed: z . xi = (x^2 - 1)^2 + (y^2 - 1)^2 + r^2 - 2, which exceeds 1 for r^2 > 3.
    check: *radial
  f-gd-norm:
    printed: For GD, norm(F)^2 < norm(z) - alpha(2 - alpha norm(xi)^2).
    record: erratum
    found: norm(z) should be squared.
    theorem: Theorem 3 stands.
    algorithm: gd
    check:
      - on: {x: [2, 3]}
        that: F_squared < sqrt(r2) - alpha*(2 - alpha*xi_squared)
        witness: {x: 2, y: 0, alpha: 0.01}
    correction: [F_squared == r2 - alpha*(2*radial - alpha*xi_squared), *radial]
  f-eg-expansion:
    printed: For EG, z . G may be replaced by its value at the look-ahead point, up to O(alpha).
    algorithm: eg
    check: F_squared == r2 - 2*alpha*(w1*ahead1 + w2*ahead2) + alpha^2*(G_squared - 2*(xi1*G1 + xi2*G2))
  f-k-expansion:
    printed: The expansion of norm(z - alpha xi + alpha nu K)^2, with K = -H^T xi for CO.
    check:
      - >-
        (w1 + alpha*nu*K1)^2 + (w2 + alpha*nu*K2)^2 == r2 - alpha*(2*radial - 2*nu*(x*K1 + y*K2)
        + 2*alpha*nu*(xi1*K1 + xi2*K2) - alpha*xi_squared - alpha*nu^2*(K1^2 + K2^2))
      - {algorithm: co, that: [F1 == w1 - alpha*gamma*descent1, F2 == w2 - alpha*gamma*descent2]}
  f-k-range:
    printed: For small steps the norm then falls wherever sqrt(3) < norm(z)^2 < s.
    record: erratum
    found: The range should be sqrt(3) < norm(z) < s. At (0.95, 0.95) small steps move outwards.
    theorem: Theorem 3 stands.
    counterexample: {at: {x: 0.95, y: 0.95}, that: [r2 > sqrt(3), radial < 0]}
    correction: *radial
  f-sga-radial:
    printed: For SGA, z . G = x^4 + y^4 - r^2 + lambda(r^2 + x^3 y - x y^3), with both signs spelt out.
    algorithm: sga lambda
    check:
      - G_radial == x^4 + y^4 - r2 + lambda*(r2 + x^3*y - x*y^3)
      - {at: {lambda: -1}, that: G_radial == x^4 + y^4 - 2*r2 - x^3*y + x*y^3}
      - {at: {lambda: 1}, that: G_radial == x^4 + y^4 + x^3*y - x*y^3}
  f-sga-split-1:
    printed: (x^4 + y^4)/2 - 2r^2 = ((x^2 - y^2)^2 + r^2(r^2 - 8))/4, which exceeds 1 for r^2 > 9.
    check:
      - (x^4 + y^4)/2 - 2*r2 == ((x^2 - y^2)^2 + r2*(r2 - 8))/4 >= r2*(r2 - 8)/4
      - {on: {t: [9, inf]}, that: t*(t - 8)/4 > 1}
  f-sga-split-2:
    printed: (x^4 + y^4)/2 - x^3 y + x y^3 is half a sum of two squares.
    check: (x^4 + y^4)/2 - x^3*y + x*y^3 == ((-x^2 + x*y + y^2)^2 + x^2*y^2)/2 >= 0
  f-sga-swap:
    printed: The case lambda = 1 follows from lambda = -1 by swapping x and y.
    algorithm: sga lambda
    let:
      plus: {of: G_radial, at: {lambda: 1}}
      swapped: {of: G_radial, at: {lambda: -1, x: y, y: x}}
    check: plus == swapped + 2*r2 >= swapped
  f-sga-step:
    printed: SGA's bound on the norm falls for alpha < 2 / sup G.
    record: erratum
    found: G is a vector, and its norm is not enough either. The bound needs 2 / sup norm(G)^2.
    theorem: Theorem 3 stands.
    algorithm: sga lambda
    counterexample:
      # alpha = 0.01 is below 2 / sup norm(G) on this square, yet the bracket is negative.
      - {at: {x: 4, y: 0, lambda: 1, alpha: 0.01}, that: 2 - alpha*G_squared < 0}
      - {on: {x: [-4.1, 4.1], y: [-4.1, 4.1], lambda: [-1, 1]}, that: G_squared < 199^2}
    correction:
      - F_squared == r2 - alpha*(2*G_radial - alpha*G_squared)
      - {on: {m: [0, inf], alpha: [0, 2/m], t: [0, m]}, that: 2 - alpha*t > 0}
  f-gd-jacobian:
    printed: GD's Jacobian at the origin is H(0), which is negative definite.
    algorithm: gd
    check: [J11 == J22 == -1, J12 == -J21 == 1]
  f-agd-xi2:
    printed: AGD's second component is x(-1 - alpha) + y(-1 + alpha) + alpha x^3 + y^3.
    algorithm: agd
    check: G2 == x*(-1 - alpha) + y*(-1 + alpha) + alpha*x^3 + y^3
  f-agd-fixed:
    printed: AGD's G is zero exactly where xi is.
    algorithm: agd
    check: [G1 == xi1, G2 == xi2 + alpha*xi1]
  f-agd-jacobian:
    printed: AGD's Jacobian is [[-1, 1], [-1 - alpha, -1 + alpha]], with negative trace for alpha < 2.
    algorithm: agd
    on: {alpha: [0, 2]}
    check: [J11 == -J12 == -1, J21 == -1 - alpha, J22 == -1 + alpha, J11 + J22 < 0]
  f-agd-det:
    printed: The determinant of its symmetric part is 1 - alpha - alpha^2/2.
    record: erratum
    found: It is 1 - alpha - alpha^2/4, which is positive up to alpha = 2 sqrt(2) - 2.
    theorem: Theorem 3 stands, on a wider range of alpha.
    algorithm: agd
    check: det_S == 1 - alpha - alpha^2/2
    correction:
      - det_S == 1 - alpha - alpha^2/4 == (2*sqrt(2) - 2 - alpha)*(2*sqrt(2) + 2 + alpha)/4
  f-agd-square:
    printed: 1 - alpha - alpha^2/2 = 3/2 - (alpha + 1)^2/2, which exceeds 3/8 for alpha < 1/2.
    on: {alpha: [0, 1/2]}
    check: 1 - alpha - alpha^2/2 == 3/2 - (alpha + 1)^2/2 > 3/8
  f-agd-threshold:
    printed: AGD's Jacobian is negative definite for alpha < 1/2.
    algorithm: agd
    on: {alpha: [0, 1/2]}
    check: *negative
  f-eg-fixed-system:
    printed: EG's G is zero exactly where z - alpha xi is.
    algorithm: eg
    check: [G1 == ahead1, G2 == ahead2, *unique]
  f-eg-case-y:
    printed: y - alpha(-2x + y^3) = y(1 - alpha y^2).
    record: erratum
    found: The left side is greater, by 2 alpha x.
    theorem: Theorem 3 stands, as the proof needs only >=.
    on: {x: [0, 1], y: [0, 1], alpha: [0, 1]}
    check: y - alpha*(-2*x + y^3) == y*(1 - alpha*y^2)
    correction: y - alpha*(-2*x + y^3) == y*(1 - alpha*y^2) + 2*alpha*x > y*(1 - alpha*y^2)
  f-eg-unit-square:
    printed: For alpha < 1, EG has no fixed point with 0 < x, y < 1.
    on: {alpha: [0, 1], x: [0, 1], y: [0, 1]}
    check: w2 > 0
  f-eg-unique-fixed:
    printed: For small alpha, the origin is EG's only fixed point.
    record: erratum
    found: >-
      For every alpha below 0.01 there is another, near (1, 1)/sqrt(alpha). The origin is alone on a
      bounded region that is fixed before alpha is.
    theorem: Theorem 3 stands, as its proof uses only the bounded form.
    algorithm: eg
    check: {at: {alpha: 0.01}, zeros: {of: [G1, G2], box: [-15, 15], count: 1}}
    counterexample:
      # z - alpha xi changes sign across each side of a square, so it has a zero there (Miranda).
      - {at: {alpha: t^2, x: 0.5/t, y: u/t}, on: &side {t: [0, 0.1], u: [0.4, 1.6]}, that: w1 > 0}
      - {at: {alpha: t^2, x: 1.5/t, y: u/t}, on: *side, that: w1 < 0}
      - {at: {alpha: t^2, y: 0.5/t, x: u/t}, on: *side, that: w2 > 0}
      - {at: {alpha: t^2, y: 1.5/t, x: u/t}, on: *side, that: w2 < 0}
    correction:
      # Where alpha r^2 < 1, z - alpha xi has a part along z.
      - x*w1 + y*w2 == r2*(1 + alpha - alpha*r2) + 2*alpha*x^2*y^2
  f-eg-jacobian:
    printed: EG's Jacobian is [[-1, 1 + 2 alpha], [-1 - 2 alpha, -1]], with symmetric part -I.
    algorithm: eg
    check: [J11 == J22 == -1, J12 == -J21 == 1 + 2*alpha]
  f-omd-jacobian:
    printed: The displayed value of 2H - H(I - alpha H)^-1 at the origin.
    found: It holds for the appendix's one-step variant of OMD, which `run` does not execute.
    at: *origin
    check:
      - O11 == O22 == -2 + (1 + 2*alpha)/(1 + 2*alpha + 2*alpha^2)
      - O12 == -O21 == 2 - 1/(1 + 2*alpha + 2*alpha^2)
  f-omd-negative:
    printed: That matrix is negative definite for every alpha.
    found: It holds for the appendix's one-step variant of OMD, which `run` does not execute.
    at: *origin
    on: {alpha: [0, inf]}
    check: [O12 + O21 == 0, O11 == O22 <= -1]
  f-co-matrix:
    printed: I + gamma H^T is [[1 - gamma, -gamma], [gamma, 1 - gamma]], so it is always invertible.
    record: erratum
    found: >-
      That is its value at the origin. Its determinant is (1 - gamma + 3 gamma x^2)(1 - gamma +
      3 gamma y^2) + gamma^2, which is positive everywhere for gamma up to 1.
    theorem: Theorem 3 stands, as it takes gamma small.
    check: det_co == (1 - gamma)^2 + gamma^2
    correction:
      - det_co == (1 - gamma + 3*gamma*x^2)*(1 - gamma + 3*gamma*y^2) + gamma^2
      - *co-regular
  f-co-fixed:
    printed: For every gamma, the origin is CO's only fixed point.
    record: erratum
    found: At gamma = 5 there are others. It is true for gamma up to 1.
    theorem: Theorem 3 stands, as it takes gamma small.
    algorithm: co
    check: {at: {gamma: 5, alpha: 0.01}, zeros: {of: [G1, G2], box: [-2, 2], count: 1}}
    correction: [G1 == xi1 + gamma*descent1, G2 == xi2 + gamma*descent2, *co-regular, *unique]
  f-co-jacobian:
    printed: CO's Jacobian is [[2 gamma - 1, 1], [-1, 2 gamma - 1]], negative definite for gamma < 1/2.
    algorithm: co
    on: {gamma: [0, 1/2]}
    check: [J11 == J22 == 2*gamma - 1 < 0, J12 == -J21 == 1]
  f-sga-invertible:
    printed: I + lambda A^T is invertible.
    check: [*sga, {algorithm: sga lambda, that: G_squared == (1 + lambda^2)*xi_squared}]
  f-sga-lambda-form:
    printed: SGA's lambda is the sign of (xi^T H^T xi)(xi^T A H^T xi).
    algorithm: sga
    # The second factor is <A^T xi, H^T xi>, as in Appendix A.
    found: It holds off ties. Where the product is zero, lambda is 1, as in Balduzzi et al.
    let:
      product: sign(xi1*descent1 + xi2*descent2)*sign(xi1*descent2 - xi2*descent1)
      chosen: where(product < 0, -1, 1)
    check: [G1 == xi1 + chosen*adjust1, G2 == xi2 + chosen*adjust2]
  f-sga-aht:
    printed: A H^T = [[1, 3y^2 - 1], [1 - 3x^2, 1]].
    let: &antisymmetric {A12: (H12 - H21)/2}
    check: [A12*H12 == -A12*H21 == 1, A12*H22 == 3*y^2 - 1, -A12*H11 == 1 - 3*x^2]
  f-sga-lambda-sign:
    printed: Near the origin H^T is negative definite and A H^T positive definite, so lambda <= 0.
    found: Proved for abs(x) and abs(y) below 1/2.
    let: *antisymmetric
    on: {x: [-1/2, 1/2], y: [-1/2, 1/2]}
    check:
      - [H11 < 0, 4*H11*H22 > (H12 + H21)^2]
      - [A12*H12 > 0, -4*A12^2*H12*H21 > A12^2*(H22 - H11)^2]
  f-sga-jacobian:
    printed: SGA's Jacobian is as displayed, and negative definite for lambda < 1.
    algorithm: sga lambda
    on: {lambda: [-inf, 1]}
    check: [J11 == J22 == lambda - 1 < 0, J12 == -J21 == 1 + lambda]
  f-ho:
    printed: H_o = A = [[0, 1], [-1, 0]].
    check: H12 == -H21 == 1
  f-cgd-jacobian:
    printed: CGD's Jacobian is as displayed, and negative definite for alpha < 1.
    algorithm: cgd
    on: {alpha: [0, 1]}
    check: [J11 == J22 == (alpha - 1)/(1 + alpha^2) < 0, J12 == -J21 == (1 + alpha)/(1 + alpha^2)]
  f-la-jacobian:
    printed: LA's Jacobian is as displayed, and negative definite for alpha < 1.
    algorithm: la
    on: {alpha: [0, 1]}
    check: &look-ahead [J11 == J22 == alpha - 1 < 0, J12 == -J21 == 1 + alpha]
  f-shaping-invertible:
    printed: I + c H_o is invertible, so CGD, LA, LOLA and SOS are still only where xi is zero.
    check:
      - {algorithm: cgd, that: G_squared == xi_squared/(1 + alpha^2)}
      - {algorithm: la, that: G_squared == xi_squared*(1 + alpha^2)}
      - {algorithm: lola, that: G_squared == xi_squared*(1 + 4*alpha^2)}
      - {algorithm: sos p, that: G_squared == xi_squared*(1 + (1 + p)^2*alpha^2)}
  f-lola-diag:
    printed: The shaping term diag(H_o^T grad L) equals H_o xi.
    let: {stake1: {of: L1, by: y}, stake2: {of: L2, by: x}}
    check: [H21*stake1 == H12*xi2, H12*stake2 == H21*xi1]
  f-lola-jacobian:
    printed: LOLA's G is (I - 2 alpha H_o) xi, with a negative definite Jacobian for alpha < 1/2.
    algorithm: lola
    on: {alpha: [0, 1/2]}
    check: [*lola, *negative]
  f-sos:
    printed: SOS's G is (I - alpha(1 + p) H_o) xi, and its Jacobian is LA's when p = 0.
    algorithm: sos p
    check:
      - [G1 == xi1 - alpha*(1 + p)*H12*xi2, G2 == xi2 - alpha*(1 + p)*H21*xi1]
      - {at: {p: 0}, on: {alpha: [0, 1]}, that: *look-ahead}
      # The p that it runs with is that of Appendix A, which is zero at the origin.
      - algorithm: sos
        let:
          look1: xi1 - alpha*H12*xi2
          look2: xi2 - alpha*H21*xi1
          alignment: -alpha*(H12*xi2*look1 + H21*xi1*look2)
          p1: where(alignment >= 0, 1, min(1, -0.5*(look1^2 + look2^2)/alignment))
          p2: where(xi_squared < 0.5^2, xi_squared, 1)
        that:
          - G1 == look1 - min(p1, p2)*alpha*H12*xi2
          - G2 == look2 - min(p1, p2)*alpha*H21*xi1
  f-small-step-limit:
    printed: As alpha and gamma go to 0, G tends to xi for AGD, EG, CO, CGD, LA, LOLA and SOS.
    let:
      speed1: {of: F1, by: alpha, at: &small {alpha: 0, gamma: 0}}
      speed2: {of: F2, by: alpha, at: *small}
    check:
      - {algorithm: agd, that: &follows [speed1 == -xi1, speed2 == -xi2]}
      - {algorithm: eg, that: *follows}
      - {algorithm: co, that: *follows}
      - {algorithm: cgd, that: *follows}
      - {algorithm: la, that: *follows}
      - {algorithm: lola, that: *follows}
      - {algorithm: sos p, that: *follows}
  f-eigenvalue-bound:
    printed: The eigenvalues of the update's Jacobian satisfy 1 - alpha l >= 1 - alpha abs(l).
    record: erratum
    found: They are complex, so the left side needs its modulus.
    theorem: Theorem 3 stands.
    algorithm: gd
    counterexample: (J11 + J22)^2 - 4*(J11*J22 - J12*J21) == -4 < 0
    correction:
      # l has modulus m and real part u.
      - on: {m: [0, inf], u: [-m, m], alpha: [0, inf]}
        that: (1 - alpha*u)^2 + alpha^2*(m^2 - u^2) >= (1 - alpha*m)^2
  f-injective-sign:
    printed: F(z) = F(z') gives z - z' = alpha(G(z') - G(z)).
    record: erratum
    found: The right side has the opposite sign.
    theorem: Theorem 3 stands, as only the norm is used.
    algorithm: gd
    let: {other_F1: {of: F1, at: {x: u, y: v}}, other_G1: {of: G1, at: {x: u, y: v}}}
    check: F1 - other_F1 == (x - u) - alpha*(other_G1 - G1)
    correction: F1 - other_F1 == (x - u) - alpha*(G1 - other_G1)
  f-g-lipschitz:
    printed: Each G is continuously differentiable, hence Lipschitz, on the bounded region.
    record: erratum
    found: SGA's is not even continuous. It is smooth only while lambda keeps one value.
    theorem: >-
      Theorem 3 is not refuted, but this step and Corollary 1 do not cover SGA. At alpha = 0.01,
      beyond-trap-zero-sum-sga does.
    counterexample:
      # lambda differs at the ends of a segment on which A^T xi is never zero.
      - {algorithm: sga, at: {x: 5/4, y: 0}, that: G1 == xi1 + adjust1}
      - {algorithm: sga, at: {x: 6/5, y: 0}, that: G1 == xi1 - adjust1}
      - {at: {y: 0}, on: {x: [1, 2]}, that: adjust1 > 0}
    correction: *sga
  f-measure:
    printed: The starts that converge to the origin have measure zero.
    record: unchecked
    found: A measure argument is not a finite computation.
  g-corollary-1:
    printed: No reasonable algorithm with bounded iterates has a measure of progress in M or N.
    record: unchecked
    found: It is about all algorithms, so it is not a finite computation.
