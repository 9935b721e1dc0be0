"""Contrasts between rows, and ratios."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import bayesleaps as bl
import results_oracle as oracle
from test_results_values import EVIDENCE, fitted

ANES = sm.datasets.anes96.load_pandas().data[:400]
COLUMNS = ["age", "educ", "income", "TVnews", "logpopul"]
RESPONSES = {
    "gaussian": ANES.selfLR,
    "binomial": ANES.vote,
    "poisson": ANES.PID,
    "negative_binomial": ANES.PID,
    "gamma": ANES.selfLR,
    "ordinal": ANES.PID // 3,
    "multinomial": ANES.PID // 3,
    "cox": np.c_[ANES.selfLR, ANES.vote],
}


@pytest.mark.parametrize("kind", EVIDENCE)
@pytest.mark.parametrize(("always", "intercept"), [((), True), ((1, 4), True), ((2,), False)])
def test_against_the_formulas(kind, always, intercept):
    post, fits, new = fitted(kind, always, intercept)
    differs = np.random.default_rng(0).random(new.shape) < 0.3
    differs[np.arange(len(new)), np.arange(len(new)) % 6] = True
    rows = np.where(differs, new, new[0] + 1)
    gaps = np.c_[np.zeros(len(new)), rows - (new[0] + 1)]
    loc = gaps @ np.array([fit.mean for fit in fits]).T
    scale = np.sqrt([np.sum(gaps @ fit.shape * gaps, axis=1) for fit in fits]).T
    df, inflation = np.array([(fit.df, fit.inflation) for fit in fits]).T
    holds = differs @ post.models.which.T
    for given in False, True:
        found = post.contrast(rows, new[0] + 1, given_inclusion=given)
        prob = post.models.prob * (holds if given else np.ones_like(holds))
        prob /= prob.sum(axis=1, keepdims=True)
        mean = (prob * loc).sum(axis=1)
        variance = (prob * (inflation * scale**2 + (loc - mean[:, None]) ** 2)).sum(axis=1)
        assert_allclose(found.inclusion, holds @ post.models.prob, rtol=1e-12)
        assert_allclose([found.mean, found.sd], [mean, np.sqrt(variance)], rtol=1e-7, atol=1e-10)
        for i, held in enumerate(holds & (scale > 0)):
            parts = prob[i, held], df[held], loc[i, held], scale[i, held]
            below = oracle.cdf(*parts, 0)
            assert_allclose(found.prob_positive[i], parts[0].sum() - below, atol=1e-8)
            assert_allclose(found.cdf(0)[i], below + prob[i, ~held].sum(), atol=1e-8)


@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize("how", ["window", "enumerate", "sample", "clusters", "pool", "stored"])
@pytest.mark.parametrize("family", RESPONSES)
def test_one_unit_of_a_column_is_its_effect(family, how, given):
    X, options = ANES[COLUMNS], {"family": family, "always": ["educ"]}
    options |= {"cluster": np.arange(400) % 40} if how == "clusters" else {}
    options |= {"method": how} if how in ("enumerate", "sample") else {}
    fit = bl.occam_window if how == "window" else bl.average
    post = fit(X, RESPONSES[family], **options)
    if how == "pool":
        post = bl.pool([post, fit(X.assign(age=X.age[::-1].values), RESPONSES[family], **options)])
    if how == "stored":
        post = pickle.loads(pickle.dumps(post))
    held = np.flatnonzero(post.inclusion > 0)
    found = post.contrast((X.iloc[3].values + np.eye(5))[held], X.iloc[3], given_inclusion=given)
    wanted = post.effects([COLUMNS[j] for j in held], given_inclusion=given)
    assert_allclose(found.to_frame(0.8), wanted.to_frame(0.8), rtol=1e-6, atol=1e-9)


def test_a_spline_by_an_interaction_against_statsmodels():
    formula = "vote ~ bs(age, df=4) + C(educ > 4) * income"
    always = ["bs(age, df=4)", "C(educ > 4):income"]
    post = bl.occam_window(formula, ANES, family="binomial", always=always)
    fit = smf.glm(formula, ANES, family=sm.families.Binomial()).fit(tol=1e-12)
    gaps = fit.model.exog[5:9] - fit.model.exog[0]
    wanted = fit.t_test(gaps)
    found = post.contrast(ANES[5:9], ANES.iloc[0])
    assert_allclose([found.mean, found.sd], [wanted.effect, wanted.sd], rtol=1e-5)
    assert_allclose(found.ratios()[["lower", "upper"]], np.exp(wanted.conf_int()), rtol=1e-5)
    assert found.names == ("5", "6", "7", "8")
    assert found.to_frame().index.equals(ANES.index[5:9])


def test_a_spline_that_rounds_differently_is_still_the_same():
    post = bl.average("selfLR ~ cr(income, df=5) + ns(age, 3) + logpopul + TVnews", ANES)
    found = post.contrast(ANES.assign(TVnews=ANES.TVnews + 1), ANES)
    assert_allclose(found.inclusion, post.inclusion[-1])
    same = post.contrast(ANES[[*ANES]].iloc[[7] * 50], ANES.iloc[7])
    assert not np.any([same.inclusion, same.mean, same.sd, *same.interval().T])
    given = post.contrast(ANES[7:8], ANES.iloc[7], given_inclusion=True)
    assert np.isnan([given.mean, given.sd, *given.interval().T]).all()


def test_offsets_classes_and_absorbed_levels():
    counts = bl.average("PID ~ income + offset(log(age))", ANES, family="poisson")
    linear = counts.predict(ANES[:4]).linear.mean
    assert_allclose(counts.contrast(ANES[:4], ANES[:1]).mean, linear - linear[0], atol=1e-12)
    classes = bl.average(ANES[COLUMNS], RESPONSES["multinomial"], family="multinomial")
    assert classes.contrast(ANES[1:3], ANES[:1]).names == ("1 (1)", "1 (2)", "2 (1)", "2 (2)")
    panel = bl.average("selfLR ~ age + income", ANES, absorb="educ", cluster=False)
    older = panel.contrast(ANES[:3].assign(age=ANES.age[:3] + 10), ANES[:3])
    assert_allclose(older.sd, 10 * panel.coef_sd[0])
    with pytest.raises(ValueError, match="differ in 'educ'"):
        panel.contrast(ANES, ANES[:1])
    assert_allclose(
        panel.contrast({"age": 10, "income": 0}, {"age": 0, "income": 0}).sd, older.sd[0]
    )
    with pytest.raises(ValueError, match="same exposure"):
        counts.contrast(ANES[:4], ANES[:1]).ratios()
    cox = bl.average("Surv(selfLR, vote) ~ age + strata(educ)", ANES, family="cox")
    assert cox.contrast(ANES[:9].assign(age=1), ANES[:9]).sd.all()
    with pytest.raises(ValueError, match=r"differ in 'strata\(educ\)'"):
        cox.contrast(ANES, ANES[:1])


def test_any_storage_and_later_changes():
    X = ANES[COLUMNS].to_numpy().round()
    post = bl.average(X, ANES.vote, family="binomial")
    found = post.contrast(X, X[0])
    assert_allclose(post.contrast(sparse.csr_array(X), X[0].astype(np.int8)).sd, found.sd)
    wanted = post.contrast(X, X[0]).ratios()
    X[:] = 0
    assert_array_equal(pickle.loads(pickle.dumps(found)).ratios(), wanted)
    assert post.contrast(X[:0], X[0]).to_frame().shape == (0, 6)


def test_a_huge_effect_shared_by_twins_keeps_its_spread():
    rng = np.random.default_rng(0)
    x = rng.normal(size=50)
    post = bl.average(np.c_[x, x], x + 1e-9 * rng.normal(size=50))
    found = post.contrast([[1, 0]], [0, 0], given_inclusion=True)
    assert_allclose(found.sd, post.effects(0, given_inclusion=True).sd, rtol=1e-6)
    assert 0 < found.sd[0] < 1e-9


def test_ratios_show_what_an_improbable_term_would_do():
    post = bl.average(ANES[COLUMNS], ANES.vote, family="binomial")
    table = post.ratios(level=0.8)
    assert list(table.loc["TVnews", ["lower", "upper"]]) == [1, 1]
    given = post.effects(given_inclusion=True)
    wanted = np.exp(np.c_[given.mean, given.interval(0.8)])
    assert_allclose(table[["given_ratio", "given_lower", "given_upper"]], wanted)
    assert_allclose(post.ratios(given_inclusion=True, level=0.8), np.c_[post.inclusion, wanted])


@pytest.mark.parametrize(
    ("X", "reference", "message"),
    [
        (ANES[:5], ANES[:2], "reference has 2 rows"),
        (ANES[:5], ANES[5:10], "index"),
        (ANES[:5], {"age": 50}, "In reference.*'educ'"),
        (ANES[:5], ANES[:1].assign(age=np.nan), "In reference.*missing"),
        (ANES[:5].assign(age=1e300), ANES[:1], "too large"),
        (ANES[:5], None, "reference"),
    ],
)
def test_bad_input(X, reference, message):
    post = bl.average(ANES[COLUMNS], ANES.selfLR)
    with pytest.raises((TypeError, ValueError), match=message):
        post.contrast(pd.DataFrame(X), reference)
