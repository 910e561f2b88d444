# Our variance models beside the paper's, on its eight scenarios, with λ tuned on each sample.
extends: paper_each_sample.yaml
description: Estimated weights on the eight scenarios of Wagener and Dette (2011), with λ tuned on each sample.
seed: 5
replications: 10000
solver: path
methods:
  - {name: "adaptive, cv", penalty: adaptive}
  - {name: "adaptive, bic", penalty: adaptive, tuning: bic, intervals: 0.95}
  - {name: "plugin, cv", penalty: adaptive, variance: plugin}
  - {name: "kernel, cv", penalty: adaptive, variance: kernel}
  - {name: "learned, bic", penalty: adaptive, variance: learned, tuning: bic, intervals: 0.95}
  - {name: "iterated, bic", penalty: adaptive, variance: iterated, tuning: bic, intervals: 0.95}
  - {name: oracle, penalty: none, variance: oracle, support: true}
baseline: adaptive, cv
tables:
  - name: efficiency
    caption: Squared error relative to the cross-validated unweighted adaptive Lasso
    metrics: [squared_error_ratio]
    columns: [sigma]
    digits: 3
  - name: support
    caption: How often the support is exactly right, sparse β
    where: {scenario: sparse}
    metrics: [exact_support]
    rows: [method]
    columns: [sigma]
    digits: 3
