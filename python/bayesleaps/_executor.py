"""Carries the core's units of work through a `concurrent.futures.Executor`."""

import queue
import uuid
from concurrent.futures import Executor, Future
from typing import Any

from . import _core
from ._watch import Watch

_WAIT_SECONDS = 0.02
# A job up to this size travels with every task. A larger one goes only to workers that ask.
_SMALL_JOB_BYTES = 256_000

# In a worker: the last job, so that a large one arrives and is unpacked once.
_last_job: tuple[str, _core.Job] | None = None


def _run(key: str, job: bytes | None, task: bytes) -> bytes | None:
    """Runs in a worker. None asks for the job."""
    global _last_job
    known = _last_job
    if known is None or known[0] != key:
        if job is None:
            return None
        known = _last_job = key, _core.Job(job)
    return known[1].run(task)


class Courier:
    """What `_core.Executor` calls during one fit."""

    def __init__(self, executor: Any, watch: Watch) -> None:
        if not isinstance(executor, Executor):
            raise TypeError(
                "executor must be a concurrent.futures.Executor, such as a Dask client's "
                f"get_executor(), not {type(executor).__name__}."
            )
        self._executor = executor
        self._watch = watch
        self._key = ""
        self._job = b""
        self._running: dict[Future[bytes | None], tuple[int, bytes]] = {}
        self._done: queue.SimpleQueue[Future[bytes | None]] = queue.SimpleQueue()

    def begin(self, job: bytes) -> None:
        self.abandon()
        self._key, self._job = uuid.uuid4().hex, job

    def submit(self, number: int, task: bytes, *, with_job: bool = False) -> None:
        job = self._job if with_job or len(self._job) <= _SMALL_JOB_BYTES else None
        future = self._executor.submit(_run, self._key, job, task)
        self._running[future] = number, task
        future.add_done_callback(self._done.put)

    def collect(self) -> tuple[int, bytes] | None:
        try:
            future = self._done.get(timeout=_WAIT_SECONDS)
        except queue.Empty:
            return None
        except KeyboardInterrupt as interrupt:
            self._watch.error = interrupt
            return None
        if future not in self._running:
            return None
        number, task = self._running.pop(future)
        if (result := future.result()) is None:
            self.submit(number, task, with_job=True)
            return None
        return number, result

    def abandon(self) -> None:
        while self._running:
            self._running.popitem()[0].cancel()
