import numpy as np
import pytest

from bayesleaps import datasets


def test_uscrime_is_logged_except_for_the_southern_states():
    X, y = datasets.uscrime()
    assert " ".join(X.columns) == "M So Ed Po1 Po2 LF M.F Pop NW U1 U2 GDP Ineq Prob Time"
    assert X.shape == (47, 15)
    assert X.index.equals(y.index)
    assert set(X["So"]) == {0, 1}
    np.testing.assert_allclose(np.exp(y[:2]), [791, 1635])
    np.testing.assert_allclose(np.exp(X.loc[0, ["M", "Prob", "Time"]]), [151, 0.084602, 26.2011])


def test_fls_has_a_row_for_each_country():
    X, y = datasets.fls()
    assert X.shape == (72, 41)
    assert (y["DZ"], X.loc["AR", "LifeExp"]) == (0.01369, 65.2)
    assert X.notna().all(axis=None)


@pytest.mark.parametrize("load", [datasets.uscrime, datasets.fls])
def test_each_call_gives_fresh_data(load):
    X, _ = load()
    X.iloc[0, 0] = -1.0
    assert load()[0].iloc[0, 0] != -1.0
