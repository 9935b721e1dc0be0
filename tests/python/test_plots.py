import io
import pickle
from unittest import mock

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import bayesleaps as bl
from glm_oracle import FAMILIES, simulate

OF_POSTERIOR = ["models", "coefficients", "inclusion", "forest", "size", "manhattan"]
LABELS = {
    "binomial": ("Probability", "Log odds"),
    "poisson": ("Expected count", "Log expected count"),
    "cox": ("Relative hazard", "Log relative hazard"),
}
ODD_NAMES = ["cost in $ per $^{x", "<b>é</b>"]


@pytest.fixture(autouse=True)
def never_shown():
    plt.switch_backend("agg")
    with mock.patch.object(plt, "show", side_effect=AssertionError):
        yield
    plt.close("all")


@pytest.fixture(scope="module")
def crime():
    return bl.occam_window(*bl.datasets.uscrime())


@pytest.fixture(scope="module")
def wide():
    rng = np.random.default_rng(0)
    names = [f"household_expenditure_survey_item_{j}_adjusted_for_inflation" for j in range(998)]
    X = pd.DataFrame(rng.normal(size=(60, 1000)), columns=ODD_NAMES + names)
    y = X.iloc[:, :3] @ [2, -2, 1] + rng.normal(size=60)
    return bl.sensitivity(X, y, evidence=bl.GPrior("n"), model_prior=bl.BetaBinomial(), tol=0.05)


