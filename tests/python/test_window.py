import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import bayesleaps as bl
from brute_force import (
    EVIDENCES,
    Case,
    all_bic_scores,
    assert_same_window,
    brute_force,
    model_priors,
    optional_part,
    random_case,
    random_data,
)


@pytest.mark.parametrize("batch", range(10))
def test_random_problems_match_brute_force(batch):
    for seed in range(50 * batch, 50 * batch + 50):
        rng = np.random.default_rng(seed)
        case = random_case(rng, 1 + seed % 16)
        ratio = rng.choice([1.5, 5, 20, 100, 1000])
        posterior = bl.occam_window(case.X, case.y, ratio=ratio, **case.options())
        assert_same_window(posterior, case, all_bic_scores(case), ratio)


@pytest.mark.parametrize("name", bl.instruction_sets()[1:])
def test_other_instruction_sets(name):
    tests = [f"{__file__}::test_random_problems_match_brute_force"]
    tests += [os.path.join(os.path.dirname(__file__), "test_kernels.py")]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests]
    run = subprocess.run(
        command, env=os.environ | {"BAYESLEAPS_ISA": name}, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.parametrize("evidence", EVIDENCES, ids=repr)
def test_every_evidence_with_every_model_prior(evidence):
    rng = np.random.default_rng(EVIDENCES.index(evidence))
    for groups in None, {"a": [1, 4], "b": [5, 6, 8]}:
        base = random_case(rng, 9, evidence=evidence, groups=groups, always=(0,))
        for prior in model_priors(len(base.terms()), rng):
            case = replace(base, model_prior=prior, max_size=rng.choice([None, None, 5]))
            truth = brute_force(case)
            for ratio in 20, 1e4:
                posterior = bl.occam_window(case.X, case.y, ratio=ratio, **case.options())
                assert_same_window(posterior, case, truth, ratio, 1e-7)
            best = truth.log_evidence[truth.score.argmax()]
            assert posterior.models.log_evidence[0] == pytest.approx(best, abs=1e-8)
            prior_inclusion = optional_part(posterior, case, posterior.prior_inclusion)
            np.testing.assert_allclose(prior_inclusion, truth.prior_inclusion, atol=1e-12)


def ranked(truth, ratio):
    order = np.argsort(-truth.score)
    return truth.which[order[: len(truth.window(ratio))]]


@pytest.mark.parametrize("seed", range(8))
def test_nbest_and_strict(seed):
    groups = {"a": [0, 1, 2]} if seed % 2 else None
    case = random_case(np.random.default_rng(seed), 10, always=(), groups=groups)
    window = ranked(brute_force(case), 500)
    sizes = window.sum(axis=1)
    places = np.array([np.sum(sizes[:i] == size) for i, size in enumerate(sizes)])
    beaten = np.array([np.all(window[:i] <= row, axis=1).any() for i, row in enumerate(window)])
    for options, kept in ({"nbest": 3}, places < 3), ({"strict": True}, ~beaten):
        posterior = bl.occam_window(case.X, case.y, ratio=500, **options, **case.options())
        np.testing.assert_array_equal(posterior.models.which, window[kept])


@pytest.mark.parametrize("seed", range(12))
def test_max_models_is_judged_against_the_final_best(seed):
    rng = np.random.default_rng(seed)
    X, y = random_data(rng, 150, 26)
    # A pair that pays only together is found late, after many models have been kept.
    X[:, 1] = X[:, 0] + 0.01 * X[:, 0].std() * (hidden := rng.standard_normal(150))
    y = y + hidden * y.std()
    count = len(bl.occam_window(X, y).models)
    assert len(bl.occam_window(X, y, max_models=count).models) == count
    if count > 1:
        with pytest.raises(ValueError, match=r"max_models.*ratio.*average"):
            bl.occam_window(X, y, max_models=count - 1)


def test_an_endless_window_is_refused():
    X, y = random_data(np.random.default_rng(0), 300, 60)
    with pytest.raises(ValueError, match="max_models"):
        bl.occam_window(X, y, ratio=np.inf, max_models=5000, time_limit=None)


@pytest.mark.parametrize("seed", range(10))
def test_more_columns_than_rows(seed):
    rng = np.random.default_rng(seed)
    n, p, max_size = (10, 14, 4) if seed % 2 else (20, 70, 2)
    X, y = random_data(rng, n, p)
    X[:, 3] = X[:, 5]
    evidence = [bl.BIC(), bl.GPrior("n"), bl.GaussianPrior(1)][seed % 3]
    groups = {"a": [0, 1]} if seed > 5 else None
    case = Case(X, y, evidence, groups=groups, max_size=max_size, weights=rng.uniform(0.5, 2, n))
    assert_same_window(bl.occam_window(X, y, **case.options()), case, brute_force(case), 20)


def test_ties_come_in_one_order_on_any_number_of_threads():
    rng = np.random.default_rng(1)
    X = rng.standard_normal((150, 70))
    X[:, 60:63] = X[:, :3]
    y = X[:, :6].sum(axis=1) + 2 * rng.standard_normal(150)
    first, *others = (bl.occam_window(X, y, threads=t, time_limit=None) for t in (1, 2, 7))
    for other in others:
        np.testing.assert_array_equal(other.models.which, first.models.which)
        np.testing.assert_array_equal(other.models.prob, first.models.prob)


def test_every_column_a_signal():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((500, 40))
    posterior = bl.occam_window(X, X.sum(axis=1) + rng.standard_normal(500))
    assert posterior.models.which.tolist() == [[True] * 40]
    assert posterior.search.nodes <= 100


def test_the_share_of_the_whole_posterior():
    X, y = bl.datasets.uscrime()
    posterior = bl.occam_window(X, y, share=True)
    everything = bl.occam_window(X, y, ratio=np.inf)
    assert posterior.window_share == pytest.approx(everything.models.prob[:115].sum(), abs=1e-7)
    assert not posterior.window_share_is_bound
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 80))
    wide = bl.occam_window(X, X[:, 0] + rng.standard_normal(400), share=True)
    assert wide.window_share_is_bound
    assert 0 < wide.window_share < 0.9


@pytest.mark.parametrize("difference", [0, 1e-12])
@pytest.mark.parametrize("original", [0, 50])
def test_a_copied_column_costs_little(original, difference):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1000, 100))
    y = X[:, :5].sum(axis=1) + rng.standard_normal(1000)
    plain = bl.occam_window(X, y, threads=1, time_limit=None)
    X[:, -1] = X[:, original] + difference * rng.standard_normal(1000)
    copied = bl.occam_window(X, y, threads=1, time_limit=None)
    assert copied.inclusion[-1] == pytest.approx(copied.inclusion[original], abs=1e-6)
    assert copied.search.models_scored < 20 * plain.search.models_scored
