"""Factors, groups and heredity, from the table to the posterior."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayesleaps as bl
from brute_force import EVIDENCES, Case, assert_same_window, brute_force, model_priors

METHODS = [
    (bl.occam_window, {}),
    (bl.average, {"method": "enumerate", "tol": 0}),
    (bl.average, {"method": "sample"}),
]
FORMULAS = [
    "a + b + u + v + w + a:u + a:b + u:v",
    "a + u + v + w + a:u + a:v + u:v + a:u:v",
    "a + b + u + v + w + b:u + b:v + b:w + u:w",
]


def table(rng, n=90):
    frame = pd.DataFrame(rng.standard_normal((n, 3)), columns=["u", "v", "w"])
    cell = rng.permutation(n) % 12
    frame["a"], frame["b"] = np.array(list("pqr"))[cell % 3], np.array(list("klmn"))[cell % 4]
    u, v, a = frame["u"], frame["v"], frame["a"] == "q"
    effects = np.column_stack([u, v, a, a * u, u * v, frame["b"] == "m", a * u * v])
    return frame.assign(y=effects @ rng.choice([0, 0.4, 1], 7) + rng.standard_normal(n))


def columns_of(frame, term):
    block = np.ones((len(frame), 1))
    for name in term.split(":"):
        own = pd.get_dummies(frame[[name]], drop_first=True).to_numpy(float)
        block = (block[:, :, None] * own[:, None, :]).reshape(len(frame), -1)
    return block


def by_hand(frame, terms):
    blocks = [columns_of(frame, term) for term in terms]
    ends = np.cumsum([block.shape[1] for block in blocks])
    groups = dict(zip(terms, np.split(np.arange(ends[-1]), ends[:-1]), strict=True))
    return Case(np.hstack(blocks), frame["y"].to_numpy(), groups=groups)


def hereditary(terms):
    parts = [set(term.split(":")) for term in terms]
    needs = [{i for i, other in enumerate(parts) if other < own} for own in parts]
    return lambda chosen: all(needs[t] <= chosen for t in chosen)


def assert_matches_by_hand(seed, evidences):
    rng = np.random.default_rng(seed)
    frame, formula = table(rng), FORMULAS[seed % 3]
    terms = formula.split(" + ")
    priors = model_priors(len(terms), rng)
    case = replace(
        by_hand(frame, terms),
        evidence=evidences[rng.integers(len(evidences))],
        model_prior=priors[rng.choice([0, 1, 2, 4, 5, 6])],
        max_size=rng.choice([None, 5, 9]),
    )
    truth = brute_force(case, hereditary(terms))
    for fit, own in METHODS:
        posterior = fit(f"y ~ {formula}", frame, **own, **case.options() | {"groups": None})
        assert posterior.terms == tuple(terms)
        np.testing.assert_allclose(posterior.prior_inclusion, truth.prior_inclusion, atol=1e-12)
        if fit is bl.occam_window:
            assert_same_window(posterior, case, truth, 20, 1e-7)
            continue
        slack = 2e-3 if own["method"] == "sample" else 1e-5
        miss = np.abs(posterior.inclusion - truth.inclusion)
        assert np.all(miss <= 5 * posterior.inclusion_error + slack)
        fitted = np.column_stack([np.ones(len(frame)), case.X]) @ truth.moments()[0]
        np.testing.assert_allclose(posterior.predict(frame).mean, fitted, atol=100 * slack)


@pytest.mark.parametrize("seed", range(30))
def test_heredity_matches_brute_force(seed):
    assert_matches_by_hand(seed, EVIDENCES[:-2])


@pytest.mark.parametrize("evidence", [bl.BIC(), bl.ZellnerSiow(), *EVIDENCES[-2:]], ids=repr)
@pytest.mark.parametrize("heredity", [True, False])
@pytest.mark.parametrize("empty_cell", [False, True])
def test_the_order_of_levels_does_not_matter(evidence, heredity, empty_cell):
    frame = table(np.random.default_rng(5))
    if empty_cell:
        frame = frame[(frame["a"] != "p") | (frame["b"] != "k")]
    other = frame.astype(
        {"a": pd.CategoricalDtype(list("rzpq")), "b": pd.CategoricalDtype(list("mnlk"))}
    )
    for fit, own in METHODS:
        options = own | {"evidence": evidence, "heredity": heredity, "time_limit": None}
        first, second = (fit("y ~ a * b + a * u + v", data, **options) for data in (frame, other))
        tolerance = 0.03 if own.get("method") == "sample" else 1e-8
        np.testing.assert_allclose(first.inclusion, second.inclusion, atol=tolerance)
        some = frame[frame["a"] == "q"]
        for name in "mean", "sd":
            values = (getattr(posterior.predict(some), name) for posterior in (first, second))
            np.testing.assert_allclose(*values, atol=3 * tolerance, equal_nan=False)
    with pytest.raises(ValueError, match="'s'"):
        first.predict(frame.assign(a="s"))


@pytest.mark.parametrize(
    ("formula", "always"),
    [("a * u + b", ["a", "u"]), ("a + b + u - 1", ["a"]), ("a + b + a:b - 1", [])],
)
def test_nor_does_it_under_a_gaussian_prior_beside_forced_terms_or_no_intercept(formula, always):
    frame = table(np.random.default_rng(5))
    other = frame.assign(a=frame["a"].replace("p", "z"), b=frame["b"].replace("k", "z"))
    options = {"evidence": bl.GaussianPrior(0.3), "ratio": np.inf}
    first, second = (
        bl.occam_window(f"y ~ {formula}", data, always=always, **options) for data in (frame, other)
    )
    np.testing.assert_allclose(first.models.log_evidence, second.models.log_evidence, atol=1e-9)


def test_data_reduced_against_a_reference_level_refuses_a_gaussian_prior():
    frame = table(np.random.default_rng(5))
    assert bl.occam_window(bl.reduce("y ~ a + u", frame), evidence=bl.GaussianPrior(1)).exact
    with pytest.raises(ValueError, match=r"'a:u' against a reference level"):
        bl.occam_window(bl.reduce("y ~ a * u", frame), evidence=bl.GaussianPrior(1))


def test_a_thousand_fixed_effects():
    rng = np.random.default_rng(0)
    unit = np.repeat(np.arange(1000), 3)
    X = rng.standard_normal((3000, 5)) + rng.standard_normal((1000, 1))[unit]
    y = X @ [1, 0.06, 0.04, 0, 0] + rng.standard_normal(1000)[unit] + rng.standard_normal(3000)
    frame = pd.DataFrame(X).assign(unit=pd.Categorical(unit))
    data = bl.reduce(frame, y, always=["unit"])
    # Two orthonormal contrasts within each unit are all that the fixed effects leave.
    contrasts = np.array([[1, -1, 0], [1, 1, -2]]) / np.sqrt([[2], [6]])
    within = (contrasts @ np.column_stack([X, y]).reshape(1000, 3, 6)).reshape(2000, 6)
    case = Case(within[:, :5], within[:, 5], bl.GPrior(3000), fit_intercept=False)
    truth = brute_force(case)
    for fit, own in METHODS:
        own = own or {"ratio": np.inf}
        posterior = fit(data, evidence=case.evidence, model_prior=bl.Uniform(), **own)
        tolerance = 0.02 if own.get("method") == "sample" else 1e-6
        np.testing.assert_allclose(posterior.inclusion, [*truth.inclusion, 1], atol=tolerance)
        for found, wanted in zip((posterior.coef, posterior.coef_sd), truth.moments(), strict=True):
            np.testing.assert_allclose(found[:5], wanted[1:], atol=tolerance)
