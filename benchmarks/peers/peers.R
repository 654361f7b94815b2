# glmnet and quantreg, at their default tolerances. See __init__.py for what comes in and goes out.
arguments <- commandArgs(trailingOnly = TRUE)
read <- function(name) {
  path <- file.path(arguments[2], name)
  readBin(path, "double", file.size(path) / 8)
}
y <- read("y")
x <- matrix(read("x"), length(y))
weights <- read("weights")
folds <- read("folds")
strengths <- read("strengths")
loss <- arguments[3]
ratio <- as.numeric(arguments[4])
level <- as.numeric(arguments[5])
cores <- parallel::detectCores()

report <- function(method, ...) {
  now <- function() as.numeric(Sys.time())
  end <- now() + 2
  for (run in 1:10) {
    started <- now()
    answer <- tryCatch(suppressWarnings(method(...)), error = function(error) NULL)
    if (is.null(answer)) break
    cat(sprintf("%.17g", c(now() - started, answer)), "\n")
    flush(stdout())
    if (now() > end) break
  }
}

with_glmnet <- function(parallel) {
  # glmnet divides a Gaussian y by its deviation, which would change the balance of the penalties.
  unit <- 1
  if (loss == "squared") unit <- sqrt(weighted.mean((y - weighted.mean(y, weights))^2, weights))
  both <- ratio / unit + 1 - ratio
  given <- list(x, y / unit, weights = weights, lambda = strengths * both, standardize = FALSE,
                alpha = ratio / unit / both, family = if (loss == "squared") "gaussian" else "binomial")
  if (!length(folds)) return(c(0, 0, as.vector(coef(do.call(glmnet, given))) * unit))
  if (length(strengths) == 1) given$lambda <- c(1e-12, 0)  # it will not validate a single penalty
  found <- do.call(cv.glmnet, c(given, list(foldid = folds + 1, parallel = parallel)))
  best <- which.min(found$cvm)
  score <- found$cvm[best] * if (loss == "squared") unit^2 else 0.5
  c(score, min(best, length(strengths)) - 1, as.vector(coef(found$glmnet.fit)[, best]) * unit)
}

with_sparse_glmnet <- function() {
  if (loss == "tweedie" && level != 1) stop("glmnet has no Tweedie family of its own")
  given <- list(design, y, weights = weights, lambda = strengths, standardize = FALSE,
                alpha = ratio, family = if (loss == "tweedie") "poisson" else "multinomial")
  best <- 1
  if (length(folds)) {
    found <- do.call(cv.glmnet, c(given, list(foldid = folds + 1, parallel = TRUE)))
    best <- which.min(found$cvm)
  }
  thetas <- coef(if (length(folds)) found$glmnet.fit else do.call(glmnet, given))
  c(0, best - 1, unlist(lapply(c(thetas), function(theta) theta[, best])))
}

penalised_quantile <- function(rows, strength) {
  w <- weights[rows]
  rq.fit.lasso(design[rows, ] * w, y[rows] * w, level, 2 * strength * sum(w))$coefficients
}

quantile_search <- function() {
  scores <- parallel::mclapply(unique(folds), mc.cores = cores, function(fold) {
    held <- folds == fold
    sapply(strengths, function(strength) {
      errors <- y[held] - design[held, ] %*% penalised_quantile(!held, strength)
      weighted.mean(errors * (level - (errors < 0)), weights[held])
    })
  })
  means <- Reduce(`+`, scores) / length(scores)
  best <- which.min(means)
  c(means[best], best - 1, penalised_quantile(TRUE, strengths[best]))
}

if (arguments[1] == "glmnet") {
  suppressMessages(library(glmnet))
  doParallel::registerDoParallel(cores = cores)
  if (length(folds)) report(with_glmnet, TRUE)
  report(with_glmnet, FALSE)
} else if (arguments[1] == "sparse") {
  suppressMessages(library(glmnet))
  doParallel::registerDoParallel(cores = cores)
  are_codes <- colSums(x != round(x)) == 0
  design <- x[, !are_codes]
  for (at in which(are_codes)) design <- cbind(design, sparseMatrix(seq_along(y), x[, at] + 1, x = 1))
  x <- design
  if (loss == "squared") report(with_glmnet, TRUE) else report(with_sparse_glmnet)
} else {
  suppressMessages(library(quantreg))
  design <- cbind(1, x)
  if (length(folds)) {
    report(quantile_search)
  } else {
    design <- design * weights
    for (method in c("pfn", "fn", if (length(y) <= 20000) "br")) {
      report(function() c(0, 0, rq.fit(design, y * weights, level, method)$coefficients))
    }
  }
}
