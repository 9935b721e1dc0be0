"""The crime data against the figures of R's BMA, BAS and BMS."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bayesleaps as bl

IN_R = json.loads(Path(__file__).with_name("uscrime_in_r.json").read_text())
PRIORS = {
    "BIC, uniform": (bl.BIC(), bl.Uniform()),
    "g=n, uniform": (bl.GPrior("n"), bl.Uniform()),
    "g=n, Bernoulli(0.2)": (bl.GPrior("n"), bl.Bernoulli(0.2)),
    "hyper-g(3), beta-binomial(1,1)": (bl.HyperG(3), bl.BetaBinomial(1, 1)),
    "Zellner-Siow, beta-binomial(1,1)": (bl.ZellnerSiow(), bl.BetaBinomial(1, 1)),
    "local empirical Bayes, uniform": (bl.EmpiricalBayes(), bl.Uniform()),
}


def test_the_window_of_bicreg():
    X, y = bl.datasets.uscrime()
    post = bl.occam_window(X, y)
    predictive = post.predict(X[:10], method="bicreg")
    found = {
        "models": len(post.models),
        "strict_models": len(bl.occam_window(X, y, strict=True).models),
        "predict_mean": predictive.mean,
        "predict_sd": predictive.sd,
        "predict_quantiles_10_50_90": predictive.quantile([0.1, 0.5, 0.9]),
    }
    for name in "inclusion", "intercept", "intercept_sd", "coef", "coef_sd":
        found[name] = getattr(post, name)
    for name in "bic", "prob", "r2":
        found[name] = getattr(post.models, name)[:5]
    for name in IN_R["bicreg"].keys() - {"source"}:
        assert_allclose(found[name], IN_R["bicreg"][name], rtol=0, atol=0.005, err_msg=name)


@pytest.mark.parametrize("name", PRIORS)
@pytest.mark.parametrize(
    ("fit", "options"), [(bl.occam_window, {"ratio": np.inf}), (bl.average, {"tol": 0})]
)
def test_all_models(name, fit, options):
    evidence, prior = PRIORS[name]
    post = fit(*bl.datasets.uscrime(), evidence=evidence, model_prior=prior, **options)
    for figure, expected in IN_R["all_models"][name].items():
        is_largest = figure == "largest_log_bayes_factor"
        found = post.models.log_evidence.max() if is_largest else getattr(post, figure)
        assert_allclose(found, expected, rtol=0, atol=1e-6, err_msg=figure)
