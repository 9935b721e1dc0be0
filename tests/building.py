"""Runs the build tools of the environment that the tests run in."""

import importlib.metadata
import os
import subprocess
import sysconfig
from pathlib import Path

ROOT = Path(__file__).parents[1]
SANITIZERS = os.environ.get("BAYESLEAPS_SANITIZE", "")


def eigen_prefix():
    return importlib.metadata.distribution("cmeel-eigen").locate_file("cmeel.prefix")


def run(*command, text="", cwd=None):
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    environment = os.environ | {"PATH": path}
    # It would put a checkout ahead of the package under test.
    environment.pop("PYTHONPATH", None)
    done = subprocess.run(
        command, input=text, cwd=cwd, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def cmake_build(source, folder, **settings):
    definitions = [f"-D{name}={value}" for name, value in settings.items()]
    run("cmake", "-S", source, "-B", folder, "-G", "Ninja", *definitions)
    # Other tests run meanwhile, and some of those have time limits.
    run("nice", "cmake", "--build", folder, "--parallel", str(os.process_cpu_count()))
    return folder


def build_library(name, **settings):
    """With its C++ tests, in build/<name>, where the next run finds it."""
    return cmake_build(
        ROOT,
        ROOT / "build" / name,
        BAYESLEAPS_TESTS="ON",
        BAYESLEAPS_SHARED_C="ON",
        BAYESLEAPS_EIGEN_PREFIX=eigen_prefix(),
        **settings,
    )


def ctest(folder):
    at_once = f"-j{os.cpu_count()}"
    run("ctest", "--test-dir", folder, "--output-on-failure", "--no-tests=error", at_once)
