# The R peers. Usage: Rscript peers.R <exchange file> <function> [name=value ...]
#
# The file holds doubles: n, p, y and X by columns on entry; seconds, CPU seconds, megabytes and
# the function's numbers on exit. Only the expression given to `timed` counts.

cost <- NULL

peak_megabytes <- function() {
  if (!file.exists("/proc/self/status")) return(NaN)
  line <- grep("^VmHWM", readLines("/proc/self/status"), value = TRUE)
  as.numeric(gsub("\\D", "", line)) * 1024 / 1e6
}

# Records the cost of the fastest call, repeating for as long as `repeat_for` seconds allow.
timed <- function(call, repeat_for = 1) {
  gc()
  if (file.exists("/proc/self/clear_refs")) cat("5", file = "/proc/self/clear_refs")
  resident <- peak_megabytes()
  cat("ready to measure\n")
  flush(stdout())
  now <- function() c(as.numeric(Sys.time()), sum(proc.time()[1:2]))
  deadline <- now()[1] + repeat_for
  repeat {
    start <- now()
    value <- call()
    spent <- now() - start
    if (is.null(cost)) cost <<- c(spent, peak_megabytes() - resident)
    if (spent[1] < cost[1]) cost[1:2] <<- spent
    if (now()[1] + cost[1] >= deadline) return(value)
  }
}

# The three window searches return one row of zeros and ones per model.

# lmSelect_fit is the matrix interface, which skips lmSelect's model frame.
lmselect <- function(X, y, nbest, pradius) {
  loadNamespace("lmSubsets")
  design <- cbind(intercept = 1, X)
  fit <- timed(function() {
    lmSubsets::lmSelect_fit(design, y, penalty = "BIC", nbest = nbest, pradius = pradius)
  })
  t(as.matrix(fit$subset)[, -1])
}

regsubsets <- function(X, y, nbest, nvmax, ratio) {
  loadNamespace("leaps")
  fit <- timed(function() {
    leaps::regsubsets(X, y, nbest = nbest, nvmax = nvmax, really.big = TRUE)
  })
  found <- summary(fit, matrix = FALSE)
  t(found$which[found$bic < min(found$bic) + 2 * log(ratio), colnames(X), drop = FALSE])
}

bicreg <- function(X, y, ratio) {
  loadNamespace("BMA")
  fit <- timed(function() BMA::bicreg(X, y, OR = ratio))
  which <- matrix(FALSE, nrow(fit$which), ncol(X), dimnames = list(NULL, colnames(X)))
  which[, fit$namesx] <- fit$which
  t(which)
}

# These two give each model's BIC and then its zeros and ones. `factors` lists the columns that hold
# a factor's codes, from 1, joined by "+". For Cox models the last column of X is the event.

averaged_models <- function(X, factors, search) {
  data <- data.frame(X)
  for (j in as.integer(strsplit(as.character(factors), "+", fixed = TRUE)[[1]])) {
    if (j > 0) data[[j]] <- factor(data[[j]])
  }
  suppressMessages(library(BMA))
  fit <- timed(function() search(data))
  stopifnot(ncol(fit$which) == ncol(X))
  t(cbind(fit$bic, fit$which))
}

bic_glm <- function(X, y, family, factors) {
  averaged_models(X, factors, function(data) bic.glm(data, y, glm.family = family))
}

bic_surv <- function(X, y, factors) {
  event <- X[, ncol(X)]
  averaged_models(X[, -ncol(X)], factors, function(data) bic.surv(data, y, event))
}

# Each model of the window, as a column of 0s and 1s.
branch_glm <- function(X, y, family, link, type) {
  suppressMessages(library(BranchGLM))
  data <- data.frame(y, X)
  fit <- timed(function() VariableSelection(
    y ~ ., data, family, link, type = paste(type, "branch and bound"), metric = "BIC",
    cutoff = 2 * log(20), showprogress = FALSE
  ), repeat_for = 0)
  fit$bestmodels[-1, ]
}

# Three quantiles for each of so many rows, which repeat those of X.
predict_bicreg <- function(X, y, rows) {
  # predict.bicreg looks up the fitting function by its name, which has to be a plain, global one.
  fit_bicreg <<- BMA::bicreg
  fit <- fit_bicreg(X, y)
  new <- data.frame(X)[rep_len(seq_len(nrow(X)), rows), ]
  t(timed(function() predict(fit, new))$quantiles)
}

# The rest return inclusion probabilities under a g-prior and a uniform prior on models.

