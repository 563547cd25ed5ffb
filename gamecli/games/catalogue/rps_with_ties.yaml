name: rps_with_ties
about: "Rock-paper-scissors in which a tie pays the first player e, at the second's cost"
source: "Sato, Akiyama and Farmer 2002"
parameters: {e: 0.5}
payoffs: {zero_sum: [[e, -1, 1], [1, e, -1], [-1, 1, e]]}
solution: {x: 1/3, y: 1/3}
