"""Runs the C++ tests, and holds the evidence to high precision."""

import mpmath
import numpy as np
import pytest

from building import SANITIZERS, ctest, run

pytestmark = pytest.mark.xdist_group("build")

MIXTURES = [("hyper_g", 3), ("hyper_g", 2.1), ("hyper_g_n", 4), ("zellner_siow", 0), ("robust", 0)]


def test_ctest(build):
    ctest(build)


def test_assertions_go_with_the_sanitizers(build):
    library = next(build.glob("cpp/*bayesleaps.[al]*")).read_bytes()
    marks = {
        b"index >= 0 && index < size()": bool(SANITIZERS),  # Eigen's check of a subscript.
        b"__asan_report_load": "address" in SANITIZERS,
        b"__ubsan_handle_add_overflow_abort": "undefined" in SANITIZERS,
    }
    assert {mark: mark in library for mark in marks} == marks


def printed(build, points):
    lines = "".join(" ".join(map(str, point)) + "\n" for point in points)
    return np.loadtxt(run(build / "tests/cpp/print_evidence", text=lines).splitlines())


def random_points(name, a, count):
    """Half have any RSS ratio, and half one near that of pure noise, where the integrands bend."""
    rng = np.random.default_rng(0)
    for i in range(count):
        n = round(10 ** rng.uniform(np.log10(5), 7))
        k = min(n - 2, round(500 ** rng.random()))
        log_r = -24 * rng.random() ** 2 if i % 2 else -(10 ** rng.uniform(-2, 1)) * k / n
        yield name, a, n, k, 10**log_r


def integrals(name, a, n, k, r):
    """The log Bayes factor, and the means of 1 / (1 + g) and of its square."""
    least = (n + 1) / (k + 1) - 1 if name == "robust" else 0
    unit = n if name == "hyper_g_n" else 1

    def log_integrand(t, lib):
        g = least + lib.exp(t)
        if name == "zellner_siow":
            prior = lib.log(n / (2 * lib.pi)) / 2 - 1.5 * t - n / (2 * g)
        elif name == "robust":
            prior = lib.log((1 + least) / 4) / 2 - 1.5 * lib.log(1 + g)
        else:
            prior = lib.log((a - 2) / 2 / unit) - a / 2 * lib.log(1 + g / unit)
        return t + prior + ((n - 1 - k) * lib.log(1 + g) - (n - 1) * lib.log(1 + g * r)) / 2

    # Floats only find where the mass lies.
    grid = np.arange(-70, 170, 0.01)
    heights = log_integrand(grid, np)
    lost = heights - np.log1p(least + np.exp(grid))
    kept = (heights > heights.max() - 32) | (lost > lost.max() - 32)
    effort = np.cumsum(abs(np.gradient(heights[kept])) / 24 + 0.01 / 8)
    cuts = [*grid[kept][np.unique(effort.astype(int), return_index=True)[1]], grid[kept][-1]]
    with mpmath.workdps(22):
        known = {}

        def weight(t):
            if t not in known:
                known[t] = mpmath.exp(log_integrand(t, mpmath) - heights.max())
            return known[t]

        peak = 1 + least + np.exp(grid[heights.argmax()])
        total, first, second = (
            mpmath.quad(
                lambda t, j=j: weight(t) * (peak / (1 + least + mpmath.exp(t))) ** j,
                cuts,
                method="gauss-legendre",
                maxdegree=4,
            )
            for j in range(3)
        )
        return heights.max() + mpmath.log(total), first / total / peak, second / total / peak**2


@pytest.mark.parametrize(("name", "a"), MIXTURES)
def test_integrals_over_g(build, name, a):
    corners = [(5, 1), (5, 3), (502, 500), (10**7, 1), (10**7, 500)]
    points = [(name, a, n, k, r) for n, k in corners for r in (1e-24, 1.0)]
    points += random_points(name, a, 8)
    found = printed(build, points)
    wanted = np.array([integrals(*point) for point in points], float)
    # A log Bayes factor of 1e8 is itself rounded by 1e-8.
    np.testing.assert_allclose(found[:, 0], wanted[:, 0], atol=1e-9, rtol=1e-15)
    # The mean square enters the variances only beside the mean.
    assert np.all(abs(found[:, 1:3] - wanted[:, 1:]) <= 1e-8 * wanted[:, 1:2])


@pytest.mark.parametrize(("name", "a"), [*MIXTURES, ("bic", 0), ("g_n", 0), ("empirical_bayes", 0)])
def test_the_table_follows_the_formula(build, name, a):
    formula, _, _, table = printed(build, random_points(name, a, 2000)).T
    at_kink = (name == "empirical_bayes") & (formula < 0.1)
    assert np.all(abs(table - formula) <= np.where(at_kink, 1e-4, 2e-8) + 1e-15 * abs(formula))
