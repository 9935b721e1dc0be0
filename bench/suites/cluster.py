"""A window through an executor, with one worker and with two."""

from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import ExitStack
from importlib.util import find_spec

import library
from cases import Case
from measure import Result, isolated
from report import Target, note, skipped, table, targets
from settings import Settings


def run(settings: Settings) -> None:
    engines = ["process pool", "Dask"]
    if not find_spec("distributed"):
        skipped(engines.pop(), "dask[distributed] is not installed")
    for case in settings.select(["sdm"]):
        rows, goals = [], []
        for engine in engines:
            one, two = (isolated(window, case, engine, workers) for workers in (1, 2))
            known = all(library.is_known_window(case, result) for result in (one, two))
            speedup = one["seconds"] / two["seconds"]
            rows.append([engine, known, one.time, two.time, speedup])
            goals.append(Target(f"{engine}, two workers over one", speedup, "at least", 1.6))
        note(f"{case.name}, with single-threaded workers on this machine.")
        table(["executor", "as known", "1 worker, s", "2 workers, s", "speed-up"], rows)
        targets(goals)


def window(case: Case, engine: str, workers: int) -> Result:
    executor: Executor
    with ExitStack() as stack:
        if engine == "Dask":
            from distributed import Client

            client = Client(
                n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
            )
            executor = stack.enter_context(client).get_executor()
        else:
            executor = stack.enter_context(ProcessPoolExecutor(workers))
        return library.window(case, executor=executor, time_limit=None)
