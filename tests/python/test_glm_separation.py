import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import datasets

import bayesleaps as bl
from glm_oracle import FAMILIES, fit, simulate
from separation_oracle import awkward_problem, least_loss, moved

pytestmark = pytest.mark.filterwarnings("ignore::bayesleaps.SeparationWarning")


def scores(post):
    return dict(zip(post.models.terms, post.models.log_evidence, strict=True))


@pytest.mark.parametrize("seed", [*range(90), 997])
def test_no_origin_or_unit_changes_a_score_and_pruning_loses_nothing(seed):
    formula, data, options = awkward_problem(seed)
    expected = scores(bl.occam_window(formula, data, ratio=np.inf, **options))
    data = moved(data, seed)
    post = bl.occam_window(formula, data, ratio=np.inf, **options)
    assert scores(post) == pytest.approx(expected, abs=1e-5)
    assert np.isfinite([post.coef, post.coef_sd, post.median_model().coef]).all()
    assert np.isfinite(post.predict(data, offset=options.get("offset")).mean).all()
    inside = np.count_nonzero(post.models.prob > post.models.prob[0] / 20)
    assert bl.occam_window(formula, data, **options).models.terms == post.models.terms[:inside]


# The oracle's program for a Cox model has a row for each pair, so it takes the small tables alone.
@pytest.mark.parametrize(
    "seed", [s for s in range(120) if s % 3 < 2 or len(awkward_problem(s)[1]) < 30]
)
def test_the_limit_is_that_of_a_linear_program(seed):
    formula, data, options = awkward_problem(seed)
    post = bl.occam_window(formula, data, ratio=np.inf, evidence=bl.AIC(), **options)
    X, rows = post._stored.encoder.transform(data), len(data)
    known = data.y.to_numpy(), options.get("weights", np.ones(rows)), options.get("offset")
    known = *known[:2], np.zeros(rows) if known[2] is None else known[2]
    time = data.time.to_numpy() if "time" in data else None
    largest = post.models.size.argmax()
    X = X[:, post.models.which[largest][post.term_of_column]]
    null, own = (least_loss(post.family, x, *known, time) for x in (X[:, :0], X))
    expected = (null - own) / (post.dispersion or 1) - np.linalg.matrix_rank(X - X.mean(axis=0))
    assert_allclose(post.models.log_evidence[largest], expected, atol=1e-6)


@pytest.mark.parametrize("start", [0, 2000, 1e6])
def test_a_group_that_is_fitted_perfectly_gains_nothing_from_an_interaction(start):
    rng = np.random.default_rng(7)
    year, closed = rng.integers(21, size=200), 1 * (np.arange(200) < 4)
    y = rng.poisson(500 * np.exp(0.05 * year + 0.5 * rng.normal(size=200))) * (1 - closed)
    data = pd.DataFrame({"y": y, "closed": closed, "year": start + year})
    with pytest.warns(bl.SeparationWarning, match="of 'closed' grow"):
        post = bl.occam_window("y ~ closed * year", data, family="poisson", dispersion=1)
    gain = post.bayes_factor(["closed", "year", "closed:year"], ["closed", "year"], log=True)
    assert_allclose(gain, -np.log(200) / 2, atol=1e-7)


@pytest.mark.parametrize("family", FAMILIES)
def test_bounds_hold_beside_many_levels_with_no_events(family):
    X, y = simulate(family, 150, 12, 3)
    X[:, 6:] = np.random.default_rng(3).random((150, 6)) < 0.04
    (y[:, 1] if family == "cox" else y)[X[:, 7:].any(axis=1)] = 0
    everything = bl.occam_window(X, y, family=family, ratio=np.inf).models
    for ratio in 2, 20, 500:
        inside = np.count_nonzero(everything.prob > everything.prob[0] / ratio)
        post = bl.occam_window(X, y, family=family, ratio=ratio)
        assert post.search.models_scored < len(everything)
        assert post.models.terms == everything.terms[:inside]


def test_a_column_that_only_rows_far_out_can_feel_adds_nothing():
    """It does not separate them, since it would move one in as it moves the other out."""
    X, y = simulate("binomial", 100, 1, 0, signal=2)
    X = np.column_stack([np.r_[X[:, 0], 40, -40], np.r_[np.zeros(100), 1, 1]])
    with pytest.warns(bl.SeparationWarning, match="of 'x1' grow"):
        post = bl.occam_window(X, np.r_[y, 1, 0], family="binomial")
    gain = fit("binomial", X[:100, :1], y).loglik - fit("binomial", X[:, :0], np.r_[y, 1, 0]).loglik
    assert_allclose(post.models.log_evidence, gain - np.log(102) * np.array([0.5, 1]), atol=1e-8)
    assert post.coef_sd.max() < 100


def classes():
    X, digit = datasets.load_digits(return_X_y=True)
    for pair in (3, 8), (1, 9), (0, 7):
        yield X[np.isin(digit, pair)], digit[np.isin(digit, pair)] == pair[0]
    yield X, digit == 4
    X, kind = datasets.load_wine(return_X_y=True)
    yield X, kind == 0
    yield datasets.load_breast_cancer(return_X_y=True)


@pytest.mark.parametrize(("X", "y"), list(classes()))
@pytest.mark.parametrize("search", [bl.occam_window, bl.average])
@pytest.mark.filterwarnings("ignore::bayesleaps.NotProvenWarning")
def test_real_classes_fit_summarise_and_predict(search, X, y):
    post = search(X, y, family="binomial", evidence=bl.BIC(), time_limit=0.5)
    assert "binomial" in str(post.summary())
    assert np.mean((post.predict(X).mean > 0.5) == y) > 0.9


def test_an_error_after_the_search_names_the_columns():
    X, y = simulate("binomial", 50, 2, 0)
    post = bl.occam_window(pd.DataFrame(X, columns=["age", "dose"]), y, family="binomial", always=0)
    state = post.__getstate__() | {"core": dict(post._stored.core.fields())}
    state["core"]["glm.x"] = np.where(np.arange(len(state["core"]["glm.x"])) < 50, 1, np.nan)
    broken = bl.Posterior.__new__(bl.Posterior)
    broken.__setstate__(state)
    for call in broken.best_model, broken.median_model, broken.summary, lambda: broken.coef:
        with pytest.raises(ValueError, match="'age'"):
            call()
