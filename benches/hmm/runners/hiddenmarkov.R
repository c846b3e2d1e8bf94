# R's HiddenMarkov, whose forward and backward passes are in Fortran. It takes one sequence of
# single values.
library(HiddenMarkov)

least_seconds <- function(call) {
  least <- Inf
  end <- Sys.time() + 0.1
  repeat {
    start <- Sys.time()
    result <- call()
    now <- Sys.time()
    least <- min(least, as.numeric(now - start, units = "secs"))
    if (now > end) return(list(seconds = least, result = result))
  }
}

for (folder in commandArgs(trailingOnly = TRUE)) {
  read <- function(name) {
    path <- file.path(folder, paste0(name, ".f64"))
    readBin(path, "double", file.size(path) / 8, endian = "little")
  }
  about <- read.table(file.path(folder, "about.txt"), row.names = 1)
  if (about["features", ] != "1" || length(read("lengths")) > 1) next
  n <- as.integer(about["states", ])
  x <- read("values")
  start <- read("start")
  transition <- matrix(read("transition"), n, byrow = TRUE)
  family <- about["family", ]
  if (family == "categorical") {
    probs <- matrix(read("probs"), ncol = n)
    densities <- function() probs[x + 1, ]
  } else if (family == "gaussian") {
    means <- read("means")
    deviations <- sqrt(read("covariances"))
    densities <- function() sapply(1:n, function(i) dnorm(x, means[i], deviations[i]))
  } else if (family == "poisson") {
    rates <- read("rates")
    densities <- function() sapply(rates, function(rate) dpois(x, rate))
  } else next

  timed <- least_seconds(function() forwardback.dthmm(transition, start, densities(), fwd.only = TRUE))
  cat(basename(folder), "likelihood", timed$seconds, sprintf("%.17g\n", timed$result$LL))
  timed <- least_seconds(function() with(forwardback.dthmm(transition, start, densities()), exp(logalpha + logbeta - LL)))
  cat(basename(folder), "posterior", timed$seconds, sprintf("%.17g\n", sum(timed$result[, 1])))
}
