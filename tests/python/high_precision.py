"""Brute force in 120 digits, for data on which float64 brute force is itself wrong."""

import decimal
from dataclasses import dataclass

import numpy as np

import bayesleaps as bl
from brute_force import (
    Truth,
    assert_enumerated,
    assert_same_window,
    assert_sampled,
    log_model_prior,
    shrunk,
)

EPSILON = np.finfo(float).eps
DEPENDENCE = 64 * EPSILON
as_decimal = np.vectorize(decimal.Decimal, otypes=[object])


@dataclass
class PreciseTruth(Truth):
    # How far each log evidence moves when every column moves by one rounding error.
    rounding: np.ndarray
    # The same for its coefficients, in their standard errors.
    conditioning: np.ndarray


def swept(matrix, j):
    row = matrix[j] / matrix[j, j]
    out = matrix - np.outer(matrix[j], row)
    out[j] = out[:, j] = row
    out[j, j] = -1 / matrix[j, j]
    return out


class Sweeper:
    """Visits the subsets by sweeping the exact Gram matrix of the ones, X and y."""

    def __init__(self, case):
        self.case = case
        weights = np.ones(len(case.y)) if case.weights is None else case.weights
        data = as_decimal(np.column_stack([np.ones(len(weights)), case.X, case.y])[weights > 0])
        weights = as_decimal(weights[weights > 0])
        self.n = len(weights)
        self.base = gram = data.T @ (data * (weights / weights.sum() * self.n)[:, None])
        self.norms = np.sqrt(gram.diagonal()).astype(float)
        self.centred = self.norms
        self.forced = [0] * case.fit_intercept + [j + 1 for j in case.always]
        for j in self.forced:
            self.base = swept(self.base, j)
            if j == 0:
                self.centred = np.sqrt(abs(self.base.diagonal())).astype(float)
        self.terms = [[j + 1 for j in term] for term in case.terms()]
        self.p = case.X.shape[1] - len(case.always)
        self.room = self.n - len(self.forced) - 1
        self.room = self.room if case.max_size is None else min(self.room, case.max_size)

    def visit(self, matrix, labels, chosen):
        """`labels` are the columns that `matrix` still has, with y as -1."""
        held = self.forced + [j for t in chosen for j in self.terms[t]]
        yield chosen, *self.fit(matrix, held)
        for t in range(chosen[-1] + 1 if chosen else 0, len(self.terms)):
            spare = self.room + len(self.forced) - len(held) - len(self.terms[t])
            if spare < 0:
                continue
            later = [j for term in self.terms[t + 1 :] for j in term] if spare else []
            kept = [*held, *self.terms[t], *later, -1]
            places = [labels.index(j) for j in kept]
            child = matrix[np.ix_(places, places)]
            for place in range(len(held), len(held) + len(self.terms[t])):
                slopes = abs(child[:place, place]).astype(float) * (np.array(kept[:place]) > 0)
                involved = self.norms[kept[place]] + slopes @ self.norms[kept[:place]]
                if float(abs(child[place, place]).sqrt()) <= DEPENDENCE * involved:
                    break
                child = swept(child, place)
            else:
                yield from self.visit(child, kept, [*chosen, t])

    def fit(self, matrix, held):
        k0, k = len(self.forced), len(held) - len(self.forced)
        rss0 = float(self.base[-1, -1])
        r = max(float(matrix[-1, -1] / self.base[-1, -1]), 1e-40)
        log_evidence, keep, spread, scale, noise = shrunk(
            self.case.evidence, self.n, k, k0, self.p, r
        )
        least_squares = matrix[: k0 + k, -1].astype(float)
        inverse = -matrix.diagonal()[: k0 + k].astype(float)
        base = np.pad(self.base[self.forced, -1].astype(float), (0, k))
        base_inverse = np.pad(-self.base.diagonal()[self.forced].astype(float), (0, k))
        mean, variance = np.zeros((2, len(self.norms) - 1))
        mean[held] = keep * least_squares + (1 - keep) * base
        variance[held] = spread * (least_squares - base) ** 2 + rss0 * (
            scale * (inverse - base_inverse) + noise * base_inverse
        )
        moved = EPSILON * (self.centred[-1] + abs(least_squares) @ self.centred[held])
        # The residual that the evidence feels: a fixed g leaves some of y even in an exact fit.
        rounding = self.n * moved * np.sqrt(r * rss0) / (noise * rss0 * (self.n - k0 - k))
        conditioning = EPSILON * self.n * np.sqrt(inverse) @ self.centred[held]
        return log_evidence, mean, variance, rounding, conditioning


def in_high_precision(case):
    with decimal.localcontext(prec=120):
        sweeper = Sweeper(case)
        labels = [*sweeper.forced, *(j for term in sweeper.terms for j in term), -1]
        rows = list(sweeper.visit(sweeper.base[np.ix_(labels, labels)], labels, []))
    chosen, *columns = zip(*rows, strict=True)
    which = np.zeros((len(chosen), len(sweeper.terms)), bool)
    for row, terms in zip(which, chosen, strict=True):
        row[terms] = True
    log_evidence, *rest = map(np.array, columns)
    log_prior = log_model_prior(case.model_prior, which, sweeper.p, sweeper.n)
    return PreciseTruth(which, log_evidence, log_prior, *rest)


def assert_all_searches(case, ratio=20):
    truth = in_high_precision(case)
    near = truth.score > truth.score.max() - 25
    rounding = 10 * truth.rounding[near].max()
    posterior = bl.occam_window(case.X, case.y, ratio=ratio, **case.options())
    assert_same_window(posterior, case, truth, ratio, 1e-7 + rounding)
    assert_enumerated(case, truth, 1e-5 + rounding + truth.conditioning[near].max())
    assert_sampled(case, truth)
