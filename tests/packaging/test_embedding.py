"""The C and C++ examples, by each route into another project."""

import importlib.metadata
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import bayesleaps as bl
from building import ROOT, SANITIZERS, cmake_build, eigen_prefix, run

pytestmark = pytest.mark.xdist_group("build")

HOST = Path(__file__).parent / "host"
HAS_WHEEL = any(importlib.metadata.distributions(name="bayesleaps"))


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    """Moved after it is installed, to a name with a space."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", build, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


ROUTES = [
    pytest.param("subdirectory", marks=pytest.mark.release),
    pytest.param("optimised", marks=pytest.mark.release),
    "installed",
    "wheel",
]


@pytest.fixture(scope="module", params=ROUTES)
def host(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("host")
    if request.param in ("subdirectory", "optimised"):
        folder = ROOT / "build" / request.param
        route = {"BAYESLEAPS_SOURCE": ROOT, "BAYESLEAPS_OPTIMIZE": request.param == "optimised"}
    elif request.param == "installed":
        route = {"CMAKE_PREFIX_PATH": request.getfixturevalue("prefix")}
    elif HAS_WHEEL:
        route = {"bayesleaps_DIR": bl.cmake_dir()}
    else:
        pytest.skip("bayesleaps was not installed by pip")
    return cmake_build(HOST, folder, BAYESLEAPS_EIGEN_PREFIX=eigen_prefix(), **route)


def check_example(program):
    output = run(program, ROOT / "python/bayesleaps/datasets/uscrime.csv")
    assert output.startswith("115 models, complete\n")
    assert ": M Ed Po1 NW U2 Ineq Prob Time\n" in output
    X, y = bl.datasets.uscrime()
    post = bl.occam_window(X, y)
    first = post.predict(X[:1])
    table = np.c_[post.inclusion, post.coef, post.coef_sd]
    wanted = np.r_[post.models.prob[0], table.flat, first.mean, first.interval(0.9).flat]
    np.testing.assert_allclose(
        np.array(re.findall(r"-?\d+\.\d+", output), float), wanted, atol=6e-5
    )


@pytest.mark.parametrize("name", ["crime_cpp", "crime_c"])
def test_the_examples_agree_with_python(host, name):
    check_example(host / "examples" / name)


def test_beside_another_eigen(host):
    X, y = bl.datasets.uscrime()
    output = run(host / "host", text=" ".join(map(str, np.c_[y, X].flat)))
    assert output.splitlines() == ["115 models", "same coefficients", "NaN refused"]


def test_a_project_in_c_alone(prefix, tmp_path):
    shutil.copy(ROOT / "examples/embedding/crime.c", tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.24)\n"
        "project(crime C)\n"
        "find_package(bayesleaps REQUIRED)\n"
        "add_executable(crime crime.c)\n"
        "target_link_libraries(crime bayesleaps::bayesleaps)\n"
    )
    cmake_build(tmp_path, tmp_path / "build", CMAKE_PREFIX_PATH=prefix, CMAKE_C_STANDARD=99)
    check_example(tmp_path / "build" / "crime")


LOADER = """
import ctypes, sys
library = ctypes.CDLL(sys.argv[1])
error = ctypes.create_string_buffer(1024)
print(library.bayesleaps_average(None, None, ctypes.byref(ctypes.c_void_p()), error))
print(error.value.decode())
"""


def test_another_language_loads_the_shared_library(prefix, monkeypatch):
    library = next(prefix.glob("*/*bayesleaps_c.*"))
    if SANITIZERS:
        # A sanitizer must be there when a process starts, with the `throw` that it wraps.
        runtimes = re.findall(r"/\S+/lib(?:\w+san|stdc\+\+)\.\S+", run("ldd", library))
        if not any("san." in path for path in runtimes):
            pytest.skip("this compiler links its sanitizers into programs only")
        monkeypatch.setenv("LD_PRELOAD", " ".join(runtimes))
        monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")  # Python frees little at exit.
    assert run(sys.executable, "-c", LOADER, library) == "1\ndata is a null pointer\n"


def test_one_header_includes_the_others():
    folder = ROOT / "cpp/include/bayesleaps"
    included = re.findall(r'"bayesleaps/(.*)"', (folder / "bayesleaps.hpp").read_text())
    assert {"bayesleaps.hpp", *included} == {path.name for path in folder.glob("*.hpp")}


@pytest.fixture(scope="module")
def archive(request):
    """The static library as users get it, with no sanitizer and no assertion."""
    if HAS_WHEEL:
        return Path(bl.cmake_dir()).parents[1] / "libbayesleaps.a"
    if SANITIZERS:
        pytest.skip("bayesleaps was not installed by pip")
    return next(request.getfixturevalue("prefix").glob("*/libbayesleaps.a"))


def test_kernels_export_nothing_outside_their_namespace(archive):
    """See tests/cpp/check_symbols.cmake, which cannot check a build with sanitizers."""
    listing = run("nm", "--extern-only", "--defined-only", archive)
    objects = [re.findall(r"_Z\w+", part) for part in re.split(r"\.o:\n", listing)]
    namespaces = set(re.findall(r"10bayesleaps7kernels\d(?:baseline|avx2|avx512)", listing))
    assert len(namespaces) >= len(bl.instruction_sets())
    for namespace in namespaces:
        kernels = [names for names in objects if any(namespace in each for each in names)]
        assert len(kernels) == len(list(ROOT.glob("cpp/src/kernels/*.cpp")))
        assert not [each for names in kernels for each in names if namespace not in each]


@pytest.fixture(scope="module")
def symbols(archive):
    listing = run("nm", "--demangle", "--format=sysv", archive)
    rows = [line.rsplit("|", 6) for line in listing.splitlines() if "|" in line]
    return {(row[0].strip(), row[-1].strip()) for row in rows}


def test_the_library_cannot_print_or_abort(symbols):
    called = {name for name, section in symbols if section == "*UND*"}
    assert "__cxa_throw" in called
    banned = r"(__)?(f?printf|f?puts|fwrite|write|abort|_?exit|assert_fail|lgamma|s?rand)(_chk)?"
    assert not [name for name in called if re.fullmatch(banned + "|std::c(out|err|log)", name)]


def test_the_library_shares_no_eigen_symbol(symbols):
    assert any("bayesleaps_Eigen::" in name for name, _ in symbols)
    assert not [name for name, _ in symbols if re.search(r"\bEigen::", name)]


def test_the_only_global_state_is_set_once(symbols):
    writable = r"\.t?(bss|data)(?!\.rel\.ro)"
    names = {name for name, section in symbols if re.match(writable, section)}
    # The choice of kernels, Eigen's record of the cache sizes, and constants that are made on first
    # use. The rest is for exceptions.
    constants = r"_family\(\)::family$|Ridge::none\(\)::empty$|const::kQuota$"
    known = rf"kernels::table\(\)::chosen|m_cacheSizes|{constants}|^DW\.ref\."
    assert names
    assert not [name for name in names if not re.search(known, name)]
