import os
import subprocess
import sys

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import bayesleaps as bl
import results_oracle as oracle

mixture = bl.Predictive.from_components


def exact_log_survival(df, z):
    with mpmath.workdps(60):
        df, z = mpmath.mpf(df), mpmath.mpf(z)
        if df == mpmath.inf:
            return float(mpmath.log(mpmath.ncdf(-z)))
        return float(mpmath.log(mpmath.betainc(df / 2, 0.5, 0, df / (df + z * z), True) / 2))


@pytest.mark.parametrize("df", [0.3, 1, 2, 3, 8.5, 30, 199, 201, 5000, np.inf])
def test_one_t_in_its_centre_and_far_tails(df):
    z = np.array([0, 1e-9, 0.3, 0.99, 1.01, 1.7, 2.99, 3.01, 6, 20, 35])
    z = np.r_[z, 1e3, 1e12, 1e25] if df < 10 else z
    single = mixture([1], df, [[0]], 1)
    expected = np.exp([exact_log_survival(df, value) for value in z])
    assert_allclose(single.sf(z), expected, rtol=2e-8)
    assert_allclose(single.cdf(-z), expected, rtol=2e-8)
    assert_allclose(single.quantile(expected)[0], -z, rtol=1e-8, atol=1e-9)
    z = np.r_[z, 1e5, 1e100]
    assert_allclose(single.logpdf(z), stats.t.logpdf(z, df), rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("df", [1e6, 1e9, 1e15])
def test_huge_freedom_loses_no_digits(df):
    z = np.linspace(-8, 8, 33)
    expected = stats.norm.cdf(z) - stats.norm.pdf(z) * (z**3 + z) / (4 * df)
    assert_allclose(mixture([1], df, [[0]], 1).cdf(z), expected, rtol=1e-6 if df == 1e6 else 1e-9)


@pytest.mark.parametrize("seed", range(30))
def test_random_mixtures_with_distant_modes(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(1, 20)
    prob = rng.dirichlet(np.full(count, 0.3))
    df = rng.choice([1, 2, 3, 7, 40, np.inf], count)
    loc = rng.normal(size=(20, count)) * 10.0 ** rng.integers(-2, 5, (20, 1))
    scale = np.exp(rng.normal(size=(20, count)) * rng.uniform(0, 3))
    mixed = mixture(prob, df, loc, scale)
    for q in 1e-30, 1e-6, 0.025, 0.3, 0.5, 0.9:
        y = mixed.quantile(q)
        assert_allclose(oracle.cdf(prob, df, loc, scale, y), q, rtol=2e-8)
        assert_allclose(mixed.cdf(y), q, rtol=2e-8)
        expected = special.logsumexp(stats.t.logpdf(y[:, None], df, loc, scale), axis=1, b=prob)
        assert_allclose(mixed.logpdf(y), expected, rtol=1e-8, atol=1e-8)
    upper = mixed.quantile(1 - 2.0**-50)
    assert_allclose(stats.t.sf(upper[:, None], df, loc, scale) @ prob, 2.0**-50, rtol=2e-8)


def test_every_instruction_set_agrees():
    code = (
        "import bayesleaps as bl; X, y = bl.datasets.uscrime()\n"
        "p = bl.occam_window(X, y).predict(X)\n"
        "print(*p.mean, *p.sd, *p.quantile(0.01), *p.logpdf(y))"
    )
    outputs = [
        subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"BAYESLEAPS_ISA": isa}
        ).split()
        for isa in bl.instruction_sets()
    ]
    values = np.array(outputs, float)
    assert_allclose(values, np.broadcast_to(values[0], values.shape), rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("seed", range(12))
def test_crps_of_normal_mixtures_has_its_closed_form(seed):
    rng = np.random.default_rng(seed)
    prob = rng.dirichlet(np.full(4, 0.5))
    loc = rng.normal(size=(40, 4)) * 10.0 ** rng.integers(-2, 7, (40, 1))
    scale = np.exp(2 * rng.normal(size=(40, 4)))
    y = loc[:, 0] + rng.normal(size=40) * 10.0 ** rng.integers(-1, 4, 40)

    def mean_distance(m, s):
        return 2 * s * stats.norm.pdf(m / s) + m * (2 * stats.norm.cdf(m / s) - 1)

    pairs = mean_distance(loc[..., None] - loc[:, None], np.hypot(scale[..., None], scale[:, None]))
    expected = mean_distance(y[:, None] - loc, scale) @ prob - pairs @ prob @ prob / 2
    assert_allclose(mixture(prob, np.inf, loc, scale).crps(y), expected, rtol=1e-6)


@pytest.mark.parametrize("seed", range(24))
def test_crps_of_like_components_beside_a_faint_one(seed):
    rng = np.random.default_rng(seed)
    prob = np.r_[rng.dirichlet(np.ones(2)), 10.0 ** rng.uniform(-9, -4)]
    df = np.full(3, [10, 14, 30, 500][seed % 4])
    loc = rng.normal(size=3) * [0, seed % 3, 10.0 ** (seed % 5)]
    parts = prob / prob.sum(), df, loc, np.exp(rng.normal(size=3) * [0, 0.2, 1])
    y = rng.normal() * (seed % 7)
    assert_allclose(mixture(*parts).crps(y), oracle.crps(*parts, y), rtol=1e-6)


def test_crps_with_heavy_tails():
    parts = np.array([0.3, 0.7]), np.array([1.0, 4]), np.array([-3.0, 8]), np.array([2, 0.5])
    assert_allclose(mixture(*parts).crps(1.5), oracle.crps(*parts, 1.5), rtol=1e-7)
    assert mixture([1], 0.5, [0], 1).crps(0) == np.inf


def test_figures_match_direct_simulation():
    prob, df, loc, scale = [0.2, 0.8], np.array([9, 30]), np.array([-4, 3]), np.array([2, 0.5])
    rng = np.random.default_rng(1)
    pick = rng.choice(2, 400_000, p=prob)
    draws = loc[pick] + scale[pick] * rng.standard_t(df[pick])
    mixed = mixture(prob, df, loc, scale)
    assert_allclose([mixed.mean[0], mixed.sd[0]], [draws.mean(), draws.std()], atol=0.02)
    assert_allclose(mixed.interval(0.9)[0], np.quantile(draws, [0.05, 0.95]), atol=0.03)
    assert_allclose(mixed.cdf(-1), np.mean(draws <= -1), atol=0.003)
    assert_allclose(mixed.pdf(3), np.mean(abs(draws - 3) < 0.05) / 0.1, rtol=0.02)
    score = np.mean(abs(draws - 1)) - np.mean(abs(draws - np.roll(draws, 1))) / 2
    assert_allclose(mixed.crps(1), score, rtol=0.01)
    assert mixed.log_score(3) == -mixed.logpdf(3)
    assert stats.ks_2samp(mixed.sample(100_000, seed=3)[0], draws).pvalue > 0.001


@pytest.mark.parametrize("df", [0.7, 1, 5, np.inf])
def test_samples_follow_the_t_and_the_seed(df):
    mixed = mixture([1], df, [[0], [0]], 1)
    draws = mixed.sample(20_000, seed=5)
    assert stats.kstest(draws.ravel(), stats.t(df).cdf).pvalue > 0.001
    assert_array_equal(draws, mixed.sample(20_000, seed=5))
    assert not np.isin(draws[0], [draws[1], mixed.sample(20_000, seed=6)[0]]).any()


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_any_unit(unit):
    plain = mixture([1, 2], [5, 9], [0, 3], [1, 2])
    scaled = mixture([1, 2], [5, 9], [0, 3 * unit], [unit, 2 * unit])
    assert_allclose(scaled.sd, plain.sd * unit)
    assert_allclose(scaled.interval(), plain.interval() * unit)
    assert_allclose(scaled.crps(unit), plain.crps(1) * unit)
    assert_allclose(scaled.logpdf(unit), plain.logpdf(1) - np.log(unit))


def test_ends_and_missing_variances():
    mixed = mixture([1, 1, 0], [2, 5, 1], [0, 1, 2], 1)
    assert mixed.sd == np.inf
    assert np.isfinite(mixture([1, 0], [5, 1], [0, 1], 1).sd)
    assert_array_equal(mixed.quantile([0, 1]), [[-np.inf, np.inf]])
    assert_allclose(mixed.cdf([-np.inf, np.inf]), [0, 1])
    assert_array_equal(mixed.logpdf([-np.inf, np.inf]), -np.inf)
    assert mixed.crps(np.inf) == np.inf


def test_shapes():
    three = mixture([1], 5, [[0], [1], [2]], 1)
    assert three.quantile(0.5).shape == three.cdf(0).shape == three.cdf([[0]] * 3).shape == (3,)
    assert three.quantile([0.5]).shape == (3, 1)
    assert three.cdf([[0, 1]]).shape == three.cdf(np.zeros((3, 2))).shape == (3, 2)
    assert three.sample(4).shape == three.to_frame().shape == (3, 4)
    assert mixture([1], 5, np.empty((0, 1)), 1).interval().shape == (0, 2)
    assert_allclose(three.components(-1), [[1], [5], [2], [1]])


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda p: p.quantile(95), "q must hold probabilities"),
        (lambda p: p.quantile(np.nan), "q must hold probabilities"),
        (lambda p: p.interval(95), "level must be a share"),
        (lambda p: p.cdf([1, 2]), "there are 3 rows"),
        (lambda p: p.cdf([1]), "there are 3 rows"),
        (lambda p: p.logpdf([1, None, 2]), "1 missing"),
        (lambda p: p.sample(-1), "size must be at least 0"),
        (lambda p: p.sample(10**9), "GiB"),
        (lambda p: p.components(3), "row is 3"),
        (lambda p: mixture([1, 1], 5, [0], 1), "one of weights for each"),
        (lambda p: mixture([0], 5, [0], 1), "not all zero"),
        (lambda p: mixture([1], 0, [0], 1), "df must be positive"),
        (lambda p: mixture([1], 5, [np.nan], 1), "loc must be finite"),
        (lambda p: mixture([1], 5, [0], 0), "scale must be positive"),
        (lambda p: mixture([1], 5, [0], [1, 2]), "scale has shape"),
    ],
)
def test_bad_input(use, message):
    with pytest.raises(ValueError, match=message):
        use(mixture([1], 5, [[0], [1], [2]], 1))
