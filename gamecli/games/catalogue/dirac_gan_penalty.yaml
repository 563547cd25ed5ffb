name: dirac_gan_penalty
about: "Dirac-GAN with a gradient penalty on the discriminator"
source: "Mescheder, Geiger and Nowozin, github.com/LMescheder/GAN_stability"
players: [x, y]
parameters: {penalty: 0.3}
losses:
  - -softplus(-x*y)
  - softplus(-x*y) + penalty*y^2/2
