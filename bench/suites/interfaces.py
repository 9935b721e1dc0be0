"""Every public call of Python, C++ and C, at a small size, a usual one and ten times that."""

import math
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from cases import Study
from measure import Result, isolated
from report import note, skipped, table
from settings import Settings

# Rows, columns, and columns for the GLM families.
SIZES = {"small": (100, 8, 6), "usual": (2000, 30, 12), "large": (20_000, 300, 24)}
SECONDS_PER_CALL = 0.2


def run(settings: Settings) -> None:
    sizes = {name: size for name, size in SIZES.items() if settings.wants(name)}
    if not sizes:
        return
    note(
        "Milliseconds, with default options, so on every core. Each call on a result starts from"
        " one that has worked out nothing yet. There are as many new rows as training rows. Plots"
        " include drawing a PNG. GLMs take the first 6, 12 and 24 columns."
    )
    header = [f"{n:,} x {p}" for n, p, _ in sizes.values()]
    _show(["Python", *header], [isolated(python_calls, *s, timeout=1800) for s in sizes.values()])
    with tempfile.TemporaryDirectory() as folder:
        if program := _build(Path(folder)):
            _show(["C++", *header], [_native_calls(program, Study(*s)) for s in sizes.values()])


def _show(header: list[str], results: list[Result]) -> None:
    names = dict.fromkeys(name for result in results for name in result)
    table(header, ([name, *(1e3 * result[name] for result in results)] for name in names))


def python_calls(*size: int) -> Result:
    from public_calls import all_calls

    # The first pass takes lazy imports out of the times.
    for _, prepare in all_calls(Study(*SIZES["small"])):
        prepare()()
    seconds = Result()
    for name, prepare in all_calls(Study(*size)):
        seconds[name], deadline = math.inf, time.perf_counter() + SECONDS_PER_CALL
        while time.perf_counter() < deadline:
            call, start = prepare(), time.perf_counter()
            call()
            seconds[name] = min(seconds[name], time.perf_counter() - start)
    return seconds


def _build(folder: Path) -> Path | None:
    from bayesleaps import cmake_dir

    if not (shutil.which("cmake") and Path(cmake_dir()).is_dir()):
        skipped("C++ and C", "they need cmake, and a bayesleaps that pip has installed")
        return None
    source = Path(__file__).parents[1] / "native"
    settings = [f"-Dbayesleaps_DIR={cmake_dir()}", "-DCMAKE_BUILD_TYPE=Release"]
    subprocess.check_output(["cmake", "-S", str(source), "-B", str(folder), *settings])
    subprocess.check_output(["cmake", "--build", str(folder)])
    return folder / "interfaces"


def _native_calls(program: Path, study: Study) -> Result:
    file = program.with_name("data")
    parts = study.X, study.new_X, study.y, study.ill, study.time
    np.concatenate([part.ravel() for part in parts]).tofile(file)
    command = [program, file, *study.X.shape, study.glm_columns]
    lines = subprocess.check_output(list(map(str, command)), text=True).splitlines()
    return Result({name: float(seconds) for name, seconds in (line.split("\t") for line in lines)})
