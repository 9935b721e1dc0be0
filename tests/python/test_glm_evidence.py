"""Every evidence in every family, against an independent fitter."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax

import bayesleaps as bl
from glm_evidence_oracle import Oracle
from glm_oracle import FAMILIES, model_sets, respond, simulate

PROPER = [bl.GPrior("n"), bl.GaussianPrior(0.7)]
EVIDENCES = [
    *PROPER,
    bl.GPrior(3.0),
    bl.GPrior("bric"),
    bl.AICc(),
    bl.ZellnerSiow(),
    bl.HyperG(),
    bl.HyperGN(4),
    bl.Robust(),
    bl.EmpiricalBayes(),
]


@pytest.mark.parametrize("evidence", EVIDENCES, ids=repr)
@pytest.mark.parametrize("family", FAMILIES)
def test_each_search_equals_brute_force(family, evidence):
    X, y = simulate(family, 70, 6, seed=3, tied=False)
    X[:, 2] = 5 + 3 * X[:, 2]
    offset = np.random.default_rng(0).normal(0, 0.3, 70)
    oracle = Oracle(family, X, y, [[1], [2, 3], [4], [5]], always=[0], offset=offset)
    models = oracle.all_models(evidence)
    logs = np.array([model.log_evidence for model in models.values()])
    weights = softmax(logs)
    inclusion = [sum(w for w, m in zip(weights, models, strict=True) if t in m) for t in range(4)]
    options = {"family": family, "evidence": evidence, "model_prior": bl.Uniform(), "always": [0]}
    options |= {"groups": {"pair": [2, 3]}, "offset": offset}

    window = bl.occam_window(X, y, ratio=12, **options)
    whole = bl.average(X, y, **options)
    sample = bl.average(X, y, method="sample", tol=0.003, **options)
    assert window.exact
    assert len(window.models) == np.sum(logs > logs.max() - np.log(12))
    assert_allclose(whole.inclusion[1:], inclusion, atol=1e-6)
    assert_allclose(sample.inclusion[1:], inclusion, atol=0.012)
    for post, error in [(window, 1e-7), (whole, 1e-7), (sample, 1e-7)]:
        chosen = [tuple(t - 1 for t in terms[1:]) for terms in model_sets(post)]
        assert_allclose(
            post.models.log_evidence, [models[m].log_evidence for m in chosen], atol=error
        )

    start = family != "cox"
    for place in range(3):
        own = models[tuple(t - 1 for t in model_sets(whole)[place][1:])]
        single = whole.model(place)
        assert_allclose(single.models.log_evidence, own.log_evidence, atol=1e-7)
        assert_allclose(whole.models.coef[place, own.columns], own.mean[start:], atol=1e-7)
        assert_allclose(single.covariance(own.columns, intercept=start), own.cov, atol=1e-7)
        assert_allclose(single.intercept, own.mean[0] if start else single.intercept, atol=1e-7)


@pytest.mark.parametrize("evidence", PROPER, ids=repr)
@pytest.mark.parametrize("family", FAMILIES)
def test_laplace_is_near_the_integral(family, evidence):
    X, y = simulate(family, 100, 2, seed=5, tied=False)
    oracle = Oracle(family, X, y)
    nodes, masses = np.polynomial.hermite_e.hermegauss(7)

    def log_integral(chosen):
        own, likelihood = oracle.model(evidence, chosen), oracle.likelihood(list(chosen))
        size, k = likelihood.size, len(chosen)
        if not size:
            return likelihood.value(own.mean)
        places = np.indices([len(nodes)] * size).reshape(size, -1).T
        root = np.linalg.cholesky(own.cov)
        points = own.mean + nodes[places] @ root.T
        logs = np.array([likelihood.value(b) for b in points])
        if k:
            precision, slopes = oracle.precision(evidence, chosen, likelihood), points[:, -k:]
            logs += np.linalg.slogdet(precision / 2 / np.pi)[1] / 2
            logs -= np.sum(slopes @ precision * slopes, 1) / 2
        logs += np.sum(np.log(masses[places]) + nodes[places] ** 2 / 2, 1)
        return logsumexp(logs) + np.log(root.diagonal()).sum()

    post = bl.occam_window(X, y, family=family, evidence=evidence, ratio=np.inf)
    exact = [log_integral(chosen) - log_integral(()) for chosen in model_sets(post)]
    assert_allclose(post.models.log_evidence, exact, atol=0.03)


@pytest.mark.parametrize("seed", range(24))
def test_a_ceiling_loses_no_model(seed):
    """A window of infinite ratio prunes nothing."""
    rng = np.random.default_rng(seed)
    family, n = FAMILIES[seed % 3], rng.choice([25, 60, 300, 1500])
    X = rng.standard_t(rng.choice([3, 30]), (n, 9)) + rng.choice([0, 1]) * rng.normal(size=(n, 1))
    X[:, 8] = X[:, 0] + X[:, 1] if seed % 4 == 0 else X[:, 8] > 1
    y = respond(family, np.clip(X[:, :3] @ rng.normal(0, 0.7, 3), -4, 4), rng)
    options = {"family": family, "groups": {"g": [3, 4, 5]} if seed % 5 < 2 else None}
    options["always"] = [6] if seed % 7 < 2 else ()
    for evidence in [*PROPER, bl.GPrior(2.0), bl.Robust(), bl.HyperG(), bl.EmpiricalBayes()]:
        with warnings.catch_warnings(action="ignore", category=bl.SeparationWarning):
            every, window = (
                bl.occam_window(X, y, evidence=evidence, ratio=ratio, max_size=9, **options)
                for ratio in (np.inf, 7)
            )
        inside = np.sum(every.models.log_evidence > every.models.log_evidence[0] - np.log(7))
        assert window.exact
        assert window.models.terms == every.models.terms[:inside], evidence


@pytest.mark.parametrize("method", ["auto", "sample"])
@pytest.mark.parametrize("family", FAMILIES)
def test_no_origin_changes_a_default_inclusion(family, method):
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"a": rng.integers(2, size=300), "b": rng.integers(-8, 9, 300)})
    y = respond(family, 0.06 * data.b.to_numpy() * (2 * data.a.to_numpy() - 1), rng)
    data[["y", "e"]] = y if family == "cox" else np.column_stack([y, y])
    formula = ("Surv(y, e)" if family == "cox" else "y") + " ~ a * b"
    centred, shifted = (
        bl.average(formula, table, family=family, method=method).inclusion
        for table in (data, data.assign(a=data.a + 100, b=data.b + 2000))
    )
    assert centred.min() > 0.02
    assert_allclose(shifted, centred, atol=1e-6 if method == "auto" else 0.02)


def test_aicc_of_a_linear_model_counts_the_noise():
    X, y = bl.datasets.uscrime()
    X, y = X.iloc[:9, 2:8], y[:9]
    plain, small = (
        bl.occam_window(X, y, evidence=evidence, ratio=np.inf, max_size=6)
        for evidence in (bl.AIC(), bl.AICc())
    )
    assert len(small.models) == 63
    count = small.models.size + 2
    aic = plain.models.log_evidence[[plain.models.index(terms) for terms in small.models.terms]]
    assert_allclose(
        small.models.log_evidence, aic - count * (count + 1) / (8 - count) + 1, atol=1e-9
    )


@pytest.mark.parametrize("evidence", PROPER, ids=repr)
def test_a_prior_needs_no_maximum(evidence):
    X, _ = simulate("binomial", 40, 3, seed=0)
    y = (X[:, 0] > 0.1).astype(float)
    post = bl.average(X, y, family="binomial", evidence=evidence)
    oracle = Oracle("binomial", X, y)
    expected = [oracle.model(evidence, chosen).log_evidence for chosen in model_sets(post)]
    assert_allclose(post.models.log_evidence, expected, atol=1e-7)
    assert_allclose(post.models.r2[0], 1, atol=1e-6)


@pytest.mark.parametrize("method", ["auto", "sample"])
@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_rows_that_always_separates_count_for_nothing(family, method):
    X, y = simulate(family, 90, 4, seed=2)
    X[:, 3], y[:8] = np.arange(90) < 8, 0
    options = {"family": family, "model_prior": bl.Uniform(), "method": method}
    X[:8, :3] = X[8:, :3].mean(0) + X[8:, :3].std(0) * np.resize([1, -1], 8)[:, None]
    with pytest.warns(bl.SeparationWarning, match="x3"):
        post = bl.average(X, y, always=[3], evidence=bl.GaussianPrior(1.0), **options)
    rest = bl.average(X[8:, :3], y[8:], evidence=bl.GaussianPrior(1.0), **options)
    assert_allclose(post.inclusion[:3], rest.inclusion, atol=1e-6 if method == "auto" else 0.02)
    assert -8 < post.coef[3] < -1
    with pytest.warns(bl.SeparationWarning, match="x3"):
        usual = bl.average(X, y, always=[3], **options)
    assert_allclose(
        usual.inclusion[:3], bl.average(X[8:, :3], y[8:], **options).inclusion, atol=0.03
    )


def test_a_prior_standardises_by_every_row_of_a_cox_model():
    X, y = simulate("cox", 60, 3, seed=4, tied=False)
    y[np.argsort(y[:, 0])[:9], 1] = 0
    post = bl.average(X, y, family="cox", evidence=PROPER[1])
    oracle = Oracle("cox", X, y)
    expected = [oracle.model(PROPER[1], chosen).log_evidence for chosen in model_sets(post)]
    assert_allclose(post.models.log_evidence, expected, atol=1e-7)


@pytest.mark.parametrize("evidence", [bl.ZellnerSiow(), bl.AICc(), bl.EmpiricalBayes()], ids=repr)
def test_a_maximised_likelihood_is_refused_on_wide_data(evidence):
    X, y = simulate("binomial", 30, 50, seed=0)
    with pytest.raises(ValueError, match=r"fit pure noise.*GPrior"):
        bl.average(X, y, family="binomial", evidence=evidence)


@pytest.mark.parametrize(("p", "fits"), [(5, 10), (40, 6)])
def test_sensitivity_has_priors_for_any_width(p, fits):
    X, y = simulate("binomial", 40, p, seed=1)
    result = bl.sensitivity(X, y, family="binomial", tol=0.03)
    assert len(result.posteriors) == fits
    assert bl.GPrior("n") in result.evidences
