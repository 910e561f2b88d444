# The oracle property as n grows. Weighted estimators approach the oracle variance, and unweighted ones the sandwich.
# `wplse theory configs/oracle_property.yaml` prints those limits; `make theory` draws the approach.
name: oracle_property
description: The adaptive Lasso and the bridge, plain and weighted, as n grows.
seed: 44
replications: 2000

scenarios:
  - name: sparse
    beta: [3, 1.5, 2, 0, 0, 0]
    design: {kind: ar1, rho: 0.5}
    sigma: 0.25 + 0.15 * abs(eta) # away from 0, so that D exists
    vary:
      n: [25, 100, 400, 1600, 6400]

method_defaults:
  # λ/√n → 0, while λ → ∞ as the adaptive Lasso needs, and λ/n^(q/2) → ∞ as the bridge does.
  tuning: {rule: fixed, value: n^0.4}

methods:
  - {name: adaptive Lasso, penalty: adaptive}
  - {name: bridge, penalty: bridge, q: 0.25}
  - {name: weighted adaptive Lasso, penalty: adaptive, variance: plugin}
  - {name: weighted bridge, penalty: bridge, q: 0.25, variance: plugin}

tables:
  - name: selection
    caption: Share of replications that select exactly the non-zero coefficients
    metrics: [exact_support]
    rows: [method]
    columns: [n]
