"""Time limits, Ctrl-C, the progress bar, threads, forks and bad options."""

import multiprocessing
import signal
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import bayesleaps as bl
from bayesleaps import _watch


def problem(n, p, signals=3, noise=1):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p))
    return X, X[:, :signals].sum(axis=1) + noise * rng.standard_normal(n)


# No search of these could finish, so the tests do not depend on the machine's speed.
ENDLESS = {
    "window": (bl.occam_window, (300, 190), {"ratio": 2}),
    "window of many columns": (bl.occam_window, (1500, 1200), {"max_size": 12, "ratio": 2}),
    "window of few rows": (bl.occam_window, (60, 1500), {"max_size": 4}),
    "sample": (bl.average, (100, 30), {"method": "sample", "tol": 1e-9}),
    "sample of few rows": (bl.average, (60, 5000), {"tol": 1e-9}),
    "enumerate": (bl.average, (100, 50), {"method": "enumerate", "tol": 0}),
}


@pytest.mark.parametrize("kind", ENDLESS)
@pytest.mark.parametrize("time_limit", [1e-9, 0.2])
def test_a_stopped_search_says_so(kind, time_limit):
    fit, shape, options = ENDLESS[kind]
    X, y = problem(*shape)
    with pytest.warns(bl.NotProvenWarning, match="time limit") as caught:
        posterior = fit(X, y, time_limit=time_limit, **options)
    assert caught[0].filename == __file__
    assert "nan" not in str(caught[0].message)
    assert not posterior.exact
    assert posterior.search.stop_reason == "time_limit"
    assert posterior.search.method == ("window" if fit is bl.occam_window else "sample")
    assert "NOT" in str(posterior.summary()).splitlines()[0]
    assert np.isfinite(posterior.predict(X[:2]).sd).all()
    if fit is bl.occam_window:
        assert np.isnan(posterior.inclusion_error).all()


def test_a_window_beyond_proof_is_searched_locally():
    with pytest.warns(bl.NotProvenWarning, match="No proof"):
        posterior = bl.occam_window(*problem(80, 2500), max_size=5, time_limit=None)
    assert not posterior.exact
    np.testing.assert_allclose(posterior.inclusion[:3], 1)


@pytest.fixture
def ctrl_c(monkeypatch):
    """Sends the signal from within the core, once a search has called back so many times."""

    def arm(calls):
        def report(watch, share):
            nonlocal calls
            if (calls := calls - 1) == 0:
                signal.raise_signal(signal.SIGINT)

        monkeypatch.setattr(_watch.Watch, "__call__", report)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield arm
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("kind", ENDLESS)
def test_ctrl_c(kind, ctrl_c):
    fit, shape, options = ENDLESS[kind]
    data = bl.reduce(*problem(*shape))
    ctrl_c(12)
    with pytest.raises(KeyboardInterrupt) as caught:
        fit(data, time_limit=None, **options)
    # The partial sums of an enumeration are no estimate.
    if kind == "enumerate":
        assert caught.value.posterior is None
    else:
        assert not caught.value.posterior.exact
        assert "interrupted" in str(caught.value.posterior.summary())


def test_ctrl_c_during_the_share_keeps_the_window(monkeypatch):
    def interrupted(problem, options):
        options["watch"].error = KeyboardInterrupt()
        return whole(problem, options | {"method": "enumerate", "tol": 0})

    whole = bl._core.average
    monkeypatch.setattr(bl._core, "average", interrupted)
    with pytest.raises(KeyboardInterrupt) as caught:
        bl.occam_window(*problem(200, 45), share=True, time_limit=None)
    assert caught.value.posterior.exact
    assert caught.value.posterior.window_share is None


def test_a_sample_that_stands_in_for_an_enumeration_says_so():
    with pytest.warns(bl.NotProvenWarning, match="enumeration finished.*sampled") as caught:
        posterior = bl.average(*problem(100, 50), method="enumerate", tol=0, time_limit=0.5)
    headline = str(posterior.summary()).splitlines()[0]
    assert "enumeration NOT finished" in headline
    assert "tol" not in headline + str(caught[0].message)


