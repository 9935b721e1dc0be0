"""Results that leave the process, or go back into the user's table."""

import copy
import pickle
from importlib import metadata

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bayesleaps as bl

RNG = np.random.default_rng(5)
DATA = pd.DataFrame(
    {"y": RNG.poisson(3, 60), "x": RNG.normal(size=60), "f": [*"abc"] * 20, "g": [*"uv"] * 30}
)


def distributions():
    linear = bl.average("y ~ x * f", DATA)
    counts = bl.occam_window("y ~ f + offset(x / 9)", DATA, family="poisson").predict(DATA[:4])
    return [
        linear.predict(DATA[:3], weights=[1, 2, 3]),
        linear.predict(DATA[:0]),
        linear.effects(["x"], given_inclusion=True, intercept=True),
        counts,
        counts.linear,
        bl.Predictive.from_components([1, 2], 1, [[0, 3]], 1),
    ]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_distributions_pickle_and_copy(clone):
    for original in distributions():
        unused = clone(original)
        expected = original.to_frame()
        for restored in unused, clone(original):
            assert type(restored) is type(original)
            pd.testing.assert_frame_equal(restored.to_frame(), expected, check_exact=True)
            assert_array_equal(restored.sample(3, seed=1), original.sample(3, seed=1))
            assert not restored.mean.flags.writeable


def test_a_prediction_does_not_follow_rows_that_changed():
    X, y = bl.datasets.uscrime()
    rows = X.to_numpy(copy=True)
    post = bl.occam_window(rows, y)
    predictive = post.predict(rows)
    rows += 1
    assert_allclose(predictive.mean, post.predict(X.to_numpy()).mean)
    with pytest.raises(ValueError, match="have changed"):
        pickle.dumps(predictive)


def test_predictions_keep_the_index_of_their_table():
    post = bl.occam_window("y ~ x + f", DATA)
    new = DATA.iloc[[9, 2, 30]]
    assert_array_equal(new.join(post.predict(new).to_frame())["mean"], post.predict(new).mean)
    assert post.predict(new.iloc[0]).to_frame().index.tolist() == [0]


def test_sensitivity_takes_what_the_searches_take():
    evidences = [bl.GaussianPrior(1), bl.BIC()]
    found = bl.sensitivity("y ~ f * g", DATA, evidence=evidences, model_prior=bl.BetaBinomial())
    assert_allclose(
        found.inclusion, [bl.average("y ~ f * g", DATA, evidence=e).inclusion for e in evidences]
    )
    options = {"family": "poisson", "offset": "x"}
    assert_array_equal(
        bl.sensitivity(bl.reduce("y ~ .", DATA, **options)).inclusion,
        bl.sensitivity("y ~ .", DATA, **options).inclusion,
    )


def test_version_is_that_of_the_distribution(monkeypatch):
    monkeypatch.setattr(metadata, "version", {"bayesleaps": "1.2"}.get)
    assert bl.__version__ == "1.2"
