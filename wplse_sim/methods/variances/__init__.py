"""One module per value of `variance`, each with `estimate(data, method) -> Variance`."""
