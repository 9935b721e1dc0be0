"""Cox models with strata and late entry, intervals of survival, and the score of new rows."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats

import bayesleaps as bl
from family_oracle import partial_likelihood, simulate

LATE = "Surv(start, stop, event) ~ a + b"
# R 4.2.2, survival 3.5: coxph(LATE + strata(site)), and survfit for the first two rows at the times
# 3, 8 and 12. Each row has the curve and the ends of its 95% interval.
IN_R = {
    "efron": (
        -454.947187315,
        [
            [0.5214657, 0.3332755, 0.8159212],
            [0.1920649, 0.0988859, 0.3730453],
            [0.0582894, 0.0210473, 0.1614290],
            [0.8719637, 0.7574775, 1.0000000],
            [0.6269746, 0.4642096, 0.8468095],
            [0.4319591, 0.2644053, 0.7056919],
        ],
    ),
    "breslow": (
        -470.704034778,
        [
            [0.5612486, 0.3790683, 0.8309850],
            [0.2280405, 0.1270237, 0.4093918],
            [0.0796802, 0.0324479, 0.1956654],
            [0.8657107, 0.7485290, 1.0000000],
            [0.6196521, 0.4561689, 0.8417250],
            [0.4262497, 0.2600400, 0.6986957],
        ],
    ),
}


@pytest.fixture
def data():
    X, y = simulate("late_cox", 200, 2, 21)
    table = pd.DataFrame(np.column_stack([y, X]), columns=["start", "stop", "event", "a", "b"])
    return table.assign(site=["north", "south"] * 100)


def cox(*arguments, **options):
    return bl.occam_window(*arguments, family="cox", **options)


@pytest.mark.parametrize("ties", IN_R)
def test_one_model_equals_coxph_and_survfit(data, ties):
    post = cox(LATE + " + strata(site)", data, ties=ties, always=["a", "b"])
    curves = post.survival(data[:2], [3, 8, 12])
    likelihood, wanted = IN_R[ties]
    assert_allclose(np.dstack([curves.prob, curves.interval()]).reshape(6, 3), wanted, atol=1e-6)
    assert post.log_partial_likelihood(data) == pytest.approx(likelihood, abs=1e-7)


def test_strata_may_be_given_in_any_form(data):
    wanted = cox(LATE + " + strata(site)", data, ratio=1e9)
    times = data[["start", "stop", "event"]]
    x, number = data[["a", "b"]], (data.site == "south") * 7
    for post, new, strata in (
        (cox("Surv(start, stop, event) ~ . + strata(site)", data, ratio=1e9), data, None),
        (cox("Surv(start, stop, event) ~ .", data, strata="site", ratio=1e9), data, None),
        (cox(LATE, pl.from_pandas(data), strata="site", ratio=1e9), x, data.site.tolist()),
        (cox(LATE, data, strata=data.site.astype("category"), ratio=1e9), x, data.site),
        (cox(x, times, strata=number, ratio=1e9), x, number.to_numpy(dtype=float)),
        (cox(x, tuple(times[c] for c in times), strata=list(data.site), ratio=1e9), x, data.site),
    ):
        assert post.terms == ("a", "b")
        assert_allclose(post.models.log_evidence, wanted.models.log_evidence)
        assert_allclose(post.survival(new, strata=strata).prob, wanted.survival(data).prob)
    assert_allclose(
        wanted.survival(x[:1], strata="south").prob,
        wanted.survival(data[:1].assign(site="south")).prob,
    )


def test_two_factors_make_a_stratum_of_each_pair(data):
    data["late"] = data.index >= 90
    wanted = cox(LATE, data, strata=data.site + data.late.astype(str))
    for ending in " + strata(site, late)", " + strata(site) + strata(late)":
        post = cox(LATE + ending, data)
        assert_allclose(post.coef, wanted.coef)
        assert "4 strata" in str(post.summary())


def test_splitting_a_row_in_time_changes_nothing(data):
    middle = data.start + (data.stop - data.start) * 0.4
    split = pd.concat([data.assign(stop=middle, event=0), data.assign(start=middle)])
    one, other = (cox(LATE + " + strata(site)", table) for table in (data, split))
    assert_allclose(other.models.log_evidence, one.models.log_evidence)
    assert_allclose(other.survival(data).interval(), one.survival(data).interval(), atol=1e-9)


def test_public_data_with_strata_and_late_entry_equals_statsmodels():
    data = sm.datasets.heart.load_pandas().data
    # statsmodels counts a row as at risk at its time of entry, so no entry is at a time of event.
    time, strata = data.survival + 1, np.arange(len(data)) % 3
    entry = np.floor(time / 4) + 0.5
    post = cox(data[["age"]], (entry, time, data.censors), strata=strata, ratio=1e9)
    model = sm.PHReg(time, data[["age"]], data.censors, entry, strata, ties="efron")
    gain = model.fit().llf - model.loglike(np.zeros(1))
    wanted = gain - np.log(data.censors.sum()) / 2
    assert post.bayes_factor(["age"], [], log=True) == pytest.approx(wanted, abs=1e-7)


def test_what_is_constant_within_strata_is_in_no_model(data):
    data = data.assign(
        size=np.where(data.site == "north", 1e9 + 0.1, 7.3), moved=data.a + (data.site == "north")
    )
    post = cox(LATE + " + size + moved + strata(site)", data)
    assert post.inclusion[2] == 0
    assert post.inclusion[0] == pytest.approx(post.inclusion[3])
    assert not (post.models.which[:, 0] & post.models.which[:, 3]).any()
    assert "Constant within the strata, so in no model: 'size'" in str(post.summary())


def test_risks_far_apart_lose_no_digits(data):
    """Those who enter late have risks e^90 times the others', which no subtraction could undo."""
    offset = 90.0 * (data.start > 4)
    post = cox(LATE, data, offset=offset, always=["a", "b"])
    y = data[["start", "stop", "event"]].to_numpy()

    def height(coef):
        return partial_likelihood(
            data[["a", "b"]].to_numpy() @ coef + offset.to_numpy(), y, np.zeros(200)
        )

    assert post.log_partial_likelihood(data, offset=offset) == pytest.approx(
        height(post.coef), abs=1e-8
    )
    for move in 1e-4 * np.eye(2):
        assert height(post.coef + move) == pytest.approx(height(post.coef - move), abs=1e-9)