# Pivoting only guards against dependent columns, and costs time.
bas <- function(data, g, pivot = FALSE, ...) {
  BAS::bas.lm(y ~ ., data, prior = "g-prior", alpha = g, modelprior = BAS::uniform(),
              pivot = pivot, ...)
}

bas_enumerate <- function(X, y, g, ...) {
  loadNamespace("BAS")
  data <- data.frame(y, X)
  timed(function() bas(data, g, n.models = 2^ncol(X), ...))$probne0[-1]
}

# One run per seed; the recorded cost is that of all of them.
over_seeds <- function(seeds, chain) {
  timed(function() sapply(seq_len(seeds), function(seed) {
    set.seed(seed)
    chain()
  }), repeat_for = 0)
}

bas_sample <- function(X, y, g, seeds, steps, method, burn_in) {
  loadNamespace("BAS")
  data <- data.frame(y, X)
  over_seeds(seeds, function() {
    # The chain ends early once it has seen n.models different models, so leave room.
    bas(data, g, method = method, MCMC.iterations = steps, burnin.iterations = burn_in,
        n.models = (steps + burn_in) %/% 2)$probne0[-1]
  })
}

bms_sample <- function(X, y, g, seeds, steps, mcmc) {
  suppressMessages(library(BMS))
  over_seeds(seeds, function() {
    fit <- bms(cbind(y, X), burn = 1000, iter = steps, nmodel = 0, mcmc = mcmc, g = g,
               mprior = "uniform", user.int = FALSE, g.stats = FALSE)
    coef(fit, order.by.pip = FALSE)[, "PIP"]
  })
}

# Logistic regression, under a beta-binomial prior on models and a g-prior with g = n.

mombf_ala <- function(X, y, seeds, steps) {
  suppressMessages(library(mombf))
  design <- cbind(intercept = 1, X)
  over_seeds(seeds, function() {
    capture.output(fit <- modelSelection(
      y = y, x = design, family = "binomial", method = "ALA", enumerate = FALSE, niter = steps,
      burnin = 50, includevars = seq_len(ncol(design)) == 1, verbose = FALSE,
      priorCoef = zellnerprior(tau = length(y)), priorDelta = modelbbprior(1, 1)
    ))
    fit$margpp[-1]
  })
}

bas_glm <- function(X, y, seeds, steps) {
  loadNamespace("BAS")
  data <- data.frame(y, X)
  over_seeds(seeds, function() {
    BAS::bas.glm(y ~ ., binomial(), data, betaprior = BAS::g.prior(as.numeric(length(y))),
                 modelprior = BAS::beta.binomial(1, 1), method = "MCMC", MCMC.iterations = steps,
                 burnin.iterations = steps %/% 10, n.models = steps, laplace = TRUE)$probne0[-1]
  })
}

varbvs_logistic <- function(X, y) {
  loadNamespace("varbvs")
  timed(function() varbvs::varbvs(X, NULL, y, "binomial", verbose = FALSE), repeat_for = 0)$pip
}

genotypes <- function(X, y) {
  utils::data("N3finemapping", package = "susieR", envir = environment())
  timed(function() N3finemapping$X, repeat_for = 0)
}

first_trait <- function(X, y) {
  utils::data("N3finemapping", package = "susieR", envir = environment())
  timed(function() N3finemapping$Y[, 1], repeat_for = 0)
}

# Inclusion, and then each credible set as a mask of the columns.
susie_answer <- function(fit) c(fit$pip, unlist(lapply(fit$sets$cs, tabulate, length(fit$pip))))

susie <- function(X, y) {
  loadNamespace("susieR")
  susie_answer(timed(function() suppressMessages(susieR::susie(X, y, L = 10)), repeat_for = 1))
}

susie_rss <- function(X, y) {
  own <- susieR::univariate_regression(X, y)
  correlation <- cor(X)
  susie_answer(timed(function() suppressMessages(susieR::susie_rss(
    own$betahat / own$sebetahat, correlation, n = nrow(X), L = 10, estimate_residual_variance = TRUE
  )), repeat_for = 1))
}

arguments <- commandArgs(TRUE)
input <- readBin(arguments[1], "double", file.size(arguments[1]) / 8)
n <- input[1]
y <- input[2 + seq_len(n)]
X <- matrix(input[-seq_len(2 + n)], n, dimnames = list(NULL, paste0("x", seq_len(input[2]))))
pairs <- arguments[-(1:2)]
chosen <- lapply(sub(".*=", "", pairs), type.convert, as.is = TRUE)
names(chosen) <- sub("=.*", "", pairs)
values <- do.call(arguments[2], c(list(X, y), chosen))
writeBin(c(cost, as.numeric(values)), arguments[1])
