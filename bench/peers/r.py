"""Run a function of peers.R on a case, timed inside R."""

import io
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from cases import Array, Case
from measure import Result, run_child
from report import skipped
from settings import Settings

PACKAGES = (
    "lmSubsets",
    "leaps",
    "BMA",
    "BAS",
    "BMS",
    "susieR",
    "mombf",
    "varbvs",
    "BranchGLM",
    "MASS",
)


@cache
def versions() -> dict[str, str]:
    """The versions of R and of those of its peer packages that are installed."""
    if shutil.which("Rscript") is None:
        return {}
    script = (
        'cat("R", format(getRversion()), "\\n"); for (p in commandArgs(TRUE))'
        ' if (nzchar(system.file(package = p))) cat(p, format(packageVersion(p)), "\\n")'
    )
    output = subprocess.check_output(["Rscript", "-e", script, *PACKAGES], text=True)
    return dict(line.split() for line in output.splitlines())


def available(package: str, settings: Settings) -> bool:
    """Whether to run this package; says so when not."""
    if settings.no_peers:
        return False
    if package not in versions():
        skipped(package, "this R package is not installed")
    return package in versions()


def table(code: str) -> Array:
    """A data frame of R's, as numbers."""
    script = f"write.table(data.matrix({code}), row.names = FALSE, col.names = FALSE)"
    return np.loadtxt(io.StringIO(subprocess.check_output(["Rscript", "-e", script], text=True)))


def run(function: str, case: Case, timeout: float, **options: float | str) -> Result:
    """Call `function(X, y, **options)` of peers.R; `values` holds what it returns, flattened."""
    return run_on(function, *case.load(), timeout, **options)


def run_on(function: str, X: Array, y: Array, timeout: float, /, **options: float | str) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        exchange = Path(folder, "exchange")
        np.concatenate([X.shape, y, X.ravel(order="F")]).tofile(exchange)
        script = Path(__file__).with_name("peers.R")
        pairs = [f"{name}={value}" for name, value in options.items()]
        failure = run_child(["Rscript", str(script), str(exchange), function, *pairs], timeout)
        if failure is not None:
            return failure
        output = np.fromfile(exchange)
    return Result(seconds=output[0], cpu=output[1], megabytes=output[2], values=output[3:])


def branch_glm(X: Array, y: Array, timeout: float, **options: Any) -> Result:
    """The faster of BranchGLM's two searches, with its window as a set of rows of booleans."""
    first = run_on("branch_glm", X, y, timeout, type="switch", **options)
    limit = timeout if first.failure else first["seconds"] + 1
    second = run_on("branch_glm", X, y, limit, type="backward", **options)
    if not second.failure and (first.failure or second["seconds"] < first["seconds"]):
        first = second
    if not first.failure:
        first["models"] = set(map(bytes, first["values"].reshape(-1, X.shape[1]) == 1))
    return first