def test_a_column_that_orders_the_times_separates_with_late_entry_too(data):
    data["c"] = -data.stop - 0.5 * (1 - data.event)
    with pytest.warns(bl.SeparationWarning, match="'c'"):
        post = cox(LATE + " + c", data)
    assert np.isfinite(post.coef_sd).all()
    with pytest.raises(ValueError, match=r"always columns 'c'.*late entry"):
        bl.average(LATE + " + c", data, family="cox", always="c")


def test_intervals_are_those_of_the_mixture_of_hazards(data):
    post = cox(LATE + " + strata(site)", data, ratio=1e9)
    ends = -np.log(post.survival(data[:5], [8]).interval(0.9)[:, 0])
    share = 0
    for j, weight in enumerate(post.models.prob):
        own = post.model(j).survival(data[:5], [8])
        hazard = -np.log(own.prob)
        spread = (-np.log(own.interval(0.9)[..., 0]) - hazard) / stats.norm.ppf(0.95)
        share += weight * stats.norm.cdf(ends, hazard, spread)
    assert_allclose(share, [[0.95, 0.05]] * 5, atol=1e-6)


def test_a_curve_is_1_before_its_stratum_has_an_event(data):
    data.loc[data.site == "south", "event"] = 0
    post = cox(LATE + " + strata(site)", data)
    times, prob = curves = post.survival(data[:2], [0, 9])
    assert_allclose(prob[1], 1)
    assert_allclose(curves.interval()[1], 1)
    assert_allclose(curves.interval()[0, 0], 1)
    assert prob[0, 1] < 1 < times[1]


def test_a_pickle_keeps_the_curves_and_nearly_the_intervals(data):
    post = bl.average(LATE + " + strata(site)", data, family="cox")
    again = pickle.loads(pickle.dumps(post))
    for ours, theirs in (again, post), (again.model(1), post.model(1)):
        one, other = ours.survival(data), theirs.survival(data)
        assert_allclose(one.prob, other.prob, atol=1e-9)
        gaps = abs(one.interval() - other.interval())
        assert gaps[:, one.times < 12].max() < 0.01
        assert np.median(gaps) < 1e-3
    assert_allclose(pickle.loads(pickle.dumps(one)).interval(), one.interval())


def test_new_rows_are_scored_among_themselves(data):
    post = cox(LATE + " + strata(site)", data[:120])
    new = data[120:].assign(site=["east", "west"] * 40)
    y = new[["start", "stop", "event"]]
    wanted = partial_likelihood(
        new[["a", "b"]].to_numpy() @ post.coef, y.to_numpy(), new.site.to_numpy()
    )
    assert post.log_partial_likelihood(new) == pytest.approx(wanted)
    assert post.log_partial_likelihood(new[["a", "b"]], y, strata=new.site) == pytest.approx(wanted)
    doubled = post.log_partial_likelihood(new, weights=2)
    assert doubled == pytest.approx(post.log_partial_likelihood(pd.concat([new, new])))


def test_no_rows_or_no_events_are_scored_as_nothing(data):
    post = cox(LATE + " + strata(C(site))", data)
    assert post.survival(data[:0], [1]).interval().shape == (0, 1, 2)
    assert (
        post.log_partial_likelihood(data[:0])
        == post.log_partial_likelihood(data.assign(event=0))
        == 0
    )


def test_wrong_strata_are_errors(data):
    named, given = cox(LATE + " + strata(site)", data), cox(LATE, data, strata=data.site)
    for call, message in (
        (lambda: named.survival(data.assign(site="east")), "did not see: 'east'"),
        (lambda: given.survival(data, strata="east"), "did not see: 'east'"),
        (lambda: given.survival(data), "Pass strata="),
        (lambda: cox(LATE, data).survival(data, strata=data.site), "has no strata"),
        (lambda: cox(LATE + " + a:strata(site)", data), "crosses strata"),
        (lambda: cox(LATE + " + strata(site)", data, strata=data.site), "Keep one"),
        (lambda: cox(LATE, data, strata=data.site[::-1]), "indexes of data and strata"),
        (lambda: bl.occam_window("a ~ b + strata(site)", data), "applies only"),
    ):
        with pytest.raises(ValueError, match=message):
            call()


def test_rows_with_no_stratum_can_be_dropped(data):
    data.loc[:9, "site"] = None
    wanted = cox(LATE + " + strata(site)", data[10:])
    for options in {"strata": "site"}, {"strata": data.site}:
        assert_allclose(cox(LATE, data, missing="drop", **options).coef, wanted.coef)
