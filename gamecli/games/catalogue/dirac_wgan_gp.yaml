name: dirac_wgan_gp
about: "The Wasserstein Dirac-GAN with a penalty towards slope 1"
source: "Mescheder, Geiger and Nowozin, github.com/LMescheder/GAN_stability"
players: [x, y]
parameters: {penalty: 0.7}
losses:
  - x*y
  - -x*y + penalty*(abs(y) - 1)^2/2
