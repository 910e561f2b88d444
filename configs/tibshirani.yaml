# After example 1 of Tibshirani (1996), at three noise levels. The oracle knows which coefficients are zero.
description: The classic sparse example, with β = (3, 1.5, 0, 0, 2, 0, 0, 0) and AR(1) covariates.
seed: 1996
replications: 1000
scenarios:
  - name: example 1
    beta: [3, 1.5, 0, 0, 2, 0, 0, 0]
    design: {kind: ar1, rho: 0.5}
    vary:
      n: [20, 60]
      sigma: [1, 3, 6]
methods:
  - {name: least squares, penalty: none}
  - {name: Lasso, penalty: lasso}
  - {name: adaptive Lasso, penalty: adaptive}
  - {name: SCAD, penalty: scad}
  - {name: oracle, penalty: none, support: true}
baseline: least squares
tables:
  - name: model_error
    caption: Prediction error relative to least squares
    metrics: [prediction_error_ratio]
    rows: [n, method]
    columns: [sigma]
    digits: 2
    labels: {sigma: σ}
