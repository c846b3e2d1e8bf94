"""Slow and obviously right: sums over every path, and densities from SciPy."""

import itertools

import numpy as np
from scipy import stats
from scipy.special import logsumexp

import hmmrs
from hmmrs import HMM, Categorical, Gaussian

STICKY = [[0.9, 0.1], [0.1, 0.9]]
C = HMM([0.5, 0.5], STICKY, Categorical([[0.8, 0.2], [0.2, 0.8]]))
G = HMM([0.5, 0.5], STICKY, Gaussian([0, 10], [1, 1]))


class Enumeration:
    """Every path of a tiny model, with its joint log-probability."""

    def __init__(self, model, log_densities):
        steps, self.n_states = log_densities.shape
        self.paths = np.array(list(itertools.product(range(self.n_states), repeat=steps)))
        with np.errstate(divide="ignore"):
            self.log_probs = (
                np.log(model.start)[self.paths[:, 0]]
                + np.log(model.transition)[self.paths[:, :-1], self.paths[:, 1:]].sum(axis=1)
                + log_densities[np.arange(steps), self.paths].sum(axis=1)
            )
        self.log_likelihood = logsumexp(self.log_probs)
        self.shares = np.exp(self.log_probs - self.log_likelihood)
        visits = np.eye(self.n_states)[self.paths]
        self.posterior = np.einsum("p,pti->ti", self.shares, visits)
        self.pairs = np.einsum("p,pti,ptj->tij", self.shares, visits[:, :-1], visits[:, 1:])


def _normal(x, mean, covariance):
    """The density of whatever is present in each row."""
    mean = np.atleast_1d(mean)
    covariance = covariance if np.ndim(covariance) == 2 else np.diag(np.atleast_1d(covariance))
    logs = np.zeros(len(x))
    for step, row in enumerate(x):
        seen = ~np.isnan(row)
        if seen.any():
            logs[step] = stats.multivariate_normal.logpdf(
                row[seen], mean[seen], covariance[np.ix_(seen, seen)]
            )
    return logs


def _multinomial(row, probs, trials):
    seen = ~np.isnan(row)
    if seen.all():
        return stats.multinomial.logpmf(row, row.sum(), probs)
    if not seen.any():
        return 0.0
    return stats.multinomial.logpmf(
        [*row[seen], trials - row[seen].sum()], trials, [*probs[seen], probs[~seen].sum()]
    )


def _autoregressive(x, e, state):
    size, logs = x.shape[1], np.zeros(len(x))
    for step in range(e.order, len(x)):
        if not np.isnan(x[step - e.order : step + 1]).any():
            lags = zip(e.coefficients[state].reshape(-1, size, size), x[:step][::-1], strict=False)
            mean = e.intercepts[state] + sum(matrix @ past for matrix, past in lags)
            logs[step] = _normal(x[step : step + 1], mean, e.covariances[state])[0]
    return logs


def _state_density(e, x, state):
    match e:
        case hmmrs.Categorical():
            return [0.0 if np.isnan(v) else np.log(e.probs[state, int(v)]) for v in x[:, 0]]
        case hmmrs.Gaussian():
            return _normal(x, e.means[state], e.covariances[state])
        case hmmrs.GaussianMixture():
            parts = [
                _normal(x, *part) for part in zip(e.means[state], e.covariances[state], strict=True)
            ]
            return logsumexp(parts, b=e.weights[state][:, None], axis=0)
        case hmmrs.Poisson():
            return np.nansum(stats.poisson.logpmf(x, e.rates[state]), axis=1)
        case hmmrs.Multinomial():
            return [_multinomial(row, e.probs[state], e.trials) for row in x]
        case hmmrs.StudentT():
            return np.nansum(
                stats.t.logpdf(x, e.dofs[state], e.means[state], e.scales[state]), axis=1
            )
        case hmmrs.Autoregressive():
            return _autoregressive(x, e, state)
        case hmmrs.Independent():
            columns = np.split(x, np.cumsum([part.n_features for part in e.emissions])[:-1], axis=1)
            return np.sum(
                [_state_density(*pair, state) for pair in zip(e.emissions, columns, strict=True)],
                axis=0,
            )
        case Exponential():
            return np.nansum(stats.expon.logpdf(x, scale=1 / e.rates[state]), axis=1)


def log_densities(emission, x):
    x = np.asarray(x, float).reshape(len(x), -1)
    return np.column_stack(
        [_state_density(emission, x, state) for state in range(emission.n_states)]
    )


class Exponential(hmmrs.Emission):
    """A user's own family."""

    def __init__(self, rates):
        self.rates = np.asarray(rates, float)
        self.n_states = self.n_parameters = len(rates)

    @classmethod
    def template(cls, x, n_states):
        return cls(np.ones(n_states))

    def log_density(self, x):
        return np.log(self.rates) - np.outer(x, self.rates)

    def sample(self, states, rng):
        return rng.exponential(1 / self.rates[states])

    def statistics(self, x, weights):
        return [weights.sum(axis=0), x @ weights]

    def maximize(self, statistics):
        return Exponential(statistics[0] / statistics[1])

    def state_means(self):
        return 1 / self.rates

    def reorder(self, order):
        return Exponential(self.rates[order])


def random_model(n_states, emission=None, seed=0):
    rng = np.random.default_rng(seed)
    emission = emission or Categorical(rng.dirichlet(np.ones(3), n_states))
    return HMM(
        rng.dirichlet(np.ones(n_states)), rng.dirichlet(np.ones(n_states), n_states), emission
    )


def read_csv(data, name):
    return np.genfromtxt(data / "sequences" / name, delimiter=",", names=True)
