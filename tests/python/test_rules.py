"""`requires` and `exclusive`, in all three searches."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
import pytest
from scipy.special import logsumexp

import bayesleaps as bl
from brute_force import (
    EVIDENCES,
    assert_same_window,
    brute_force,
    model_priors,
    optional_part,
    random_case,
)
from family_oracle import NAMES, options_of, simulate


def random_rules(rng, terms):
    """Chains and overlapping lists that leave each of these terms in some model."""
    while True:
        order = rng.permutation(terms)
        needs = {int(order[i]): [int(order[rng.integers(i)])] for i in range(1, rng.integers(1, 5))}
        lists = [
            rng.choice(terms, rng.integers(2, 5), replace=False).tolist()
            for _ in range(rng.integers(1, 4))
        ]

        def allowed(chosen, needs=needs, lists=lists):
            return all(set(needs.get(t, ())) <= chosen for t in chosen) and all(
                len(chosen.intersection(each)) < 2 for each in lists
            )

        def closure(term, needs=needs):
            return {term}.union(*map(closure, needs.get(term, ())))

        if all(allowed(closure(term)) for term in range(terms)):
            return needs, lists, allowed


def ruled_case(seed, p=10):
    rng = np.random.default_rng(seed)
    case = random_case(rng, p, evidence=EVIDENCES[seed % len(EVIDENCES)])
    free = [j for j in range(p) if j not in case.always]
    if seed % 3 == 0:
        case.groups = {"pair": free[1:3]}
    if seed % 4 == 1:
        case.X[:, free[-1]] = case.X[:, free[0]]
    if seed % 5 == 2:
        case.max_size = 4
    terms = case.terms()
    case.model_prior = [p for j, p in enumerate(model_priors(len(terms), rng)) if j != 3][seed % 6]
    needs, lists, allowed = random_rules(rng, len(terms))
    # A copy that needs its original would be redundant, not dependent.
    while seed % 4 == 1 and {0, len(terms) - 1} & set(needs):
        needs, lists, allowed = random_rules(rng, len(terms))
    name = [f"x{own[0]}" if len(own) == 1 else "pair" for own in terms]
    rules = {
        "requires": {name[term]: [name[each] for each in own] for term, own in needs.items()},
        "exclusive": [[name[term] for term in own] for own in lists],
    }
    return case, rules, brute_force(case, allowed)


@pytest.mark.parametrize("seed", range(36))
def test_linear_searches_equal_brute_force(seed):
    case, rules, truth = ruled_case(seed)
    options = case.options() | rules
    assert_same_window(bl.occam_window(case.X, case.y, ratio=500, **options), case, truth, 500)
    for tol in 0, 1e-7:
        whole = bl.average(case.X, case.y, method="enumerate", tol=tol, **options)
        found = optional_part(whole, case, whole.inclusion)
        np.testing.assert_allclose(found, truth.inclusion, atol=1e-6)
    np.testing.assert_allclose(whole.coef, truth.moments()[0][1:], atol=1e-5 * whole.coef_sd.max())
    if seed % 4 != 1:
        prior = optional_part(whole, case, whole.prior_inclusion)
        np.testing.assert_allclose(prior, truth.prior_inclusion, atol=1e-9)
    sampled = bl.average(case.X, case.y, method="sample", **options)
    miss = np.abs(optional_part(sampled, case, sampled.inclusion) - truth.inclusion)
    assert np.all(miss <= 5 * optional_part(sampled, case, sampled.inclusion_error) + 1e-3)
    held = {tuple(row) for row in optional_part(sampled, case, sampled.models.which)}
    assert held <= set(map(tuple, truth.which))


def restricted(everything, allowed):
    """The scores of the allowed models, from a window that holds all."""
    models = everything.models
    kept = [allowed(set(np.flatnonzero(row).tolist())) for row in models.which]
    scores = models.log_evidence[kept]
    return models.which[kept], np.exp(scores - logsumexp(scores))


@pytest.mark.parametrize("seed", range(2 * len(NAMES)))
def test_other_families_keep_the_allowed_models(seed):
    name = NAMES[seed % len(NAMES)]
    X, y = simulate(name, 150, 8, seed)
    needs, lists, allowed = random_rules(np.random.default_rng(seed), 8)
    options = options_of(name) | {"evidence": bl.BIC(), "model_prior": bl.Uniform()}
    which, prob = restricted(bl.occam_window(X, y, ratio=np.inf, **options), allowed)
    options |= {"requires": needs, "exclusive": lists}
    window = bl.occam_window(X, y, ratio=200, **options)
    assert set(map(tuple, window.models.which)) == set(map(tuple, which[prob > prob[0] / 200]))
    whole = bl.average(X, y, method="enumerate", **options)
    np.testing.assert_allclose(whole.inclusion, prob @ which, atol=2e-6)
    sampled = bl.average(X, y, method="sample", tol=0.01, **options)
    assert np.all(np.abs(sampled.inclusion - prob @ which) <= 5 * sampled.inclusion_error + 2e-3)


@pytest.mark.parametrize("p", [40, 120])
def test_rivals_that_would_pay_together_do_not_hold_up_a_proof(p):
    """Every superset of two rivals beats the window, so the tree itself must know the rule."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100, p))
    y = X[:, :6].sum(axis=1) + 0.3 * rng.standard_normal(100)
    options = {"evidence": bl.GPrior("n"), "model_prior": bl.Bernoulli(0.02)}
    options |= {"max_size": 4 if p > 100 else None}
    window = bl.occam_window(X, y, exclusive=[[0, 1, 2], [3, 4, 5]], **options)
    best = {}
    for one, other in np.ndindex(3, 3):
        kept = [one, 3 + other, *range(6, p)]
        part = bl.occam_window(X[:, kept], y, ratio=1, **options)
        terms = tuple(f"x{kept[j]}" for j in np.flatnonzero(part.models.which[0]))
        best[terms] = part.models.log_evidence[0] + len(terms) * np.log(0.02 / 0.98)
    assert window.exact
    assert window.models.terms[0] == max(best, key=best.get)


