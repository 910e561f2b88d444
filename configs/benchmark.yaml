# The study that `make bench` times.
seed: 1
replications: 50000
scenarios:
  - name: sparse
    n: 60
    beta: [3, 1.5, 2, 0, 0, 0, 0, 0]
    design: {kind: ar1, rho: 0.5}
    sigma: 0.5 * sqrt(abs(eta))
method_defaults:
  tuning: {rule: cv, folds: 5, refit_pilot: false}
methods:
  - {name: Lasso, penalty: lasso}
  - {name: adaptive Lasso, penalty: adaptive}
  - {name: weighted Lasso, penalty: lasso, variance: plugin}
  - {name: weighted adaptive Lasso, penalty: adaptive, variance: plugin}
