from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bayesleaps as bl
from bayesleaps import _core


@pytest.fixture(scope="module")
def crime():
    return bl.datasets.uscrime()


@pytest.mark.parametrize("search", ["average", "occam_window"])
def test_equals_separate_fits_and_reduces_once(crime, search):
    evidences, priors = [bl.BIC(), bl.GPrior("n")], [bl.Uniform(), bl.Bernoulli(0.2)]
    options = {"always": ["So"], "max_size": 6, "weights": np.arange(47) % 4}
    with mock.patch.object(_core, "Problem", wraps=_core.Problem) as reduction:
        result = bl.sensitivity(
            *crime, evidence=evidences, model_prior=priors, search=search, **options
        )
    assert reduction.call_count == 1
    frame = result.to_frame()
    for prior in priors:
        for evidence in evidences:
            alone = getattr(bl, search)(*crime, evidence=evidence, model_prior=prior, **options)
            assert_allclose(frame[repr(prior), repr(evidence)], alone.inclusion)
    assert_allclose(result.spread, frame.max(axis=1) - frame.min(axis=1))
    assert result.exact


def test_defaults_formulas_and_reduced_data(crime):
    X, y = crime
    result = bl.sensitivity("y ~ .", X.assign(y=y))
    assert result.inclusion.shape == (10, 15)
    assert result.model_priors == (bl.BetaBinomial(), bl.Uniform())
    assert_allclose(bl.sensitivity(bl.reduce(X, y)).inclusion, result.inclusion, atol=1e-6)
    text = str(result.summary(rows=3))
    assert "Not shown: 12 more" in text
    assert max(map(len, text.splitlines())) <= 80


def test_defaults_have_the_priors_of_the_growth_literature():
    result = bl.sensitivity(*bl.datasets.fls(), tol=0.05)
    assert ("Uniform()", repr(bl.GPrior("bric"))) in result.labels
    assert str(result.summary()).count("Spread") == 1


def test_defaults_do_not_fit_noise_in_wide_data():
    noise = np.random.default_rng(0).normal(size=(40, 51))
    result = bl.sensitivity(noise[:, 1:], noise[:, 0], evidence=bl.ZellnerSiow(), tol=0.05)
    assert result.model_priors[1] == bl.Bernoulli(0.1)
    assert result.inclusion.sum(axis=1).max() < 6


@pytest.mark.parametrize(
    "options", [{"evidence": []}, {"evidence": "bic"}, {"model_prior": bl.Uniform}, {"search": "a"}]
)
def test_bad_input(crime, options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        bl.sensitivity(*crime, **options)
