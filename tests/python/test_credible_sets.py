import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import linalg

import bayesleaps as bl
from bayesleaps.sklearn import BMARegressor
from test_storage import FAMILIES, SEARCHES, response

REGION = {"x0", "x1", "x2"}


def linked(seed, family="gaussian"):
    """x1 has two near copies, and x4 none."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((200, 8))
    X[:, [0, 2]] = X[:, [1]] + 0.003 * X[:, [0, 2]]
    return X, response(rng, X, family)


@pytest.mark.parametrize("search", SEARCHES.values(), ids=SEARCHES)
@pytest.mark.parametrize("family", FAMILIES)
def test_sets_hold_each_signal_in_every_family_and_search(search, family):
    post = search(*linked(0, family), family=family)
    sets = post.credible_sets()
    assert [set(each.terms) for each in sets] == [{"x4"}, REGION]
    for terms, prob in sets:
        assert prob == pytest.approx(post.any_inclusion(terms))
        assert prob >= 0.95
        assert (np.diff([post.inclusion[post.terms.index(term)] for term in terms]) <= 0).all()
    assert pickle.loads(pickle.dumps(post)).credible_sets() == sets


@pytest.mark.parametrize(("level", "least"), [(0.95, 0.5), (0.6, 0.8), (0.99, 0)])
def test_sets_meet_their_definition_on_the_crime_data(level, least):
    X, y = bl.datasets.uscrime()
    post = bl.occam_window(X, y, ratio=1000)
    which = pd.DataFrame(post.models.which, columns=post.terms)
    sets = post.credible_sets(level, least)
    members = [term for each in sets for term in each.terms]
    assert len(members) == len(set(members))
    assert {"Po1", "Ineq"} <= set(members)
    for terms, prob in sets:
        assert level <= prob == pytest.approx(post.models.prob @ which[list(terms)].any(axis=1))
        assert all(abs(X[a].corr(X[b])) >= least for a, b in combinations(terms, 2))
    assert post.any_inclusion([]) == 0
    assert post.any_inclusion(["So", "So"]) == pytest.approx(post.inclusion[1])


def test_wide_terms_are_correlated_by_their_closest_directions():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60, 4))
    X[:, 2] = X[:, 0] + 0.05 * X[:, 2]
    y = X[:, 0] + X[:, 2] + rng.standard_normal(60)
    post = bl.average(X, y, groups={"a": [0, 1], "b": [2, 3]})
    centred = X - X.mean(axis=0)
    closest = np.cos(linalg.subspace_angles(centred[:, :2], centred[:, 2:]).min())
    assert [len(each.terms) for each in post.credible_sets(0.999, closest - 1e-5)] == [2]
    assert post.credible_sets(0.999, closest + 1e-5) == []


def test_the_summary_the_median_model_and_the_selector_know_of_sets():
    X, y = linked(0)
    post = bl.average(X, y)
    assert post.inclusion[:3].max() < 0.5
    assert "At least one is in, with probability 1.000: 'x" in str(post.summary())
    with pytest.warns(UserWarning, match="leaves out 1 credible set"):
        post.median_model()
    selector = BMARegressor().fit(X, y)
    assert selector.get_support(indices=True).tolist() == [post.inclusion[:3].argmax(), 4]
    assert selector.set_params(credible_sets=False).get_support(indices=True).tolist() == [4]


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_pool_has_sets(family):
    post = bl.pool([bl.average(*linked(seed, family), family=family) for seed in range(3)])
    for each in post, pickle.loads(pickle.dumps(post)):
        assert [set(found.terms) for found in each.credible_sets()] == [{"x4"}, REGION]


def test_forced_terms_are_surely_in_and_in_no_set():
    post = bl.average(*linked(0), always="x4")
    assert post.any_inclusion(["x4", "x7"]) == 1
    assert [set(each.terms) for each in post.credible_sets()] == [REGION]
    for options in {"level": 95}, {"level": 0}, {"min_correlation": 2}:
        with pytest.raises(ValueError, match=next(iter(options))):
            post.credible_sets(**options)
