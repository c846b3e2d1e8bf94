"""hmmlearn, in its faster scaling mode wherever that works."""

import copy
import logging

from hmmlearn import hmm

from .common import main

logging.disable(logging.WARNING)


def estimator(w):
    match w.family:
        case "categorical":
            model = hmm.CategoricalHMM(w.n, n_features=w.probs.shape[1])
            model.emissionprob_ = w.probs
        case "multinomial":
            model = hmm.MultinomialHMM(w.n, w.trials)
            model.emissionprob_ = w.probs
        case "poisson":
            model = hmm.PoissonHMM(w.n)
            model.lambdas_ = w.rates
        case "gaussian":
            model = hmm.GaussianHMM(w.n, w.covariance)
            model.n_features, model.means_ = w.d, w.means
            model.covars_ = {"tied": w.covariances[0], "spherical": w.covariances[:, 0]}.get(
                w.covariance, w.covariances
            )
        case "gaussian-mixture":
            model = hmm.GMMHMM(w.n, w.weights.shape[1])
            model.weights_, model.means_, model.covars_ = w.weights, w.means, w.covariances
        case _:
            return None
    model.startprob_, model.transmat_ = w.start, w.transition
    return model.set_params(implementation="scaling", init_params="", n_iter=1)


def operations(w):
    model, x, lengths = estimator(w), w.values, w.lengths if len(w.lengths) > 1 else None
    if model is None:
        return {}

    def iterate():
        # Not `fit`, which for a mixture runs k-means even when nothing is to be initialised.
        new = copy.copy(model)
        new._do_mstep(new._do_estep(x, lengths)[0])
        return new

    model._check_and_set_n_features(x)
    if w.family == "gaussian-mixture":
        model._init_covar_priors()
        model._fix_priors_shape()
    return {
        "likelihood": (lambda: model.score(x, lengths), float),
        "viterbi": (lambda: model.decode(x, lengths), lambda found: found[0]),
        "posterior": (lambda: model.predict_proba(x, lengths), lambda rows: rows[:, 0].sum()),
        "em": (iterate, lambda new: new.transmat_[0, 0]),
        "sample": (
            lambda: [model.sample(steps) for steps in w.lengths],
            lambda drawn: sum(len(part[1]) for part in drawn),
        ),
    }


main(operations)
