import warnings


def generate(rng, n):
    X, beta = rng.standard_normal((n, 3)), rng.integers(2, size=3)
    return X, X @ beta + rng.standard_normal(n), beta


def fit(X, y):
    if X[0, 0] > 1:
        raise ValueError("too large")
    if X[0, 0] < -1:
        warnings.warn("rather small", stacklevel=1)
    return {"coef": X.T @ y / len(y), "mean": y.mean()}


def first(coef):
    return coef[0]
