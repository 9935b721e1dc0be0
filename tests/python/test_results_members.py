import copy
import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bayesleaps as bl
import results_oracle as oracle
from results_oracle import edited

STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def crime():
    return bl.occam_window(*bl.datasets.uscrime())


@pytest.fixture(scope="module")
def whole():
    x, y, _ = oracle.problem(0)
    return bl.occam_window(x, y, ratio=np.inf, always=[1], model_prior=bl.Bernoulli(0.3))


def words(post, **options):
    text = str(post.summary(**options))
    assert max(map(len, text.splitlines())) <= 80
    return " ".join(text.split())


def test_pairs_and_jointness(whole):
    held, prob = whole.models.which.astype(float), whole.models.prob
    both, alone = (held.T * prob) @ held, (held.T * prob) @ (1 - held)
    neither = ((1 - held).T * prob) @ (1 - held)
    assert_allclose(whole.pairwise_inclusion(), both)
    assert_allclose(whole.pairwise_inclusion(["x4", "x1"]), both[np.ix_([4, 1], [4, 1])])
    assert_allclose(whole.jointness([2, 3])[0, 1], both[2, 3] / (alone[2, 3] + alone[3, 2]))
    odds = both[2, 3] * neither[2, 3] / (alone[2, 3] * alone[3, 2])
    found = whole.jointness([2, 3], measure="doppelhofer_weeks")
    assert_allclose(found, [[np.nan, np.log(odds)], [np.log(odds), np.nan]])


def test_bayes_factors(whole):
    x, y, _ = oracle.problem(0)
    small, large = (
        oracle.within("bic", x, y, np.ones(30), np.isin(range(6), held))
        for held in ([0, 1], [0, 1, 3])
    )
    factor = (small.rss / large.rss) ** 15 / np.sqrt(30)
    assert_allclose(whole.bayes_factor(["x3", "x0"], "x0"), factor)
    assert_allclose(whole.posterior_odds([0, 1, 3], [0], log=True), np.log(factor * 3 / 7))
    assert_allclose(whole.posterior_odds(0, -1), whole.models.prob[0] / whole.models.prob[-1])
    held, prob = whole.models.which, whole.models.prob
    for term in 0, 2, 5:
        odds = prob[held[:, term]].sum() / prob[~held[:, term]].sum()
        assert_allclose(whole.inclusion_bayes_factor[term], odds * 7 / 3)
    assert np.isnan(whole.inclusion_bayes_factor[1])


def test_sizes(whole):
    assert_allclose(whole.size_prob, np.bincount(whole.models.size, whole.models.prob))
    assert_allclose(whole.prior_size_prob[[0, 5]], [0.7**5, 0.3**5])
    assert whole.models.which[:, 1].all()
    assert whole.models.terms[whole.models.index([3, 0])] == ("x0", "x3")


@pytest.mark.parametrize("evidence", [bl.BIC(), bl.HyperG(), bl.GaussianPrior(1)])
def test_a_model_taken_out_keeps_its_figures(evidence):
    x, y, w = oracle.problem(1)
    post = bl.occam_window(x, y, weights=w, always=[5], evidence=evidence, ratio=1e3)
    alone = post.model(2)
    assert_array_equal(alone.inclusion, post.models.which[2])
    for name in "log_evidence", "coef", "se", "intercept", "r2", "bic":
        assert_allclose(getattr(alone.models, name)[0], getattr(post.models, name)[2])
    assert "ranked 3" in words(alone)


def test_median_model_that_is_not_listed(crime):
    X, y = bl.datasets.uscrime()
    inclusion = np.isin(crime.terms, ["So", "LF"]) * 0.6
    median = edited(crime, {"inclusion": inclusion}).median_model()
    expected = np.linalg.lstsq(np.c_[np.ones(47), X[["So", "LF"]]], y)[0]
    assert_allclose([median.intercept, *median.coef[inclusion > 0]], expected)


