# The results of Gupta, Breguel, Jaggi and Flammarion. Their runs start at (5.5, 5.5) with rate 0.05.
# A measured name is a share of runs, or a median; over the streams it also has a mean_, and
# least_, low_ (5%), high_ (95%) and most_ values. Each claim first needs its game to be as printed.
symbols: []
formulas:
  f1: L1 == -3*x^2 - y^2 + 4*x*y
  f2: L1 == 3*x^2 + y^2 + 4*x*y
  f3: L1 == (4*x^2 - (y - 3*x + 0.05*x^3)^2 - 0.1*y^4)*exp(-0.01*(x^2 + y^2))
  f4: L1 == x*y - y^3/3
  f5: L1 == x^2 + 3*sin(x)*sin(y) - 4*y^2 - 10*sin(y)
  f6: L1 == 10*x*y
  f7: L1 == 0.5*x^2 + 10*x*y + 0.5*y^2
  f8: L1 == 10*x*y - y^2
  f9: L1 == sin(x + y)
  f10: L1 == 0.2*x*y - cos(y)
  f11: L1 == -0.03*x^2 + 0.2*x*y - cos(y)
shared:
  - &diverges diverged == 1
  - &escapes diverged + growing == 1
  - &cycles cycle == 1
  - &circles-origin [cycle == 1, 0.95 < turns < 1.05]
  - &reaches-origin [converged == 1, distance < 1e-9]
  # A proposal must gain 0.03, so a stream stops short of the point, on either side of it:
  # nearly always within one proposal's deviation, 0.5. The point itself is a strict local minimax.
  - &stops-near-origin
    - converged == 1
    - [distance < 0.25, high_distance < 0.5, most_distance < 1.5]
    - [abs(mean_final_x) < 0.05, abs(mean_final_y) < 0.1]
    - [low_final_x < 0 < high_final_x, low_final_y < 0 < high_final_y]
    - {at: {x: 0, y: 0}, that: [xi1 == xi2 == 0, H22 > 0, H11*H22 - H12*H21 > 0]}
