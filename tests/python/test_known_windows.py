"""Windows too large for brute force, against the answers of a separate program."""

import pytest

import bayesleaps as bl
from cases import Case
from expected import WINDOWS

# The most nodes that one thread may visit. Each is well above the count with the diagonal bound
# and, but for fls, well below that without it. So a case that passes has used that bound.
MOST_NODES = {
    "fls": 100_000,
    "ar_200_50_0.8": 25_000,
    "ar_500_60_0.9": 300_000,
    "ar_1000_80_0.5": 6_000,
    "ar_1000_100_0.5": 4_000,
    "ar_1000_150_0.5": 300_000,
    "ar_1000_200_0": 600_000,
    "ar_5000_200_0.5": 100_000,
}


@pytest.mark.parametrize("name", MOST_NODES)
def test_the_diagonal_bound_proves_the_known_window(name):
    X, y = bl.datasets.fls() if name == "fls" else Case(name).load()
    alone, together = (bl.occam_window(X, y, threads=n, time_limit=None) for n in (1, 3))
    for post in alone, together:
        assert post.exact
        assert len(post.models.prob) == WINDOWS[name].models
        assert post.models.bic[0] == pytest.approx(WINDOWS[name].best_bic, abs=1e-4)
    assert alone.search.nodes < MOST_NODES[name]
