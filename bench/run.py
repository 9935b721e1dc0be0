"""Run the benchmarks and print Markdown tables, each target beside its measured figure."""

import argparse
import importlib
import os
import pkgutil
import platform
import re
import shutil
import sys
import time
from pathlib import Path

import numpy as np

import suites
from peers import millipede_chains, r
from report import note, table
from settings import Settings

SUITES = [module.name for module in pkgutil.iter_modules(suites.__path__)]


def parse() -> tuple[list[str], Settings]:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="suite", help=f"any of {', '.join(SUITES)}; all by default")
    add(
        "--data",
        type=Path,
        metavar="FOLDER",
        help="holds uscrime.csv, fls.csv, ibk.csv, ozone35.csv and sdm.csv, each with a header"
        " line and the response first; cases that lack their file are skipped",
    )
    add("--cases", nargs="+", default=["*"], metavar="NAME", help="names, or patterns like 'ar_*'")
    add(
        "--peer-timeout",
        type=float,
        default=10,
        metavar="SECONDS",
        help="for a peer's window search (default: %(default)s)",
    )
    add(
        "--exact-timeout",
        type=float,
        default=120,
        metavar="SECONDS",
        help="the same for exact peers on the cases with a target (default: %(default)s)",
    )
    add(
        "--millipede-python",
        default=sys.executable,
        metavar="PATH",
        help="an interpreter that has millipede (default: this one)",
    )
    add("--baseline-python", metavar="PATH", help="an interpreter that has an earlier bayesleaps")
    add("--no-peers", action="store_true", help="leave out the R packages and millipede")
    add(
        "--effort",
        type=float,
        default=1,
        help="scales the length of peers' chains, simulations and the evidence suite's time limit",
    )
    options = vars(parser.parse_args())
    names, settings = options.pop("suites") or SUITES, Settings(**options)
    if unknown := [name for name in names if name not in SUITES]:
        parser.error(f"no suite named {', '.join(unknown)}; choose from {', '.join(SUITES)}")
    if settings.data and not settings.data.is_dir():
        parser.error(f"--data: {settings.data} is not a folder")
    if not shutil.which(settings.millipede_python):
        parser.error(f"--millipede-python: {settings.millipede_python} is not a program")
    if min(settings.effort, settings.peer_timeout, settings.exact_timeout) <= 0:
        parser.error("--effort and the timeouts must be positive")
    return names, settings


def processor() -> str:
    info = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    named = re.search(r"model name\s*: (.*)", info)
    flags = [flag for flag in ("avx2", "avx512f") if flag in info.split()]
    return ", ".join([named[1] if named else platform.machine(), *flags])


def describe_machine(settings: Settings) -> None:
    import bayesleaps

    facts = {
        "processor": f"{processor()}, {os.cpu_count()} logical cores",
        "system": f"{platform.system()} {platform.machine()}",
        "Python": platform.python_version(),
        "bayesleaps": getattr(bayesleaps, "__version__", "from source"),
        "numpy": np.__version__,
    }
    if not settings.no_peers:
        facts |= r.versions() | millipede_chains.versions(settings.millipede_python)
    table(["machine", ""], facts.items())


def main() -> None:
    names, settings = parse()
    note("# Benchmarks")
    describe_machine(settings)
    for name in names:
        suite = importlib.import_module(f"suites.{name}")
        note(f"## {name}")
        note(str(suite.__doc__).splitlines()[0])
        start = time.perf_counter()
        suite.run(settings)
        note(f"The suite took {time.perf_counter() - start:.0f} s.")


if __name__ == "__main__":
    main()