def names_of(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_spikes_and_densities(crime):
    figure = bl.plot.coefficients(crime)
    assert tuple(ax.get_title() for ax in figure.axes) == crime.columns
    for ax, inclusion in zip(figure.axes, crime.inclusion, strict=True):
        assert ax.lines[0].get_ydata().max() == pytest.approx(inclusion)
        if inclusion < 0.999:
            assert_allclose(ax.collections[-1].get_segments(), [[[0, 0], [0, 1 - inclusion]]])


def test_image_of_models(crime):
    ax = bl.plot.models(crime, order="inclusion")
    order = [crime.columns.index(name) for name in names_of(ax)]
    assert (np.diff(crime.inclusion[order]) < 1e-12).all()
    mesh = ax.collections[0]
    assert_array_equal(mesh.get_array(), np.sign(crime.models.coef.T[order]))
    assert_allclose(np.diff(mesh.get_coordinates()[0, :, 0]), crime.models.prob)
    assert "These 5 hold 20.4% of the window" in bl.plot.models(crime, count=5).get_xlabel()


def test_inclusion_forest_and_size(crime):
    bars = bl.plot.inclusion(crime, order="data").patches
    assert_allclose([bar.get_width() for bar in bars], crime.inclusion)
    ax = bl.plot.forest(crime, ["Po1", "M"], level=0.8, order="data")
    for lines, given in zip(ax.collections, (False, True), strict=True):
        expected = crime.effects(["Po1", "M"], given_inclusion=given).interval(0.8)
        assert_allclose(np.array(lines.get_segments())[:, :, 0], expected)
    assert_allclose([bar.get_height() for bar in bl.plot.size(crime).patches], crime.size_prob)


def forest_means(post, **options):
    return bl.plot.forest(post, order="data", **options).lines[1].get_xdata()


@pytest.mark.parametrize("always", [(), ("Ed", "M")])
def test_a_standardised_forest_is_that_of_standardised_data(always):
    X, y = bl.datasets.uscrime()
    found = forest_means(bl.average(X * 1e5 + 1e9, y, always=always), standardised=True)
    assert_allclose(found, bl.average(X / X.std(), y / y.std(), always=always).coef, rtol=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_forest_of_ratios(family):
    X, y = simulate(family, 100, 4, 0)
    post = bl.average(X, y, family=family, always=[1])
    assert_allclose(forest_means(post, ratios=True), np.exp(post.coef))
    wanted = np.exp(post.coef * X.std(axis=0, ddof=1))
    for own in post, pickle.loads(pickle.dumps(post)), bl.pool([post, post]):
        # A Cox fit has no use for the rows that are censored before any event.
        assert_allclose(forest_means(own, ratios=True, standardised=True), wanted, rtol=0.02)
    ax = bl.plot.forest(post, ratios=True)
    assert ax.get_xscale() == "log"
    assert ax.get_xlabel().lower().startswith(post.ratios().columns[1].replace("_", " "))


def test_an_interval_that_says_nothing_does_not_hide_the_others():
    X, y = simulate("binomial", 200, 3, 0)
    rare = np.arange(200) == y.argmax()
    ax = bl.plot.forest(bl.average(np.c_[X, rare], y, family="binomial"), ratios=True)
    assert "run off the plot" in ax.get_xlabel()
    assert ax.get_xlim()[0] > 1e-3


def test_forced_factors_are_left_out():
    X, y = bl.datasets.uscrime()
    post = bl.average(X[["M", "Ed"]].assign(f=list("abcd" * 12)[:47]), y, always=["f", "M"])
    ax = bl.plot.forest(post, order="data")
    assert names_of(ax) == ["M", "Ed"]
    assert "3 always in" in ax.get_xlabel()
    assert names_of(bl.plot.forest(post, ["f[T.b]"])) == ["f[T.b]"]


def test_manhattan(wide):
    post, positions = wide.posteriors[0], np.arange(1000.0)[::-1]
    ax = bl.plot.manhattan(post, positions)
    assert_array_equal(ax.lines[0].get_data(), [positions, post.inclusion])
    assert sorted(line.get_xdata()[0] for line in ax.lines[1:]) == [997, 998, 999]
    by_name = pd.Series(positions, post.terms)[::-1]
    assert_array_equal(bl.plot.manhattan(post, by_name).lines[0].get_xdata(), positions)
    ax.figure.draw_without_rendering()
    assert "<b>é</b>" in [text.get_text() for text in ax.get_legend().get_texts()]


def test_survival_curves():
    X, y = simulate("cox", 100, 4, 0)
    post = bl.average(X, y, family="cox")
    curves = post.survival(X[:2])
    ax = bl.plot.survival(curves, ODD_NAMES, level=0.8)
    ax.figure.draw_without_rendering()
    assert_array_equal(ax.lines[1].get_data(), [[0, *curves.times], [1, *curves.prob[1]]])
    assert np.isin(curves.interval(0.8)[1], ax.collections[1].get_paths()[0].vertices).all()
    assert_array_equal(bl.plot.survival(post.survival(X[0], [2, 1])).lines[0].get_xdata(), [1, 2])
    clustered = bl.average(X, y, family="cox", cluster=np.arange(100) // 2)
    assert "no intervals" in bl.plot.survival(clustered.survival(X[0])).get_xlabel()
    with pytest.raises(ValueError, match="21 curves apart, not 100"):
        bl.plot.survival(post.survival(X))
    with pytest.raises(ValueError, match="1 entries for 2"):
        bl.plot.survival(curves, ["one"])


def test_errors_and_chains(wide):
    post = wide.posteriors[0]
    ends = bl.plot.inclusion(post, [2]).collections[0].get_segments()[0][:, 0]
    expected = post.inclusion[2] + 2 * post.inclusion_error[2] * np.array([-1, 1])
    assert_allclose(ends, np.clip(expected, 0, 1))
    gaps = post.chain_inclusion - post.inclusion
    drawn = bl.plot.chains(post, top=1).lines[0].get_xdata()
    assert abs(drawn).max() == abs(gaps).max()


@pytest.mark.parametrize("name", ["models", "inclusion", "forest", "sensitivity", "coefficients"])
def test_a_thousand_long_names(wide, name):
    drawn = getattr(bl.plot, name)(wide if name == "sensitivity" else wide.posteriors[0])
    figure = drawn.figure
    with plt.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg := io.StringIO(), format="svg")
    assert ">cost in $ per $^{x<" in svg.getvalue()
    assert "&lt;b&gt;é&lt;/b&gt;" in svg.getvalue()
    assert "not shown: 9" in svg.getvalue()
    figure.draw_without_rendering()
    labels = [ax.title for ax in drawn.axes] if drawn is figure else drawn.get_yticklabels()
    assert len({label.get_text() for label in labels}) == len(labels) >= 20
    for box in (boxes := [label.get_window_extent() for label in labels]):
        assert box.count_overlaps(boxes) == 1
        assert figure.bbox.count_contains(box.corners()) == 4


@pytest.mark.parametrize("name", OF_POSTERIOR)
def test_degenerate_posteriors(name):
    X, y = bl.datasets.uscrime()
    posteriors = [bl.average(X[["Ed"]].assign(constant=1.0), y), bl.average(X, y, max_size=0)]
    if name != "coefficients":
        posteriors.append(bl.average(X[[]], y))
    for post in posteriors:
        figure = getattr(bl.plot, name)(
            post, **({} if name in ("size", "manhattan") else {"top": 2})
        ).figure
        figure.draw_without_rendering()
        assert np.isfinite(figure.axes[0].viewLim.bounds).all()


def test_controls_leave_room_for_selected_terms():
    X, y = bl.datasets.uscrime()
    ax = bl.plot.inclusion(bl.average(X, y, always=range(10)), top=3)
    assert names_of(ax)[:2] == ["M", "Ineq"]
    assert "9 always in and 3 with" in ax.get_xlabel()


def test_bands_calibration_and_density():
    x = pd.Series([3.0, 1, 2], name="$^{x$")
    normal = bl.Predictive.from_components(1, np.inf, x.to_numpy()[:, None], 1)
    ax = bl.plot.bands(normal, x, x, levels=0.9)
    ax.figure.draw_without_rendering()
    assert_allclose(ax.lines[0].get_xydata(), [[1, 1], [2, 2], [3, 3]])
    assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == pytest.approx(4.644854)
    y = x + stats.norm.ppf([0.551, 0.249, 0.951])
    levels, covered = bl.plot.calibration(normal, y).lines[-1].get_data()
    assert_allclose(np.interp([0.1, 0.11, 0.51, 0.91], levels, covered), [0, 1 / 3, 2 / 3, 1])
    points, heights = bl.plot.density(normal, -1).lines[0].get_data()
    assert_allclose(heights, stats.norm.pdf(points, 2), rtol=1e-7)


def test_evidence_on_given_axes():
    _, ax = plt.subplots()
    assert bl.plot.evidence(bl.compare({"$^{$": -3, "b": -1, 3: -np.inf}), ax=ax) is ax
    ax.figure.draw_without_rendering()
    assert names_of(ax) == ["$^{$", "b", "3"]
    assert_array_equal(ax.lines[0].get_xdata(), [-3, -1, np.nan])


def test_bad_input_leaves_no_figure(crime, wide):
    for call, message in [
        (lambda: bl.plot.chains(crime), "no chains"),
        (lambda: bl.plot.models(wide), "must be a Posterior"),
        (lambda: bl.plot.bands(crime), "result of predict"),
        (lambda: bl.plot.forest(crime, "po1"), "Did you mean 'Po1'"),
        (lambda: bl.plot.forest(crime, level=95), "level"),
        (lambda: bl.plot.inclusion(crime, order="size"), "order"),
        (lambda: bl.plot.inclusion(wide.posteriors[0], top=1000), "room for 200.*manhattan"),
        (lambda: bl.plot.forest(crime, ratios=True), "differences"),
        (lambda: bl.plot.manhattan(crime, [1, 2]), "each of the 15"),
        (lambda: bl.plot.manhattan(crime, [np.nan] * 15), "missing"),
        (lambda: bl.plot.survival(crime), "result of survival"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            call()
    assert not plt.get_fignums()


@pytest.mark.parametrize("family", FAMILIES)
def test_other_families(family):
    X, y = simulate(family, 100, 4, 0)
    post = bl.occam_window(X, y, family=family)
    for name in OF_POSTERIOR:
        getattr(bl.plot, name)(post).figure.canvas.draw()
    new = post.predict(X)
    assert_allclose(bl.plot.bands(new).lines[0].get_ydata(), np.sort(new.mean))
    assert bl.plot.density(new).get_xlabel() == LABELS[family][1]
    assert bl.plot.bands(new).get_ylabel() == LABELS[family][0]
    if family != "cox":
        points = bl.plot.calibration(new, y).lines[-1].get_xydata()
        assert_allclose(points.mean(axis=0), [new.mean.mean(), y.mean()])
