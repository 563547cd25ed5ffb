name: mixture_gan
about: "A GAN of two small networks, on a ring of Gaussians"
source: "The ring of Metz et al. 2017, with smaller networks"
players:
  - [W1, b1, W2, b2, W3, b3]
  - [V1, c1, V2, c2, v, c]
parameters: {modes: 8, spread: 0.05, latent: 16, width: 32, size: 128}
shapes:
  W1: [latent, width]
  b1: width
  W2: [width, width]
  b2: width
  W3: [width, 2]
  b3: 2
  V1: [2, width]
  c1: width
  V2: [width, width]
  c2: width
  v: width
data: {right: [1, 0], up: [0, 1]}
draws:
  code: {normal: [size, latent]}
  choice: {uniform: size}
  scatter: {normal: [size, 2]}
let:
  angle: 2*pi*floor(modes*choice)/modes
  real: 2*(outer(cos(angle), right) + outer(sin(angle), up)) + spread*scatter
  fake: relu(relu(code @ W1 + b1) @ W2 + b2) @ W3 + b3
  on_real: relu(relu(real @ V1 + c1) @ V2 + c2) @ v + c
  on_fake: relu(relu(fake @ V1 + c1) @ V2 + c2) @ v + c
  # A mode is found when a fifth of its due share of samples is within four deviations of it.
  ring: 2*pi*arange(modes)/modes
  east: outer(fake[:, 0], ones(modes)) - 2*cos(ring)
  north: outer(fake[:, 1], ones(modes)) - 2*sin(ring)
  found: sum(mean(east^2 + north^2 < (4*spread)^2, 0) >= 1/(5*modes))
minmax: -mean(softplus(-on_real)) - mean(softplus(on_fake))
