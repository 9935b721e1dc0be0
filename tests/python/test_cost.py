"""Cost follows the number of models: wide terms, many columns and small stacks."""

import subprocess
import sys
import textwrap

import numpy as np
import pandas as pd
import pytest

import bayesleaps as bl


def factors(levels, plain, rows=900):
    """Effects so weak that no factor is surely in or out."""
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.standard_normal((rows, plain))).add_prefix("x")
    y = 0.1 * X.x0 + rng.standard_normal(rows)
    for i, count in enumerate(levels):
        group = rng.permutation(rows) % count
        X.insert(i, f"f{i}", pd.Categorical(group))
        y += 0.2 * rng.standard_normal(count)[group]
    return X, y


def assert_same_average(whole, window, tol=1e-5):
    assert whole.exact
    assert window.exact
    for name in "inclusion", "coef", "coef_sd":
        np.testing.assert_allclose(getattr(whole, name), getattr(window, name), tol, tol / 100)


def run_python(code):
    """In a process of its own, which must end cleanly."""
    start = "import threading, numpy as np, pandas as pd, bayesleaps as bl\n"
    start += "rng = np.random.default_rng(0)\n"
    command = [sys.executable, "-W", "ignore", "-c", start + textwrap.dedent(code)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize("evidence", [bl.GPrior(0.5), bl.HyperG(), bl.GaussianPrior(0.02)])
@pytest.mark.parametrize(
    ("levels", "max_size"), [([150], None), ([70, 90, 40, 3], None), ([20, 9, 9, 3], 29)]
)
def test_wide_terms_are_summed_exactly(levels, max_size, evidence):
    data = factors(levels, plain=3)
    options = {"evidence": evidence, "model_prior": bl.Uniform(), "max_size": max_size}
    window = bl.occam_window(*data, ratio=np.inf, **options)
    assert_same_average(bl.average(*data, **options), window)


def test_wide_terms_that_are_surely_in_cost_no_branches():
    X, y = factors([70] * 6, plain=2, rows=3000)
    for name in X.columns[:6]:
        y += 5 * np.sin(X[name].cat.codes)
    whole = bl.average(X, y)
    assert whole.search.nodes < 10
    assert_same_average(whole, bl.average(X, y, tol=0))


def test_wide_terms_are_sampled():
    data = factors([70, 20], plain=2, rows=300)
    options = {"evidence": bl.GPrior(0.5), "time_limit": None}
    sampled = bl.average(*data, method="sample", tol=0.02, **options)
    np.testing.assert_allclose(sampled.inclusion, bl.average(*data, **options).inclusion, atol=0.05)


@pytest.mark.parametrize("evidence", [bl.ZellnerSiow(), bl.GaussianPrior(0.5)])
@pytest.mark.parametrize("rows", [20, 45, 200])
def test_pairs_are_summed_exactly(rows, evidence):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, 70)) + rng.standard_normal((rows, 1))
    y = 0.3 * X[:, 0] + rng.standard_normal(rows)
    options = {"evidence": evidence, "model_prior": bl.Uniform(), "max_size": 2}
    window = bl.occam_window(X, y, ratio=np.inf, **options)
    assert_same_average(bl.average(X, y, tol=0, **options), window)


def test_pairs_of_many_columns_are_visited_once():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((574, 1001))
    whole = bl.average(X, X[:, 0] + rng.standard_normal(574), method="enumerate", max_size=2)
    assert whole.exact
    assert whole.search.nodes < 3 * 1001 * 1002 / 2


def test_memory_for_a_wide_factor_is_the_windows():
    code = """
        import resource
        group, x = np.arange(4000) % 700, rng.normal(size=4000)
        X = pd.DataFrame({{"x": x, "z": rng.normal(size=4000), "f": pd.Categorical(group)}})
        assert bl.{}(X, x + 3 * rng.normal(size=700)[group] + rng.normal(size=4000)).exact
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    """
    whole, window = (int(run_python(code.format(name))) for name in ("average", "occam_window"))
    assert whole < 2 * window


def test_a_small_stack_is_enough():
    run_python("""
        wide, tall = rng.normal(size=(300, 2000)), rng.normal(size=(1500, 700))
        few, many = wide[:, 0] + rng.normal(size=300), tall.sum(axis=1) + rng.normal(size=1500)
        def fit():
            assert bl.average(wide, few, method="enumerate", max_size=1, threads=1).exact
            bl.average(wide, few, tol=0.05, threads=1).summary()
            bl.average(tall[:, :120], many, method="enumerate", threads=1, time_limit=1)
            bl.occam_window(tall, many, strict=True, threads=1, time_limit=2).summary()
        threading.stack_size(256 * 1024)
        threading.Thread(target=fit).start()
    """)


@pytest.mark.parametrize("executor", ["None", "Inline()"])
def test_the_interpreter_can_exit_during_a_fit(executor):
    run_python(f"""
        import concurrent.futures as futures, time
        class Inline(futures.Executor):
            def submit(self, function, *arguments):
                future = futures.Future()
                future.set_result(function(*arguments))
                return future
        class SlowToExit:
            def __del__(self, sleep=time.sleep):
                sleep(0.3)
        slow = SlowToExit()
        options = {{"method": "enumerate", "tol": 0, "executor": {executor}}}
        data = bl.datasets.fls()
        threading.Thread(target=bl.average, args=data, kwargs=options, daemon=True).start()
        time.sleep(0.3)
    """)


@pytest.mark.parametrize("options", [{}, {"method": "enumerate"}, {"method": "sample"}, None])
def test_a_wide_search_with_no_time_returns_a_model(options):
    data = bl.reduce(*factors([800, 700], plain=2, rows=2500))
    fit = bl.occam_window if options is None else bl.average
    with pytest.warns(bl.NotProvenWarning):
        posterior = fit(data, time_limit=1e-9, **(options or {}))
    assert posterior.search.stop_reason == "time_limit"
    assert np.isfinite(posterior.inclusion).all()
