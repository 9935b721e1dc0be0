import multiprocessing
import os
import signal
import threading
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import bayesleaps as bl
from glm_oracle import FAMILIES, simulate

LOCAL_CLUSTER = {
    "n_workers": 2,
    "threads_per_worker": 1,
    "host": "127.0.0.1",
    "dashboard_address": None,
    "silence_logs": 100,
}


@pytest.fixture(scope="module")
def pool():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor:
        yield executor


class Counting(Executor):
    def __init__(self, inner, on_submit=lambda count: None):
        self.inner, self.on_submit, self.sizes = inner, on_submit, []

    def submit(self, function, *arguments):
        self.sizes.append(sum(len(argument or b"") for argument in arguments))
        self.on_submit(len(self.sizes))
        return self.inner.submit(function, *arguments)


def data(n, p):
    rng = np.random.default_rng(p)
    X = rng.standard_normal((n, p)) + rng.standard_normal((n, 1))
    return X, X[:, :6] @ np.linspace(0.2, 1, 6) + rng.standard_normal(n)


def slow_window():
    """A few seconds of search, so that tasks hand back what they have left."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100, 78))
    return X, X[:, :12].sum(axis=1) + 2 * rng.standard_normal(100)


def assert_same(remote, local):
    assert remote.exact == local.exact
    np.testing.assert_array_equal(remote.models.which, local.models.which)
    for name in "inclusion", "inclusion_error", "coef", "coef_sd":
        np.testing.assert_array_equal(getattr(remote, name), getattr(local, name))


@pytest.mark.parametrize(
    ("fit", "shape", "options"),
    [
        (bl.occam_window, (20_000, 30), {"always": [3], "groups": {"g": [0, 9]}, "nbest": 4}),
        (bl.occam_window, (30, 90), {"max_size": 3}),
        (bl.average, (100, 25), {"method": "enumerate", "evidence": bl.GaussianPrior(1)}),
        (bl.average, (100, 25), {"method": "sample", "model_prior": bl.Bernoulli(0.3)}),
        (bl.average, (100, 600), {"tol": 0.02}),
    ],
)
def test_a_process_pool_gives_the_local_answer(pool, fit, shape, options):
    X, y = data(*shape)
    executor = Counting(pool)
    remote = fit(X, y, executor=executor, time_limit=None, **options)
    assert_same(remote, fit(X, y, time_limit=None, **options))
    assert executor.sizes
    if shape[0] > 1000:
        assert max(executor.sizes) < X.nbytes / 100


def test_a_large_job_goes_to_a_worker_once():
    X, y = data(100, 600)
    with ThreadPoolExecutor(1) as inner:
        executor = Counting(inner)
        bl.average(X, y, tol=0.02, executor=executor, time_limit=None)
    assert sum(size > X.nbytes for size in executor.sizes) == 1


def test_a_search_cancels_what_it_abandons():
    class Stuck(Executor):
        def submit(self, function, *arguments):
            assert all(future.cancelled() for future in futures[:1])
            futures.append(Future())
            return futures[-1]

    # The enumeration's one task must be cancelled before the sampler sends any.
    futures = []
    with pytest.warns(bl.NotProvenWarning):
        bl.average(*data(50, 8), method="enumerate", executor=Stuck(), time_limit=1)
    assert all(future.cancelled() for future in futures)


def test_dask_survives_a_killed_worker():
    from distributed import Client, LocalCluster

    X, y = slow_window()
    with LocalCluster(**LOCAL_CLUSTER) as cluster, Client(cluster) as client:
        victim = next(iter(client.run(os.getpid).values()))
        killer = threading.Timer(0.1, os.kill, (victim, signal.SIGKILL))
        executor = Counting(client.get_executor(), lambda count: count == 2 and killer.start())
        remote = bl.occam_window(X, y, executor=executor, time_limit=None)
        killer.join()
    assert_same(remote, bl.occam_window(X, y, time_limit=None))


def test_errors_in_workers_name_the_columns(pool):
    X, _ = data(50, 8)
    with pytest.raises(ValueError, match="exact combination of the columns 'x1', 'x4'"):
        bl.occam_window(X, X[:, 1] - X[:, 4], executor=pool)


def test_the_time_limit_holds():
    X, y = data(140, 130)
    with ThreadPoolExecutor(1) as executor, pytest.warns(bl.NotProvenWarning):
        posterior = bl.occam_window(
            X, y, evidence=bl.GPrior("n"), executor=executor, time_limit=0.3
        )
    assert posterior.search.stop_reason == "time_limit"


def test_other_objects_are_refused():
    with pytest.raises(TypeError, match="get_executor"):
        bl.occam_window(*data(20, 6), executor="dask")


GLM_SEARCHES = [
    (bl.occam_window, 20, {}),
    (bl.average, 13, {"method": "enumerate", "tol": 0}),
    (bl.average, 10, {"method": "sample", "tol": 0.02}),
]


def assert_a_glm_gives_the_local_answer(executor, family, fit, columns, options):
    """With weights, an offset, an estimated dispersion and a column that separates."""
    X, y = simulate(family, 120, columns, 0)
    X[:, 1] = np.arange(120) < 12
    (y[:, 1] if family == "cox" else y)[:12] = 0
    y = 5 * y if family == "poisson" else y
    options = options | {"family": family, "time_limit": None, "always": [2], "offset": X[:, 0] / 9}
    options["evidence"] = bl.BIC()
    options["weights"] = 1 + np.arange(120) % 2
    counting = Counting(executor)
    with pytest.warns(bl.SeparationWarning) as caught:
        remote, local = (fit(X, y, executor=each, **options) for each in (counting, None))
    assert_same(remote, local)
    assert str(caught[0].message) == str(caught[1].message)
    assert counting.sizes


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("search", GLM_SEARCHES)
def test_a_glm_through_a_process_pool(pool, family, search):
    assert_a_glm_gives_the_local_answer(pool, family, *search)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("columns", [8, 300])
def test_a_prior_on_a_glms_slopes_through_a_process_pool(pool, family, columns):
    X, y = simulate(family, 90, columns, 0)
    options = {"family": family, "time_limit": None, "tol": 0.02 if columns > 8 else None}
    assert_same(*(bl.average(X, y, executor=each, **options) for each in (pool, None)))


def test_a_glm_through_dask():
    from distributed import Client, LocalCluster

    with LocalCluster(**LOCAL_CLUSTER) as cluster, Client(cluster) as client:
        for family, search in zip(FAMILIES, GLM_SEARCHES, strict=True):
            assert_a_glm_gives_the_local_answer(client.get_executor(), family, *search)


def test_a_long_glm_window_comes_back_in_slices(pool):
    X, y = simulate("binomial", 200, 18, 1)
    options = {"family": "binomial", "ratio": np.inf, "time_limit": None}
    executor = Counting(pool)
    remote, local = (bl.occam_window(X, y, executor=each, **options) for each in (executor, None))
    assert len(executor.sizes) > 1
    assert len(remote.models) == 2**18
    np.testing.assert_array_equal(remote.models.log_evidence, local.models.log_evidence)
