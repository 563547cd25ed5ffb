name: clipped_bilinear
about: "The bilinear game with a clipped discriminator"
source: "Gidel et al., github.com/GauthierGidel/Variational-Inequality-GAN"
players: [x, y]
minmax: x*y
bounds: {y: [-1, 1]}
