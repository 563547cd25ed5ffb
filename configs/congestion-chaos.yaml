# Multiplicative weights in a congestion game: the route to chaos as the rate grows (for sweep)
game: congestion
algorithm: mirror
start: [0.2, 0.8]
sweep:
  alpha: {linear: [5, 65], count: 2000}
lyapunov: 1
figures: [orbit]