def test_median_model_keeps_one_twin_and_the_size_cap():
    x, y, _ = oracle.problem(2)
    twins = bl.occam_window(np.c_[x[:, 0], x[:, 0]], y)
    with pytest.warns(UserWarning, match="leaves out 'x[01]'"):
        median = twins.median_model()
    assert_allclose(median.coef.sum(), np.polyfit(x[:, 0], y, 1)[0])
    assert "leaves out" in words(median)
    capped = bl.occam_window(x[:, :3], y, max_size=2, ratio=np.inf)
    with pytest.warns(UserWarning, match="leaves out 'x1'"):
        edited(capped, {"inclusion": np.array([0.7, 0.6, 0.7])}).median_model()


def test_median_model_keeps_heredity():
    x, y, _ = oracle.problem(2)
    post = bl.occam_window("y ~ a * b", {"y": y, "a": x[:, 0], "b": x[:, 1]}, ratio=np.inf)
    assert edited(post, {"inclusion": np.array([1, 0.6, 0.61])}).median_model().inclusion.all()
    with pytest.warns(UserWarning, match="leaves out 'a:b'"):
        median = edited(post, {"inclusion": np.array([1, 0.49, 0.51])}).median_model()
    assert_array_equal(median.inclusion, [1, 0, 0])


def test_nothing_can_be_changed(crime):
    X = bl.datasets.uscrime()[0].to_numpy(copy=True)
    predicted, expected = crime.predict(X), crime.predict(X).to_frame()
    X[:] = 0
    assert_array_equal(predicted.to_frame(), expected)
    for owner in crime, crime.models, predicted, crime.effects():
        for name in dir(owner):
            if not name.startswith("_") and isinstance(getattr(owner, name), np.ndarray):
                assert not getattr(owner, name).flags.writeable, name
        with pytest.raises(AttributeError, match="immutable"):
            owner.mean = 0


def test_first_use_from_several_threads():
    X, y = bl.datasets.uscrime()
    post, x = bl.occam_window(X, y, ratio=1e3), X.to_numpy()
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: post.predict(x).sd, range(4)))
    assert_array_equal(found, [bl.occam_window(X, y, ratio=1e3).predict(x).sd] * 4)


def test_pickle_is_plain_values(crime):
    def plain(value):
        if isinstance(value, dict):
            return all(map(plain, [*value, *value.values()]))
        if isinstance(value, list | tuple):
            return all(map(plain, value))
        return type(value) in (str, int, float, bool, type(None), np.ndarray)

    assert plain(crime.__getstate__())
    assert b"_posterior" not in pickle.dumps(crime)
    for restored in pickle.loads(pickle.dumps(crime)), copy.deepcopy(crime):
        assert str(restored.summary()) == str(crime.summary())
    assert_array_equal(pickle.loads(pickle.dumps(crime.models)).coef, crime.models.coef)
    with pytest.raises(ValueError, match="Upgrade bayesleaps"):
        bl.Posterior.__new__(bl.Posterior).__setstate__(crime.__getstate__() | {"format": 99})
    with pytest.raises(ValueError, match="damaged"):
        edited(crime, {"basis.factor": np.zeros(3)})


@pytest.mark.parametrize("path", sorted(STORED.glob("*.pickle")), ids=lambda path: path.stem)
def test_stored_posteriors_still_open(path):
    stored = pickle.loads(path.read_bytes())
    post = stored["posterior"]
    assert_allclose([post.inclusion], [stored["inclusion"]])
    assert_allclose([post.coef, post.coef_sd], [stored["coef"], stored["coef_sd"]])
    assert_allclose(post.predict(stored["rows"]).interval(), stored["interval"], atol=1e-30)
    assert post.columns[0] in words(post)


@pytest.mark.parametrize("path", sorted(STORED.glob("*.reduced")), ids=lambda path: path.stem)
def test_stored_reduced_data_still_opens(path):
    stored = pickle.loads(path.read_bytes())
    post = bl.occam_window(stored["reduced"], max_size=2)
    assert_allclose(post.inclusion, stored["inclusion"], atol=1e-9)