claims:
  gupta-f1-gda:
    printed: On f1, GDA diverges.
    game: f1
    runs: {config: gupta-f1, algorithm: gd}
    check: *diverges
  gupta-f1-omd:
    printed: On f1, OMD diverges.
    game: f1
    runs: {config: gupta-f1, algorithm: omd}
    check: *diverges
  gupta-f1-eg:
    printed: On f1, EG does not converge.
    game: f1
    runs: {config: gupta-f1, algorithm: eg}
    check: *diverges
  gupta-f1-keswani:
    printed: On f1, Keswani's algorithm converges to (0, 0).
    game: f1
    runs: {config: gupta-f1, algorithm: keswani}
    check: *stops-near-origin
  gupta-f2-gda:
    printed: On f2, GDA does not converge to (0, 0).
    record: erratum
    found: It does, as the authors' own picture shows.
    theorem: The paper states no theorem; this result is reversed.
    game: f2
    runs: {config: gupta-f2, algorithm: gd}
    check: converged == 0
    correction: *reaches-origin
  gupta-f2-omd:
    printed: On f2, OMD does not converge to (0, 0).
    record: erratum
    found: It does, as the authors' own picture shows.
    theorem: The paper states no theorem; this result is reversed.
    game: f2
    runs: {config: gupta-f2, algorithm: omd}
    check: converged == 0
    correction: *reaches-origin
  gupta-f2-keswani:
    printed: On f2, Keswani's algorithm converges to (0, 0).
    record: erratum
    found: Its first ascent diverges.
    theorem: The paper states no theorem; this result is reversed.
    game: f2
    runs: {config: gupta-f2, algorithm: keswani}
    check: converged == 1
    correction: [diverged == 1, most_proposals == 0]
  gupta-f2-minmax:
    printed: (0, 0) is the global min-max point of f2.
    record: erratum
    found: For every x, f2 is unbounded above in y, so it has no min-max point.
    theorem: The paper states no theorem; the three results on f2 are affected.
    game: f2
    check: {at: {x: 0}, that: L1 <= 0}
    correction: L1 == (y + 2*x)^2 - x^2
  gupta-f3-gda:
    printed: On f3, GDA cycles round (0, 0).
    game: f3
    runs: {config: gupta-f3, algorithm: gd}
    check: *circles-origin
  gupta-f3-omd:
    printed: On f3, OMD cycles round (0, 0).
    game: f3
    runs: {config: gupta-f3, algorithm: omd}
    check: *circles-origin
  gupta-f3-eg:
    printed: On f3, EG does not converge.
    game: f3
    runs: {config: gupta-f3, algorithm: eg}
    check: *cycles
  gupta-f3-keswani:
    printed: On f3, Keswani's algorithm converges to (0, 0).
    game: f3
    runs: {config: gupta-f3, algorithm: keswani}
    check: *stops-near-origin
  gupta-f3-stationary:
    printed: (0, 0) is a stationary point of f3.
    game: f3
    check:
      - zeros: {of: [xi1, xi2], box: [-20, 20], count: 11}
      - {at: {x: 0, y: 0}, that: xi1 == xi2 == 0}
  gupta-f4-gda:
    printed: On f4, GDA comes near the origin, then diverges.
    game: f4
    runs: {config: gupta-f4, algorithm: gd}
    check: [diverged == 1, nearest < 1]
  gupta-f4-omd:
    printed: On f4, OMD converges to (0, 0).
    game: f4
    runs: {config: gupta-f4, algorithm: omd}
    check: *reaches-origin
  gupta-f4-keswani:
    printed: On f4, Keswani's algorithm comes near the origin, then diverges.
    game: f4
    runs: {config: gupta-f4, algorithm: keswani}
    check: [diverged > 0.9, nearest < 1]
  gupta-f5-gda:
    printed: On f5, GDA converges to (0.7429, -0.73747).
    game: f5
    runs: {config: gupta-f5, algorithm: gd}
    check: [converged == 1, abs(final_x - 0.7429) <= 5e-5, abs(final_y + 0.73747) <= 5e-6]
  gupta-f5-omd:
    printed: On f5, OMD converges to (0.7429, -0.7375).
    game: f5
    runs: {config: gupta-f5, algorithm: omd}
    check: [converged == 1, abs(final_x - 0.7429) <= 5e-5, abs(final_y + 0.7375) <= 5e-5]
  gupta-f5-keswani:
    printed: On f5, Keswani's algorithm stops at (0.6134, -0.7539) after 353 steps.
    game: f5
    runs: {config: gupta-f5, algorithm: keswani, target: [0.6134, -0.7539]}
    check:
      - [converged == 1, least_distance < 0.01, low_evaluations <= 353 <= most_evaluations]
      - [least_final_x <= 0.6134 <= most_final_x, least_final_y <= -0.7539 <= most_final_y]
      # An ascent stops there: the slope is within its 0.001, and what the printed digits allow.
      - {at: {x: 0.6134, y: -0.7539}, that: abs(xi2) < 0.001 + 5e-5*(abs(H21) + abs(H22))}
  gupta-f6-gda:
    printed: On f6, GDA diverges.
    game: f6
    runs: {config: gupta-f6, algorithm: gd}
    check: *diverges
  gupta-f6-omd:
    printed: On f6, OMD converges to (0, 0).
    game: f6
    runs: {config: gupta-f6, algorithm: omd}
    check: *reaches-origin
  gupta-f6-keswani:
    printed: On f6, Keswani's algorithm diverges.
    game: f6
    runs: {config: gupta-f6, algorithm: keswani}
    check: *escapes
  gupta-f7-gda:
    printed: On f7, GDA diverges.
    game: f7
    runs: {config: gupta-f7, algorithm: gd}
    check: *diverges
  gupta-f7-omd:
    printed: On f7, OMD converges to (0, 0).
    game: f7
    runs: {config: gupta-f7, algorithm: omd}
    check: *reaches-origin
  gupta-f7-keswani:
    printed: On f7, Keswani's algorithm diverges.
    game: f7
    runs: {config: gupta-f7, algorithm: keswani}
    check: *diverges
  gupta-f8-gda:
    printed: On f8, GDA diverges, reaching (4.824591e12, -8.489846e12).
    game: f8
    runs: {config: gupta-f8, algorithm: gd}
    check: [diverged == 1, abs(final_x - 4.824591e12) <= 5e5, abs(final_y + 8.489846e12) <= 5e5]
  gupta-f8-omd:
    printed: On f8, OMD converges, reaching (2.073641e-60, -3.133129e-60).
    game: f8
    runs: {config: gupta-f8, algorithm: omd}
    check: [converged == 1, abs(final_x - 2.073641e-60) <= 5e-67, abs(final_y + 3.133129e-60) <= 5e-67]
  gupta-f8-keswani:
    printed: On f8, Keswani's algorithm converges to (0, 0), after 66 proposals.
    game: f8
    runs: {config: gupta-f8, algorithm: keswani}
    check: [*stops-near-origin, low_proposals <= 66 <= high_proposals]
  gupta-f8-keswani-steps:
    printed: On f8, Keswani's algorithm takes 51,993 steps.
    record: erratum
    found: The stated budget is 20,000 steps, and every stream stops well within it.
    theorem: The paper states no theorem; the convergence itself holds.
    game: f8
    runs: {config: gupta-f8, algorithm: keswani}
    check: most_evaluations >= 51993
    correction: [converged == 1, most_evaluations < 10000]
  gupta-f9-gda:
    printed: On f9, GDA stays near its start in 400 steps.
    found: It does, though it drifts on for ever along x + y = 11.
    game: f9
    runs: {config: gupta-f9, algorithm: gd}
    check: moved < 0.1
  gupta-f9-omd:
    printed: On f9, OMD stays near its start in 400 steps.
    found: It does, though it drifts on for ever along x + y = 11.
    game: f9
    runs: {config: gupta-f9, algorithm: omd}
    check: moved < 0.1
  gupta-f9-keswani:
    printed: On f9, Keswani's algorithm stops at (5.500, 8.636) after 21 proposals.
    game: f9
    runs: {config: gupta-f9, algorithm: keswani}
    check: [least_proposals == most_proposals == 21, abs(final_x - 5.5) <= 5e-4, abs(final_y - 8.636) <= 5e-4]
  gupta-f9-no-nash:
    printed: f9 has no Nash point.
    found: Where xi is zero, sin(x + y) is 1 or -1, so one player is at a strict maximum of its loss.
    game: f9
    check: [xi1 == cos(x + y), H11 == -H22 == -sin(x + y)]
  gupta-f10-gda:
    printed: On f10, GDA cycles.
    game: f10
    runs: {config: gupta-f10, algorithm: gd}
    check: *cycles
  gupta-f10-omd:
    printed: On f10, OMD cycles.
    game: f10
    runs: {config: gupta-f10, algorithm: omd}
    check: *cycles
  gupta-f10-keswani:
    printed: On f10, Keswani's algorithm diverges at once, and accepts no proposal.
    game: f10
    runs: {config: gupta-f10, algorithm: keswani}
    check: [*escapes, most_proposals == 0]
  gupta-f10-keswani-origin:
    printed: On f10, Keswani's algorithm stays at its start, if that is (0, 0).
    game: f10
    runs: {config: gupta-f10, algorithm: keswani, start: [0, 0]}
    check: [converged == 1, moved < 0.1]
  gupta-f11-gda:
    printed: On f11, GDA diverges, reaching (-2.390e3, 3.406e3).
    game: f11
    runs: {config: gupta-f11, algorithm: gd}
    check: [diverged == 1, abs(final_x + 2390) <= 0.5, abs(final_y - 3406) <= 0.5]
  gupta-f11-omd:
    printed: On f11, OMD diverges, reaching (-28.273, -35.884).
    game: f11
    runs: {config: gupta-f11, algorithm: omd}
    check: [diverged == 1, abs(final_x + 28.273) <= 5e-4, abs(final_y + 35.884) <= 5e-4]
  gupta-f11-keswani:
    printed: On f11, Keswani's algorithm moves about near its start.
    record: erratum
    found: x stays, but y climbs without end.
    theorem: The paper states no theorem; the algorithm fails here either way.
    game: f11
    runs: {config: gupta-f11, algorithm: keswani}
    check: moved < 10
    correction: [*escapes, least_final_x == most_final_x == 5.5]
  gupta-f11-keswani-origin:
    printed: On f11, Keswani's algorithm stays at its start, if that is (0, 0).
    game: f11
    runs: {config: gupta-f11, algorithm: keswani, start: [0, 0]}
    check: [converged == 1, moved < 0.1]
  gupta-{game}-not-stationary:
    each: {game: [f10, f11]}
    printed: (0, -pi) is not a stationary point of {game}, and nor is (0, pi).
    check:
      - {at: {x: 0, y: -pi}, that: xi1 == -pi/5 < 0}
      - {at: {x: 0, y: pi}, that: xi1 == pi/5 > 0}
  gupta-evtushenko:
    printed: The remarks on Evtushenko minimax points of f10 and f11.
    record: unchecked
    found: They rest on a definition that the paper cites and does not state.