def test_polynomial_orders_are_nested_and_equally_likely():
    rng = np.random.default_rng(1)
    x = rng.uniform(-1, 1, 60)
    X, y = x[:, None] ** np.arange(1, 31), x**3 + 0.1 * rng.standard_normal(60)
    options = {"requires": {j: j - 1 for j in range(1, 8)}, "model_prior": bl.Uniform()}
    post = bl.average(X[:, :8], y, tol=0, **options)
    assert sorted(post.models.size) == list(range(9))
    np.testing.assert_allclose(post.prior_size_prob, 1 / 9)
    assert post.models.terms[0] == ("x0", "x1", "x2")


def test_a_sample_of_wide_data_crosses_between_rivals():
    rng = np.random.default_rng(2)
    X = rng.standard_normal((80, 1500))
    y = X[:, 0] + X[:, 1] + 0.2 * rng.standard_normal(80)
    X[:, 1] *= np.sign(X[:, 1] @ y)
    post = bl.average(X, y, exclusive=["x0", "x1"], max_size=2, method="sample")
    exact = bl.average(X, y, exclusive=["x0", "x1"], max_size=2, method="enumerate")
    assert exact.inclusion[:2].sum() == pytest.approx(1, abs=1e-6)
    np.testing.assert_allclose(post.inclusion, exact.inclusion, atol=0.02)


def test_the_rivals_of_a_forced_term_are_in_no_model():
    X, y = bl.datasets.uscrime()
    post = bl.average(X, y, always="Po1", exclusive=[["Po1", "Po2"]], model_prior=bl.Uniform())
    less = bl.average(X.drop(columns="Po2"), y, always="Po1", model_prior=bl.Uniform())
    place = post.terms.index("Po2")
    assert post.inclusion[place] == post.prior_inclusion[place] == 0
    np.testing.assert_allclose(np.delete(post.inclusion, place), less.inclusion, atol=2e-6)


def test_the_median_model_holds_one_of_two_tied_rivals():
    half = np.random.default_rng(3).standard_normal((90, 2))
    X = np.vstack([half, half[:, ::-1]])
    post = bl.average(X, X.sum(axis=1) + np.tile(np.sin(np.arange(90)), 2), exclusive=[[0, 1]])
    with pytest.warns(UserWarning, match="break a rule"):
        assert pickle.loads(pickle.dumps(post)).median_model().inclusion.sum() == 1


def test_rules_reach_reduced_data_chunks_and_executors():
    case, rules, _ = ruled_case(7)
    options = {"fit_intercept": True, **rules}
    direct = bl.occam_window(case.X, case.y, **options)
    chunks = [(case.X[:20], case.y[:20]), (case.X[20:], case.y[20:])]
    with ThreadPoolExecutor(2) as executor:
        for data in bl.reduce(case.X, case.y, **options), bl.reduce_chunks(chunks, **options):
            assert bl.occam_window(data, executor=executor).models.terms == direct.models.terms


def test_formulas_take_rules_beside_heredity():
    X, y = bl.datasets.uscrime()
    post = bl.occam_window(
        "y ~ Po1 * Ed + Po2 * Ineq + I(Ed ** 2)",
        X.assign(y=y),
        exclusive=[["Po1", "Po2"]],
        requires={"I(Ed ** 2)": "Ed"},
        ratio=np.inf,
    )
    needs = {"Po1:Ed": {"Po1", "Ed"}, "Po2:Ineq": {"Po2", "Ineq"}, "I(Ed ** 2)": {"Ed"}}
    sets = (set(c) for size in range(8) for c in combinations(post.terms, size))
    allowed = [c for c in sets if not {"Po1", "Po2"} <= c and all(needs.get(t, c) <= c for t in c)]
    assert set(map(frozenset, post.models.terms)) == set(map(frozenset, allowed))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"requires": {"M": "Ed", "Ed": "M"}}, "'M'.* need each other"),
        ({"requires": {"M": "Ed"}, "exclusive": [["M", "Ed"]]}, "contradict.*'M', 'Ed'"),
        ({"requires": {"M": ["Ed", "So"]}, "exclusive": [["So", "Ed"]]}, "a model with 'M'"),
        ({"always": ["M", "Ed"], "exclusive": [["M", "Ed"]]}, "contradict.*always"),
        ({"always": ["M", "So"], "requires": {"M": "Ed"}, "exclusive": ["So", "Ed"]}, "contradict"),
        ({"groups": {"g": ["M", "Ed"]}, "exclusive": [["M", "Ed"]]}, "'g' twice"),
        ({"exclusive": [["M"]]}, "two terms or more"),
        ({"exclusive": [["M", "Edd"]]}, "'Edd', which is not"),
        ({"requires": {"Edd": "M"}}, "'Edd', which is not"),
        ({"requires": ["M", "Ed"]}, "must be a dict"),
        ({"exclusive": [[0, 1]], "model_prior": bl.Bernoulli([1, 1, *[0.5] * 13])}, "exclusive"),
    ],
)
def test_bad_rules_are_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        bl.occam_window(*bl.datasets.uscrime(), **options)