def test_crime_summary(crime):
    text = words(crime)
    for part in [
        "115 models, proven complete",
        "Evidence BIC() Model prior Uniform()",
        "Incl. Mean SD Model 1 Model 2 Model 3 Model 4 Model 5",
        "Po2 0.320 0.2473 0.4383 . . . . 0.9069",
        "Terms 8 7 9 8 7 R2 0.842 0.826 0.851 0.838 0.823 BIC -55.912",
        "Probability 0.062 0.047 0.034 0.032 0.029",
        "best 5 models: 0.2039",
        "conditional on the window",
    ]:
        assert part in text
        assert part in " ".join(re.sub("<[^>]*>", " ", crime.summary()._repr_html_()).split())


def test_summary_says_what_is_not_proven(crime):
    stopped = {"exact": False, "search.stop_reason": "time_limit"}
    assert "NOT proven complete: the time limit" in words(edited(crime, stopped))
    assert "not proven" in words(edited(crime, stopped).best_model())
    sampled = stopped | {"search.method": "sample", "inclusion_error": np.full(15, 0.02)}
    assert "up to 0.02; tol NOT met" in words(edited(crime, sampled))
    assert "M 0.973 0.020" in words(edited(crime, sampled))
    shared = edited(crime, window_share=0.56, window_share_is_bound=True)
    assert "at most 56% of the whole" in words(shared)
    assert crime.window_share is None


def test_summary_names_what_was_set_aside():
    x, y, _ = oracle.problem(3)
    data = pd.DataFrame({"a": x[:, 0], "twin": x[:, 0], "flat": 1.0, "b": x[:, 1], "c": -x[:, 1]})
    y[:2] = np.nan
    post = bl.occam_window(data, y, always=["b", "c"], missing="drop")
    text = words(post)
    assert "28 rows" in text
    assert "2 incomplete rows dropped" in text
    assert "in no model: 'flat'" in text
    assert "coefficient of 0: 'c'" in text
    assert "never all in one model: ('a', 'twin')" in text
    given = post.effects(["flat", "c"], given_inclusion=True).to_frame()
    assert_array_equal(given[["mean", "sd", "lower", "upper"]], [[np.nan] * 4, [0] * 4])


def test_summary_is_short_at_large_p_and_keeps_names_as_text():
    x, y, _ = oracle.problem(4, n=200, p=300)
    names = [
        "<b>$x$</b>",
        "a\nb",
        "long " * 30 + "end",
        "Intercept",
        *(f"v{j}" for j in range(296)),
    ]
    post = bl.occam_window(
        pd.DataFrame(x, columns=names), y, max_size=3, always=range(2, 60),
        evidence=bl.GPrior("n"), ratio=1e4,
    )  # fmt: skip
    text, page = words(post), post.summary()._repr_html_()
    assert len(str(post.summary()).splitlines()) < 100
    for part in "<b>$x$</b> 1.000", r"a\nb", "long end", "(Intercept)", "Not shown":
        assert part in text
    assert "<b>" not in page
    assert "$x$" not in page
    assert "Model 1" not in words(post, models=0, rows=0)
    assert post.to_frame().index.is_unique


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda p, x: p.effects("po1"), "Did you mean 'Po1'"),
        (lambda p, x: p.covariance([15]), "there are 15 columns"),
        (lambda p, x: p.model(115), "115 listed models"),
        (lambda p, x: p.bayes_factor(0, ["So"]), "'So' is not among"),
        (lambda p, x: p.jointness(measure="x"), "measure must be one of"),
        (lambda p, x: p.predict(x, method="normal"), "method must be one of"),
        (lambda p, x: p.predict(x, weights=0), "must be positive"),
        (lambda p, x: p.predict(x, weights=1, mean_response=True), "weights do not apply"),
        (lambda p, x: p.predict(x, method="bicreg", mean_response=True), "default method"),
        (lambda p, x: p.predict(x * 1e200), "too large"),
        (lambda p, x: p.predict(x * np.nan), "missing values"),
        (lambda p, x: p.sample(10**9), "GiB"),
    ],
)
def test_bad_input(crime, use, message):
    with pytest.raises(ValueError, match=message):
        use(crime, np.ones((2, 15)))