@pytest.mark.parametrize("time_limit", np.geomspace(1e-3, 0.1, 12))
def test_tol_is_unmet_only_by_larger_errors(time_limit):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        posterior = bl.average(*problem(100, 30), method="sample", tol=0.2, time_limit=time_limit)
    met = posterior.inclusion_error.max() <= 0.2
    assert met == (posterior.search.stop_reason == "converged") == (not caught)


@pytest.mark.parametrize("shape", [(3000, 2000), (2000, 3500)])
def test_ctrl_c_while_reducing(shape, ctrl_c):
    ctrl_c(1)
    with pytest.raises(KeyboardInterrupt):
        bl.reduce(*problem(*shape), always=range(1000))


@pytest.mark.parametrize(
    ("progress", "terminal", "shown"),
    [(True, False, True), (None, True, True), (None, False, False), (False, True, False)],
)
def test_the_progress_bar(progress, terminal, shown, monkeypatch, capsys):
    monkeypatch.setattr(_watch, "_SECONDS_BEFORE_BAR", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    with pytest.warns(bl.NotProvenWarning):
        bl.average(*problem(100, 30), method="sample", tol=1e-9, time_limit=0.2, progress=progress)
    assert ("%|" in capsys.readouterr().err) == shown


def inclusions(threads):
    X, y = problem(120, 45)
    return [fit(X, y, threads=threads).inclusion for fit in (bl.occam_window, bl.average)]


def test_python_threads():
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(inclusions, [1, 2, 2, 3]):
            np.testing.assert_array_equal(found, inclusions(1))


def test_fork_after_a_fit():
    wanted = inclusions(2)
    with warnings.catch_warnings():
        # Python warns of other libraries' threads.
        warnings.simplefilter("ignore", DeprecationWarning)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            np.testing.assert_array_equal(pool.apply_async(inclusions, [2]).get(60), wanted)


COMMON = {
    "evidence": ["bic", bl.BIC, bl.Uniform()],
    "model_prior": [0.5, bl.BIC()],
    "max_size": [-1, 1.5, True, "2"],
    "threads": [0, -1, 1.5, 10**6],
    "time_limit": [0, -1, np.nan, "1"],
    "progress": ["yes"],
    "always": [["absent"], [9]],
    "groups": [{"g": [9]}, {"g": []}, [0, 1]],
    "fit_intercept": ["no", None],
    "heredity": ["weak"],
    "missing": ["omit"],
    "family": ["normal"],
}
OWN = {
    bl.occam_window: {
        "ratio": [0.5, np.nan, "20", None],
        "strict": [1],
        "nbest": [0],
        "max_models": [0, np.nan],
    },
    bl.average: {"method": ["mcmc", None], "tol": [-1, 1, np.nan], "seed": [-1, 0.5, None]},
}


@pytest.mark.parametrize("fit", OWN)
def test_bad_options_are_named(fit):
    X, y = problem(30, 4)
    for name, values in (COMMON | OWN[fit]).items():
        for value in values:
            with pytest.raises((TypeError, ValueError), match=name):
                fit(X, y, **{name: value})


def test_what_memory_cannot_hold_is_refused():
    rows = 10_000_000
    X = np.broadcast_to(1.0, (rows, 25_000))
    with pytest.raises(ValueError, match=r"always.*GB of memory"):
        bl.reduce(X, np.arange(rows, dtype=float), always=range(20_000))
    with pytest.raises(ValueError, match="at most 20,000 columns"):
        bl.reduce_chunks([(X[:10], np.arange(10))])
    levels = pd.Categorical(np.arange(rows // 5) % 100_000)
    with pytest.raises(ValueError, match=r"'unit.*GB of memory"):
        bl.reduce(pd.DataFrame({"unit": levels}), np.arange(len(levels)))
    with pytest.raises(ValueError, match="too many models to enumerate"):
        bl.average(*problem(50, 300), method="enumerate")
