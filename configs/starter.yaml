# A Monte Carlo study. `wplse check` validates it and `wplse run` runs it, into results/NAME.
# NAME is this file's name unless you set `name`.
seed: 1
replications: 1000 # Raise this later: only the new replications are computed.

# Samples are y = x'β + σ·ε. In a formula for σ, eta is x'β and x1, x2, ... are the covariates.
formulas:
  equal: 1
  unequal: 0.2 + 0.3 * abs(eta)

defaults: # Every scenario starts from these.
  design: {kind: ar1, rho: 0.5} # or independent, equicorrelated, block, covariance, data
  errors: normal # or t, laplace, skewed, contaminated

scenarios:
  - name: sparse
    beta: [3, 1.5, 0, 0, 2] # padded with zeros to p
    p: 8
    vary: # Any settings, crossed. Nested ones are written like design.rho.
      n: [50, 200]
      sigma: [equal, unequal]

methods:
  # penalty: lasso, adaptive, bridge, scad or none
  # variance: constant, plugin, kernel, iterated, learned or oracle
  # tuning: cv (five folds, the default), bic, aic, gcv, or a number
  - {name: Lasso, penalty: lasso}
  - {name: adaptive Lasso, penalty: adaptive}
  - {name: weighted adaptive Lasso, penalty: adaptive, variance: learned, tuning: bic}
  # Your own method is a function fit(X, y, **params) in a file beside this one:
  # - {name: mine, function: "mine:fit", params: {threshold: 2}}

baseline: Lasso # Other methods get paired differences and ratios against this one.

tables: # Optional: tables of selection and error for everything are always written.
  - name: error
    caption: Squared estimation error
    metrics: [squared_error]
    rows: [sigma, method]
    columns: [n]
    bold: true
