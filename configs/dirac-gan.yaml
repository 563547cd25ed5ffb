# Dirac-GAN does not converge until its discriminator is penalised
game: [dirac_gan, dirac_gan_penalty, dirac_wgan_gp]
algorithm: [gd, agd, {name: co, gamma: 1}]
alpha: 0.2
iterations: 500
start: [1, 1]
figures: [{kind: trajectories, background: field}]
