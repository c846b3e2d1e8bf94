"""hmmrs, from Python."""

import workloads

import hmmrs

from .common import main


def operations(w):
    emission = {
        "categorical": lambda: hmmrs.Categorical(w.probs),
        "gaussian": lambda: hmmrs.Gaussian(w.means, w.covariances, covariance=w.covariance),
        "gaussian-mixture": lambda: hmmrs.GaussianMixture(w.weights, w.means, w.covariances),
        "poisson": lambda: hmmrs.Poisson(w.rates),
        "multinomial": lambda: hmmrs.Multinomial(w.probs, w.trials),
        "student-t": lambda: hmmrs.StudentT(w.means[:, 0], w.scales, w.dofs),
        "autoregressive": lambda: hmmrs.Autoregressive(w.intercepts, w.coefficients, w.covariances),
    }[w.family]()
    model = hmmrs.HMM(w.start, w.transition, emission)
    if len(w.lengths) == 1:
        return workloads.operations(model, w.values, len(w.values))
    return workloads.operations(model, hmmrs.Batch(w.values, w.lengths), w.lengths)


main(operations)
