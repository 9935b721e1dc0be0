"""Run one measurement in a process of its own, so that timeouts and peak memory mean something.

A suite calls `isolated(task, ...)`. The task is a module-level function that loads its data and
then calls `timed`. Run as a script, this file is the child process.
"""

import math
import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

# Forcing OpenBLAS's kernel or cache size slows numpy and would flatter this library.
_UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
_ONE_THREAD = (
    "OPENBLAS_NUM_THREADS",
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
_READY = "ready to measure"
_PROC = Path("/proc/self")


class Result(dict[str, Any]):
    """A measurement's figures. One that is absent reads as NaN, so a failure spoils no others."""

    failure: str = ""

    def __missing__(self, key: str) -> float:
        return math.nan

    @classmethod
    def failed(cls, why: str, **figures: Any) -> Result:
        result = cls(figures)
        result.failure = why
        return result

    @property
    def time(self) -> float | str:
        """The table cell for the seconds: the figure, or why there is none."""
        return self.failure or self["seconds"]


def isolated(
    task: Callable[..., Result],
    *args: Any,
    timeout: float = 300,
    python: str = sys.executable,
    **kwargs: Any,
) -> Result:
    """`task(*args, **kwargs)` in a fresh interpreter whose BLAS has one thread."""
    with tempfile.TemporaryDirectory() as folder:
        exchange = Path(folder, "exchange")
        exchange.write_bytes(pickle.dumps((task, args, kwargs)))
        failure = run_child([python, __file__, str(exchange)], timeout)
        return Result(pickle.loads(exchange.read_bytes())) if failure is None else failure


def run_child(command: Sequence[str], timeout: float) -> Result | None:
    """Run a child process and return its failure, if any.

    The timeout starts when the child says that it is ready, so it leaves out start-up and loading.
    """
    env = {name: value for name, value in os.environ.items() if name not in _UNSET}
    env |= dict.fromkeys(_ONE_THREAD, "1")
    with (
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=errors) as child,
    ):
        try:
            for line in child.stdout or ():
                if line.decode().strip() == _READY:
                    break
            child.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            return Result.failed(f"over {timeout:g}", at_least=timeout)
        finally:
            child.kill()
        if child.returncode == 0:
            return None
        errors.seek(0)
        print(f"A measurement ended with code {child.returncode}:", file=sys.stderr)
        print(*errors.readlines()[-6:], sep="", file=sys.stderr)
        return Result.failed("failed")


def timed[T](call: Callable[[], T], repeat_for: float = 0.5) -> tuple[T, Result]:
    """The value and cost of the fastest call, repeating for as long as `repeat_for` seconds allow.

    `megabytes` is the first call's peak of resident memory above its start (Linux only).
    """
    print(_READY, flush=True)
    if sys.platform == "linux":
        (_PROC / "clear_refs").write_text("5")  # resets the peak to the present size
    resident = _peak_megabytes()
    deadline = time.perf_counter() + repeat_for
    value, best = _once(call)
    megabytes = _peak_megabytes() - resident
    while time.perf_counter() + best["seconds"] < deadline:
        next_value, cost = _once(call)
        if cost["seconds"] < best["seconds"]:
            value, best = next_value, cost
    return value, Result(best, megabytes=megabytes)


def _once[T](call: Callable[[], T]) -> tuple[T, Result]:
    cpu, wall = time.process_time(), time.perf_counter()
    value = call()
    return value, Result(seconds=time.perf_counter() - wall, cpu=time.process_time() - cpu)


def _peak_megabytes() -> float:
    if sys.platform != "linux":
        return math.nan
    kibibytes = (_PROC / "status").read_text().split("VmHWM:")[1].split()[0]
    return int(kibibytes) * 1024 / 1e6


if __name__ == "__main__":
    file = Path(sys.argv[1])
    function, positional, named = pickle.loads(file.read_bytes())
    file.write_bytes(pickle.dumps(dict(function(*positional, **named))))
