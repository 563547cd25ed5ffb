name: dirac_gan
about: "A GAN with one parameter a player"
source: "Mescheder, Geiger and Nowozin, github.com/LMescheder/GAN_stability"
players: [x, y]
minmax: -softplus(-x*y)
