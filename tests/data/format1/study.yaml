name: frozen
seed: 1
replications: 4
repeats: 2
scenarios:
  - {name: fixed β, n: 12, beta: [2, 0], intercept: 1, vary: {sigma: [1, abs(eta)]}}
  - {name: generated, n: 12, generator: "own:generate"}
methods:
  - {name: lasso, intervals: 0.9, tuning: {folds: 3, training_sets: 2}}
  - {name: own, function: "own:fit"}
measures: {first: "own:first"}
baseline: lasso
tables: [{name: bias, metrics: bias, columns: term}]
