"""Each kind of hard input, through the window, enumeration and sampling, tall and wide."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import bayesleaps as bl
from brute_force import Case, all_bic_scores, assert_enumerated, assert_same_window
from high_precision import assert_all_searches, in_high_precision

SEARCHES = {
    "window": bl.occam_window,
    "enumerate": partial(bl.average, method="enumerate"),
    "sample": partial(bl.average, method="sample"),
}
# With over 64 columns and no more rows, the data is read in place rather than factored.
SHAPES = {"tall": (40, 7), "wide": (30, 66)}


@pytest.fixture(params=SEARCHES)
def fit(request):
    return partial(SEARCHES[request.param], max_size=3, time_limit=None)


@pytest.fixture(params=SHAPES)
def data(request):
    rng = np.random.default_rng(0)
    X = rng.integers(-40, 40, SHAPES[request.param]) / 16
    return X, X[:, 0] + 0.4 * X[:, 1] + rng.integers(-32, 32, len(X)) / 16


def assert_same(posterior, wanted, units=1):
    """A chain that rounding has sent another way agrees only within its error."""
    sampled = wanted.search.method == "sample"
    tolerance = 0.03 if sampled else 2e-6
    np.testing.assert_allclose(posterior.inclusion, wanted.inclusion, atol=tolerance)
    np.testing.assert_allclose(posterior.coef * units, wanted.coef, atol=tolerance)
    np.testing.assert_allclose(posterior.coef_sd * units, wanted.coef_sd, atol=2 * tolerance)
    assert posterior.models.log_evidence[0] == pytest.approx(wanted.models.log_evidence[0])


def changed(array, where, value):
    copy = array.copy()
    copy[where] = value
    return copy


@pytest.mark.parametrize("noise", [1e-3, 1e-6, 1e-9])
def test_little_noise(data, noise):
    X, y = data
    y = X[:, 2] - X[:, 3] + noise * y
    assert_all_searches(Case(X, y, max_size=2 if X.shape[1] > 64 else None))


@pytest.mark.parametrize("noise", [1e-3, 1e-6, 1e-9])
def test_little_noise_makes_no_more_work(noise):
    rng = np.random.default_rng(0)
    X, errors = rng.standard_normal((200, 40)), rng.standard_normal(200)
    plain, quiet = (
        bl.occam_window(X, X[:, :5].sum(axis=1) + sd * errors, threads=1) for sd in (0.1, noise)
    )
    assert set(quiet.models.terms) == set(plain.models.terms)
    assert quiet.search.models_scored < 10 * len(quiet.models)


def test_an_exact_fit(fit, data):
    X, _ = data
    y = 0.1 * X[:, 2] - X[:, 5] + 3
    with pytest.raises(ValueError, match="y is an exact combination of the columns 'x2', 'x5',"):
        fit(X, y)
    with pytest.raises(ValueError, match="exact combination of the always columns 'x2', 'x5'"):
        fit(X, y, always=[2, 5])
    assert fit(X, y, evidence=bl.GPrior(1e6)).models.terms[0] == ("x2", "x5")


def test_nothing_to_fit(fit, data):
    X, y = data
    for arguments, options, message in [
        ((X, np.full_like(y, 0.1)), {}, "y is constant"),
        ((X, 0 * y), {"fit_intercept": False}, "y is all zero"),
        ((X[:0], y[:0]), {}, "no rows"),
        ((X, y), {"weights": 0 * y}, "no rows|weights"),
        ((X[:1], y[:1]), {}, "too few rows"),
        ((X[:3], y[:3]), {"always": [0, 1, 2]}, "too few rows"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit(*arguments, **options)


@pytest.mark.parametrize("options", [{}, {"always": [1]}, {"evidence": bl.GaussianPrior(1)}])
def test_the_scale_and_origin_of_a_column_do_not_matter(fit, data, options):
    X, y = data
    units = changed(np.ones(X.shape[1]), slice(4), [1e-150, 1e150, 1e-150, 1])
    moved = X * units + changed(0 * units, 3, 1e9)
    plain, posterior = fit(X, y, **options), fit(moved, y, **options)
    assert_same(posterior, plain, units)
    np.testing.assert_allclose(posterior.predict(moved).sd, plain.predict(X).sd, rtol=0.02)


@pytest.mark.parametrize(("unit", "origin"), [(1e-150, 0), (1e150, 0), (1, 1e9)])
def test_nor_do_those_of_y(fit, data, unit, origin):
    X, y = data
    assert_same(fit(X, y * unit + origin), fit(X, y), 1 / unit)


def test_many_rows_and_a_strong_signal():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200_000, 6))
    case = Case(X, X @ [100, 30, 0.008, 0.006, 0, 0] + rng.standard_normal(len(X)))
    truth = all_bic_scores(case)
    assert_same_window(bl.occam_window(X, case.y, ratio=1e3), case, truth, 1e3)
    for method, tolerance in ("enumerate", 1e-6), ("sample", 0.02):
        posterior = bl.average(X, case.y, method=method, **case.options())
        np.testing.assert_allclose(posterior.inclusion, truth.inclusion, atol=tolerance)
    np.testing.assert_allclose(bl.average(X, case.y).coef[:2], [100, 30], atol=0.01)


def test_twins_and_constants(fit, data):
    X, y = data
    posterior = fit(changed(changed(X, np.s_[:, 4], 0.3 * X[:, 0] + 1), np.s_[:, 5], 0.1), y)
    assert posterior.inclusion[[0, 4]] == pytest.approx(0.5, abs=0.02)
    assert posterior.inclusion[5] == posterior.coef[5] == 0
    assert not posterior.models.which[:, [0, 4]].all(axis=1).any()
    assert "model: 'x5'" in str(posterior.summary())
    assert "('x0', 'x4')" in str(posterior.summary())


@pytest.mark.parametrize("chunks", [0, 500])
def test_dependent_columns_among_a_million_rows(chunks):
    rng = np.random.default_rng(0)
    X = np.empty((1_000_000, 8))
    X[:, :3] = np.sort(rng.integers(3, size=len(X)))[:, None] == np.arange(3)
    X[:, 3:5] = rng.standard_normal((len(X), 2))
    X[:, 5] = X[:, 3] + X[:, 4]
    X[:, 6] = 0.1
    X[:, 7] = X[:, 3].astype(np.float32)
    y = X[:, 0] + X[:, 5] + rng.standard_normal(len(X))
    if chunks:
        data = bl.reduce_chunks(zip(np.split(X, chunks), np.split(y, chunks), strict=True))
    else:
        data = bl.reduce(X, y)
    posterior = bl.occam_window(data, ratio=np.inf)
    assert len(posterior.models) == 7 * 7 * 2
    assert "('x0', 'x1', 'x2'), ('x3', 'x4', 'x5')." in " ".join(str(posterior.summary()).split())


@pytest.mark.parametrize(("n", "p"), [(20, 0), (20, 1), (4, 1), (4, 2), (3, 5), (2, 3), (60, 3)])
def test_tiny_problems(fit, n, p):
    rng = np.random.default_rng(0)
    case = Case(rng.standard_normal((n, p)), rng.standard_normal(n), bl.GPrior("n"), max_size=3)
    truth = in_high_precision(case)
    posterior = fit(case.X, case.y, **case.options())
    if posterior.search.method == "window":
        assert_same_window(posterior, case, truth, 20)
    else:
        np.testing.assert_allclose(posterior.inclusion, truth.inclusion, atol=0.02)
    assert posterior.models.size[0] == truth.which[truth.score.argmax()].sum()
    low, high = posterior.predict(case.X[:1]).interval(0.9)[0]
    assert -np.inf < low < high < np.inf
    assert "Probability" in str(posterior.summary())


@pytest.mark.parametrize("evidence", [bl.BIC(), bl.AIC()], ids=repr)
def test_criteria_refuse_to_fit_noise(fit, evidence):
    rng = np.random.default_rng(0)
    for p, cause in (19, "19 candidate"), (80, "80 candidate"), (14, "best model has"):
        X = rng.standard_normal((21, p))
        y = X.sum(axis=1) + 0.01 * rng.standard_normal(21)
        with pytest.raises(ValueError, match=f"{cause}.*max_size.*g-prior"):
            fit(X, y, evidence=evidence, max_size=None)


def test_nothing_is_cut_from_a_large_window():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100, 70))
    posterior = bl.occam_window(X, rng.standard_normal(100), ratio=np.inf, max_size=2)
    assert np.bincount(posterior.models.size).tolist() == [1, 70, 70 * 69 // 2]


@pytest.mark.parametrize("where", ["X", "y", "weights"])
def test_missing_and_infinite_values(fit, data, where):
    X, y = data
    clean = {"X": X, "y": y, "weights": np.linspace(1, 2, len(y))}
    cells, name = (np.s_[[3, 8], 2], "x2") if where == "X" else ([3, 8], where)
    holed = clean | {where: changed(clean[where], cells, np.nan)}
    with pytest.raises(ValueError, match=rf"2 in .*{name}"):
        fit(**holed)
    deleted = {key: np.delete(value, [3, 8], axis=0) for key, value in clean.items()}
    assert_same(fit(**holed, missing="drop"), fit(**deleted))
    for missing in "raise", "drop":
        with pytest.raises(ValueError, match=rf"(?i)infinit.*{name}|{name}.*(infinit|finite)"):
            fit(**clean | {where: changed(clean[where], cells, np.inf)}, missing=missing)


def test_tables_that_cannot_be_meant(fit, data):
    X, y = data
    frame = pd.DataFrame(X).add_prefix("v")
    for arguments, options, message in [
        ((X, y), {"weights": -np.ones(len(y))}, "negative"),
        ((X + 1j, y), {}, "(?i)complex"),
        ((X, y[1:]), {}, "rows"),
        ((frame.rename(columns={"v1": "v0"}), y), {}, "v0"),
        ((frame, pd.Series(y)[::-1]), {}, "index"),
        ((frame.assign(v2=frame["v2"].astype(str).str.replace(".", ",")), y), {}, "v2"),
        ((frame.assign(**{"Unnamed: 0": range(len(y))}), y), {}, "Unnamed: 0"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            fit(*arguments, **options)


def test_zero_weights_delete_rows_and_their_unit_does_not_matter(fit, data):
    X, y = data
    weights = changed(np.linspace(1, 5, len(y)), slice(3), 0)
    wanted = fit(X[3:], y[3:], weights=weights[3:])
    for unit in 1, 1e-200, 1e200:
        assert_same(fit(changed(X, 0, 1e300), y, weights=weights * unit), wanted)


def test_every_layout_gives_the_same_answer_and_is_left_alone(fit, data):
    X, y = data[0] * 16, data[1]
    frozen = X.copy()
    frozen.flags.writeable = False
    strided = np.repeat(X[::-1, ::-1], 2, axis=1)[::-1, ::-2]
    nullable = pd.DataFrame(X).astype("Int64")
    wanted = fit(X, y)
    for form in X.astype("f4"), X.astype("i1"), X.copy("F"), frozen, strided, X.tolist(), nullable:
        assert_same(fit(form, y[:, None]), wanted)
        np.testing.assert_array_equal(np.asarray(form, float), frozen)


def test_names_stay_text_and_match_new_rows(fit, data):
    X, y = data
    frame = pd.DataFrame(X).rename(columns={0: "<b>é $a.b", 1: "{}"})
    posterior = fit(frame, y)
    assert posterior.terms[:3] == ("<b>é $a.b", "{}", "2")
    assert "<b>é" not in posterior.summary()._repr_html_()
    shuffled = frame.iloc[:, ::-1].assign(extra="text")
    np.testing.assert_allclose(posterior.predict(shuffled).mean, posterior.predict(X).mean)
    with pytest.raises(ValueError, match=r"'\{\}'"):
        posterior.predict(frame.drop(columns="{}"))


def test_models_of_prior_zero_appear_nowhere(fit, data):
    X, y = data
    prob = changed(np.full(X.shape[1], 0.3), [0, 4], [0, 1])
    posterior = fit(X, y, model_prior=bl.Bernoulli(prob))
    assert posterior.inclusion[[0, 4]].tolist() == [0, 1]
    assert (posterior.models.which[:, [0, 4]] == [False, True]).all()
    posterior = fit(X, y, model_prior=bl.SizePrior([0, 1, 0, 1]))
    assert set(posterior.models.size) <= {1, 3}
    assert not posterior.size_prob[::2].any()


def test_reduced_data_gives_the_same_answer(fit, data):
    X, y = data
    weights = changed(np.geomspace(1e-2, 1e2, len(y)), slice(2), 0)
    wanted = fit(X, y, weights=weights, always=[3])
    assert_same(fit(bl.reduce(X.copy(), y.copy(), weights=weights.copy(), always=[3])), wanted)
    chunks = zip(*(np.split(part, [2, 3, 3, 20]) for part in (X, y, weights)), strict=True)
    assert_same(fit(bl.reduce_chunks(chunks, always=[3])), wanted)


@pytest.mark.parametrize("outlier", [1e6, 1e12])
@pytest.mark.parametrize("chunked", [False, True])
def test_a_first_row_of_tiny_weight_far_from_the_rest(data, outlier, chunked):
    X, y = changed(data[0], 0, outlier), changed(data[1], 0, -outlier)
    weights = changed(np.ones(len(y)), 0, outlier**-2)
    case = Case(X / 3, y / 3, weights=weights, max_size=2)
    truth = in_high_precision(case)
    if chunked:
        parts = (np.split(part, [1]) for part in (case.X, case.y, weights))
        reduced = bl.reduce_chunks(zip(*parts, strict=True))
        posterior = bl.occam_window(reduced, max_size=2)
        assert posterior.models.log_evidence[0] == pytest.approx(truth.score.max(), abs=1e-9)
    else:
        assert_enumerated(case, truth)
