# Five rules train a GAN on a ring of eight Gaussians; it takes a few minutes
game: mixture_gan
algorithm:
  - gd
  - {name: adam, alpha: 0.001, beta1: 0.5}
  - {name: co, gamma: 0.1}
  - sga
  - {name: keswani}
alpha: 0.05
iterations: 20000
patience: 0
start: {normal: 1, std: 0.2}
measures: {name: modes found, formula: found, best: max}
figures: [{kind: samples, of: fake, beside: real}, curves]
