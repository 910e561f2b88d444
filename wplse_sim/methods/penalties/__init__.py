"""One module per value of `penalty`, each with `terms(data, method, variance) -> Terms`."""
