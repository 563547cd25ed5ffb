name: stackelberg_polynomial
about: "A damped polynomial with Stackelberg points that are not Nash"
source: "Fiez, Chasnov and Ratliff, github.com/fiezt/ICML-2020-Implicit-Stackelberg-Learning"
players: [x, y]
minmax: -exp(-0.01*(x^2 + y^2))*((0.15*x^2 + y)^2 + (0.25*y^2 + x)^2)
