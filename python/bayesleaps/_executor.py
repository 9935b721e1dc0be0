"""Carries the core's units of work through a `concurrent.futures.Executor`."""

import os
import platform
import queue
import uuid
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any, NamedTuple

from . import _core

# The core looks at the clock and at Ctrl-C between waits, so this matches its own callbacks.
_WAIT_SECONDS = 0.02
# A job up to this size travels with every task. A larger one goes only to workers that ask,
# which costs a round trip. The size is a judgement: 2 ms on a gigabit link.
_SMALL_JOB_BYTES = 256_000

# In a worker: the last job, so that a large one arrives and is unpacked once.
_last_job: tuple[str, _core.Job] | None = None


def _run(key: str, job: bytes | None, task: bytes) -> bytes | str:
    """Runs in a worker. One that lacks the job asks for it by returning its own name."""
    global _last_job
    known = _last_job
    if known is None or known[0] != key:
        if job is None:
            return f"{platform.node()} {os.getpid()}"
        known = _last_job = key, _core.Job(job)
    return known[1].run(task)


class _Sent(NamedTuple):
    number: int
    task: bytes
    deliveries: int
    """How many tasks that carried the job had come back when this one left."""
    asker: str | None
    """The worker for which it carries the job."""


class Courier:
    """What `_core.Executor` calls during one fit."""

    def __init__(self, executor: Any, on_interrupt: Callable[[BaseException], None]) -> None:
        if not isinstance(executor, Executor):
            raise TypeError(
                "executor must be a concurrent.futures.Executor, such as a Dask client's "
                f"get_executor(), not {type(executor).__name__}."
            )
        self._executor = executor
        self._on_interrupt = on_interrupt
        self._key = ""
        self._job = b""
        self._running: dict[Future[bytes | str], _Sent] = {}
        self._done: queue.SimpleQueue[Future[bytes | str]] = queue.SimpleQueue()
        self._deliveries = 0
        # For each worker that the job is on its way to, the other tasks that it has turned back.
        self._held: dict[str, dict[int, bytes]] = {}

    def begin(self, job: bytes) -> None:
        if job != self._job:
            self._key, self._job = uuid.uuid4().hex, job

    def submit(self, number: int, task: bytes, asker: str | None = None) -> None:
        job = self._job if asker or len(self._job) <= _SMALL_JOB_BYTES else None
        future = self._executor.submit(_run, self._key, job, task)
        self._running[future] = _Sent(number, task, self._deliveries, asker)
        future.add_done_callback(self._done.put)

    def collect(self) -> tuple[int, bytes] | None:
        try:
            future = self._done.get(timeout=_WAIT_SECONDS)
            return self._receive(future) if future in self._running else None
        except queue.Empty:
            return None
        except KeyboardInterrupt as interrupt:
            self._on_interrupt(interrupt)
            return None

    def cancel(self, number: int) -> None:
        """The core cancels all that is under way at once, so no held task is left stranded."""
        for future, sent in list(self._running.items()):
            if sent.number == number:
                del self._running[future]
                future.cancel()
        self._held.clear()

    def abandon(self) -> None:
        while self._running:
            self._running.popitem()[0].cancel()

    def _receive(self, future: Future[bytes | str]) -> tuple[int, bytes] | None:
        sent = self._running.pop(future)
        result = future.result()
        if sent.asker:
            self._deliveries += 1
            for number, task in self._held.pop(sent.asker, {}).items():
                self.submit(number, task)
        if isinstance(result, bytes):
            return sent.number, result
        if result in self._held:
            self._held[result][sent.number] = sent.task
        elif sent.deliveries < self._deliveries:
            # The worker may have been given the job since.
            self.submit(sent.number, sent.task)
        else:
            self._held[result] = {}
            self.submit(sent.number, sent.task, asker=result)
        return None
