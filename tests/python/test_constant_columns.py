import numpy as np
import pytest
from numpy.testing import assert_allclose

import bayesleaps as bl
from glm_oracle import simulate

PRIORS = [
    bl.BetaBinomial(),
    bl.BetaBinomial(2, 3),
    bl.BetaBinomial(expected_size=2),
    bl.Bernoulli(0.2),
    bl.SizePrior([1, 2, 3, 1]),
    bl.Uniform(),
]


@pytest.mark.parametrize("prior", PRIORS, ids=repr)
@pytest.mark.parametrize(
    ("family", "evidence"),
    [("gaussian", bl.GPrior("ric")), ("gaussian", None), ("binomial", bl.BIC())],
)
@pytest.mark.parametrize("search", [bl.occam_window, bl.average])
@pytest.mark.filterwarnings("ignore::bayesleaps.SeparationWarning")
def test_a_constant_column_changes_nothing_else(search, family, evidence, prior):
    X, y = simulate("binomial", 30, 5, 0)
    options = {"family": family, "evidence": evidence, "model_prior": prior, "max_size": 4}
    plain = search(X, y, **options)
    post = search(np.c_[np.zeros(30), X, np.ones((30, 20))], y, **options)
    for name in "inclusion", "prior_inclusion", "coef":
        expected = np.r_[0, getattr(plain, name), np.zeros(20)]
        assert_allclose(getattr(post, name), expected, atol=1e-6)
    assert_allclose(post.prior_size_prob, plain.prior_size_prob, atol=1e-12)
