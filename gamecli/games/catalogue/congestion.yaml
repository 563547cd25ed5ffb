name: congestion
about: "A population on two congested links, of which a share b takes the first at equilibrium"
source: "Chotibut, Falniowski, Misiurewicz and Piliouras 2020"
players: [[p, q]]
parameters: {b: 0.7}
losses: [(1 - b)*p^2/2 + b*q^2/2]
simplex: true
solution: {p: b, q: 1 - b}
