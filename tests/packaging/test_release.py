"""Every way to install, and other toolchains. The git URL gives the last commit."""

import re
import shutil
import struct
import sys
import tomllib
import zipfile

import pytest

from building import ROOT, build_library, ctest, run

pytestmark = pytest.mark.release

MACH_O = 0xFEEDFACF


@pytest.fixture(scope="module")
def sdist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdist")
    run(sys.executable, "-m", "build", "--sdist", "--outdir", folder, ROOT)
    return next(folder.glob("*.tar.gz"))


@pytest.fixture(scope="module")
def wheel(sdist, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, sdist)
    run("auditwheel", "repair", "--wheel-dir", folder / "portable", *folder.glob("*.whl"))
    return next(folder.glob("portable/*manylinux*.whl"))


@pytest.fixture
def git_url():
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", ["wheel", "sdist", "git_url"])
def test_the_crime_example_runs_in_a_new_environment(source, request, tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    run(python, "-m", "pip", "install", request.getfixturevalue(source))
    output = run(python, ROOT / "examples/crime.py", cwd=tmp_path)
    assert "115 models, proven complete" in output


def test_the_python_tests_pass_with_the_declared_minimum_versions(wheel, tmp_path):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    declared = [*project["dependencies"], *extras["plot"], *extras["sklearn"]]
    pins = ["==".join(re.match(r"([\w-]+)>=([\d.]+)", each).groups()) for each in declared]
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    run(python, "-m", "pip", "install", f"{wheel}[test]", *pins)
    run(python, "-m", "pytest", "tests/python", cwd=ROOT)


def test_the_wheel_is_whole_and_small(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    for name in "py.typed", "_core.pyi", "bayesleaps.h", "libbayesleaps.a", "Eigen-MPL-2.0.txt":
        assert any(path.endswith(f"/{name}") for path in names)
    assert wheel.stat().st_size < 7e6


def test_clang():
    ctest(build_library("clang", CMAKE_CXX_COMPILER="clang++", CMAKE_CXX_FLAGS="-stdlib=libc++"))


def test_aarch64():
    ctest(build_library("aarch64", CMAKE_TOOLCHAIN_FILE=ROOT / "cmake/aarch64-linux-gnu.cmake"))


def build_with_zig(system, target, **settings):
    """CMake takes each tool as one program, and Zig has them as subcommands."""
    tools = ROOT / "build" / f"{target}-tools"
    tools.mkdir(parents=True, exist_ok=True)
    # Zig turns that sanitizer on in files that are not optimised, but does not link it.
    compiler = f"c++ -target {target} -fno-sanitize=undefined"
    commands = {"CXX_COMPILER": compiler, "AR": "ar", "RANLIB": "ranlib"}
    for name, command in commands.items():
        tool = settings[f"CMAKE_{name}"] = tools / command.split()[0]
        tool.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m ziglang {command} "$@"\n')
        tool.chmod(0o755)
    return build_library(target, CMAKE_SYSTEM_NAME=system, **settings)


@pytest.mark.parametrize(
    ("target", "processor"), [("aarch64-macos.11.0", 0x100000C), ("x86_64-macos.11.0", 0x1000007)]
)
def test_macos_compiles_and_links(target, processor):
    program = build_with_zig("Darwin", target) / "tests/cpp/core_tests"
    assert struct.unpack_from("<II", program.read_bytes()) == (MACH_O, processor)


def test_windows_under_wine(monkeypatch):
    folder = build_with_zig("Windows", "x86_64-windows-gnu", CMAKE_CROSSCOMPILING_EMULATOR="wine")
    assert (folder / "tests/cpp/core_tests.exe").read_bytes().startswith(b"MZ")
    if not shutil.which("wine"):
        pytest.skip("it compiles and links, but there is no Wine to run it")
    monkeypatch.setenv("WINEPREFIX", str(folder / "wine"))
    monkeypatch.setenv("WINEDEBUG", "-all")
    run("wineboot", "--init")
    ctest(folder)
