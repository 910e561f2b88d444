# What weighting gains or costs away from the published scenarios. None of these was used to develop the variance
# models: keep it that way, so that the table stays an honest test.
description: The recommended method against its unweighted twin, on scenarios that were not used to develop it.
seed: 6
replications: 2000

defaults:
  n: 100
  p: 10
  beta: [2, 0, -1, 0, 0, 0.7]
  intercept: 1
  design: {kind: ar1, rho: 0.3}

scenarios:
  - {name: constant}
  - {name: constant n=30, n: 30, p: 6}
  - {name: constant n=1000, n: 1000, p: 25}
  - {name: constant dense, n: 50, beta: 0.6}
  - {name: constant p=n/2, n: 80, p: 40}
  - {name: constant p>n, n: 70, p: 150}
  - {name: constant correlated, design: {kind: equicorrelated, rho: 0.8}}
  - {name: constant t3, errors: {kind: t, df: 3}}
  - {name: constant Laplace, n: 50, errors: laplace}
  - {name: constant skewed, errors: skewed}
  - {name: constant contaminated, n: 200, errors: contaminated}
  - {name: constant weak, beta: [0.3, 0, -0.2, 0, 0, 0.2]}
  - {name: increasing, sigma: exp(0.3 * eta)}
  - {name: increasing mildly, n: 50, sigma: exp(0.1 * eta)}
  - {name: decreasing n=400, n: 400, p: 30, sigma: 2 / (1 + exp(eta))  + 0.1}
  - {name: proportional to mean, intercept: 15, sigma: 0.1 * abs(mu)}
  - {name: step, sigma: 0.4 + 1.6 * (eta > 1)}
  - {name: bump, sigma: 0.3 + 2 * exp(-eta^2 / 2)}
  - {name: wave, n: 300, sigma: 1.1 + sin(1.5 * eta)}
  - {name: V far from zero, intercept: 1000, sigma: 0.2 + 0.4 * abs(eta - 1)}
  - {name: active covariate, sigma: exp(0.7 * x3)}
  - {name: idle covariate, n: 150, p: 20, sigma: 0.3 + abs(x9)}
  - {name: increasing t5, sigma: exp(0.25 * eta), errors: {kind: t, df: 5}}
  - {name: increasing skewed, sigma: exp(0.25 * eta), errors: skewed}
  - {name: weak unequal, beta: [0.3, 0, -0.2, 0, 0, 0.2], sigma: exp(eta)}
  - {name: unequal p>n, n: 100, p: 200, sigma: 0.2 + 0.3 * abs(eta)}

method_defaults: {fit_intercept: true, standardize: true}
methods:
  - {name: unweighted, penalty: adaptive, tuning: bic}
  - {name: HeteroscedasticLasso, penalty: adaptive, variance: learned, tuning: bic}
  - {name: cross-validated Lasso, penalty: lasso}
baseline: unweighted

tables:
  - name: robustness
    caption: Squared error relative to the unweighted adaptive Lasso with BIC
    where: {method: [HeteroscedasticLasso, cross-validated Lasso]}
    metrics: [squared_error_ratio]
    rows: [scenario]
    columns: [method]
    digits: 2
