# Writes tests/data/glmnet_cases.json:  Rscript scripts/glmnet_cases.R > tests/data/glmnet_cases.json
suppressMessages(library(glmnet))
set.seed(1)
numbers <- function(x) paste0("[", paste(ifelse(is.finite(x), sprintf("%.15g", x), "Infinity"), collapse = ","), "]")
rows <- function(x) paste0("[", paste(apply(x, 1, numbers), collapse = ","), "]")

one_case <- function(n, p, intercept, standardize, lam) {
  X <- round(matrix(rnorm(n * p, 1), n) %*% diag(runif(p, 0.5, 3)), 3)
  y <- round(drop(2 + X[, 1:3] %*% c(2, -1, 0.5)) + rnorm(n), 3)
  w <- round(runif(n, 0.2, 5), 2)
  c <- round(c(runif(p - 1, 0.5, 2), 0), 2)
  call <- quote(glmnet(X, y, weights = w, penalty.factor = c, lambda = lam * mean(c) / (2 * sum(w)),
                       intercept = intercept, standardize = standardize, thresh = 1e-24, maxit = 1e8))
  fit <- eval(call)
  sprintf(paste0('{"call":"%s","glmnet":"%s","fit_intercept":%s,"standardize":%s,"lam":%s,"X":%s,"y":%s,',
                 '"sample_weight":%s,"penalty_weight":%s,"intercept":%s,"coef":%s}'),
          paste(trimws(deparse(call)), collapse = " "), packageVersion("glmnet"), tolower(intercept),
          tolower(standardize), numbers(lam), rows(X), numbers(y), numbers(w), numbers(c), numbers(fit$a0),
          rows(t(as.matrix(fit$beta))))
}

cat("[", paste(
  one_case(40, 6, TRUE, FALSE, c(300, 60, 5)), one_case(40, 6, FALSE, FALSE, c(300, 60, 5)),
  one_case(40, 6, TRUE, TRUE, c(300, 60, 5)), one_case(40, 6, FALSE, TRUE, c(300, 60, 5)),
  one_case(20, 45, TRUE, FALSE, c(200, 40, 8)), one_case(20, 45, TRUE, TRUE, c(100, 20, 4)), sep = ",\n"), "]\n")
