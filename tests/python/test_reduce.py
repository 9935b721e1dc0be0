"""Wide data is read in place, so a search must notice a change to it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import bayesleaps as bl

LAYOUTS = {
    "rows": lambda x: x,
    "columns": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, axis=1)[::-1, ::2],
}
CHANGES = {
    "last bit": lambda x: np.put(x, -1, np.nextafter(x[-1, -1], 9)),
    "two signs": lambda x: np.put(x, [3, 4], -x[0, 3:5]),
    "swapped rows": lambda x: x.__setitem__([0, 1], x[[1, 0]]),
    "swapped columns": lambda x: x.T.__setitem__([0, 1], x.T[[1, 0]]),
}


def wide(columns=2001):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, columns))
    return x, rng.normal(size=40) + 2 * x[:, 0]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_to_wide_data_is_an_error(layout, change):
    x, y = wide()
    x = LAYOUTS[layout](x)
    reduced = bl.reduce(x, y)
    expected = bl.occam_window(x, y, max_size=1).inclusion
    assert_array_equal(bl.occam_window(reduced, max_size=1).inclusion, expected)
    CHANGES[change](x)
    for search in bl.occam_window, bl.average, bl.sensitivity:
        with pytest.raises(ValueError, match="X has changed"):
            search(reduced, max_size=1)


def test_a_table_and_a_glm_are_watched_too():
    x, y = wide(70)
    reduced = bl.reduce(pd.DataFrame(x, copy=False), y > 0, family="binomial")
    x[3, 3] = 0
    with pytest.raises(ValueError, match="X has changed"):
        bl.occam_window(reduced, max_size=1)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize("columns", [5, 70])
def test_what_is_not_read_in_place_may_change(columns, family):
    x, y = wide(columns)
    y, weights = np.ceil(y.clip(0)), np.resize([1.0, 2.0], 40)
    reduced = bl.reduce(x, y, weights=weights, family=family)
    before = bl.occam_window(reduced, max_size=1)
    expected = before.coef.copy()
    y[:], weights[:] = 1, 1
    if columns == 5:
        x[:] = 0
    assert_array_equal(bl.occam_window(reduced, max_size=1).coef, expected)
