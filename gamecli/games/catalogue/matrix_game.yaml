name: matrix_game
about: "A large zero-sum game with uniform random payoffs"
source: "Nemirovski 2004; Chambolle and Pock 2016"
parameters: {n: 500}
payoffs: {zero_sum: {uniform: [n, n], range: [-1, 1], seed: 1000}}
let: {L: spectral_norm(payoffs)}
