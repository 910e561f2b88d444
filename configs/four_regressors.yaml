# The experiment of Schneider and Pötscher (2008): the adaptive Lasso with two large and two small coefficients.
# `make theory` runs it and draws the marginal distributions.
name: four_regressors
description: The adaptive Lasso with four correlated regressors, under fixed and cross-validated tuning.
seed: 2008
replications: 20000

scenarios:
  - name: four regressors
    n: 200
    beta: [3, 1.5, 2 / sqrt(n), 2 / sqrt(n)]
    design: {kind: ar1, rho: 0.5, exact: true, fixed: true} # X'X = nΩ

methods: # A threshold μ is the penalty λ = 2nμ².
  - name: fixed
    penalty: adaptive
    tuning: {rule: fixed, value: 2 * n^(1/3)} # μ = n^(-1/3)
  - name: cross-validated
    penalty: adaptive
    tuning:
      folds: 10
      grid: # 25 values of μ from 0.01 to 1, evenly spaced in the logarithm
        [0.04, 0.05871, 0.08618, 0.1265, 0.1857, 0.2725, 0.4, 0.5871, 0.8618, 1.265, 1.857, 2.725, 4,
         5.871, 8.618, 12.65, 18.57, 27.25, 40, 58.71, 86.18, 126.5, 185.7, 272.5, 400]

tables:
  - name: marginals
    caption: Selection, bias and standard deviation of each coefficient
    metrics: [selection, bias, empirical_se]
    rows: [method, metric]
    columns: [term]
