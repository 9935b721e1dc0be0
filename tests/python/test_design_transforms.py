"""Each transform against its meaning, in the fit and on new rows."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from formulaic.transforms import TRANSFORMS
from numpy.testing import assert_allclose
from scipy.interpolate import BSpline, CubicSpline

import bayesleaps as bl
from bayesleaps._design import Encoder, build_design
from bayesleaps._design.transforms import FUNCTIONS

RNG = np.random.default_rng(9)
DATA = pd.DataFrame(
    {
        "y": RNG.normal(size=48),
        "x": RNG.uniform(1, 5, 48),
        "z": RNG.normal(size=48),
        "flag": RNG.random(48) < 0.5,
        "f": ["a", "b", "c", "it's"] * 12,
        "day": pd.date_range("2000", periods=48, freq="YS"),
    }
)
x, z, flag = (DATA[name].to_numpy(float) for name in ("x", "z", "flag"))
YEAR = np.arange(2000.0, 2048)
LEVEL = np.arange(48) % 4


def centred(values):
    return values - values.mean(axis=0)


def scaled(values, ddof=1):
    return centred(values) / values.std(axis=0, ddof=ddof)


def orthogonal_powers(values, degree):
    q, r = np.linalg.qr(np.vander(values, degree + 1, increasing=True))
    return (q * np.sign(r.diagonal()))[:, 1:]


def b_splines(inner, degree=3):
    knots = np.pad([x.min(), *inner, x.max()], degree, mode="edge")
    return BSpline.design_matrix(x, knots, degree).toarray()[:, 1:]


def cubic_splines(count, ends):
    values = np.eye(count) if ends == "natural" else np.eye(count)[[*range(count), 0]]
    return CubicSpline(np.quantile(x, np.linspace(0, 1, len(values))), values, bc_type=ends)(x)


MEANINGS = {
    "exp10(x)": 10**x,
    "exp10(-flag)": 10**-flag,
    "exp2(x)": 2**x,
    "exp(x)": np.e**x,
    "exp(flag)": np.e**flag,
    "np.sin(x > 3)": np.sin(1.0 * (x > 3)),
    "np.maximum(flag, z > 0)": np.maximum(flag, z > 0),
    "log(x)": np.log(x),
    "log2(x)": np.log(x) / np.log(2),
    "log10(x)": np.log(x) / np.log(10),
    "log1p(flag)": np.log(1 + flag),
    "sqrt(x)": x**0.5,
    "I(day.dt.year ** 3)": YEAR**3,
    "I(day.dt.year * day.dt.year * day.dt.year)": YEAR**3,
    "poly(day.dt.year, 3, raw=True)": YEAR[:, None] ** [1, 2, 3],
    "center(x)": centred(x),
    "scale(x)": scaled(x),
    "scale(x, center=1, scale=2)": (x - 1) / 2,
    "standardize(x)": scaled(x, ddof=0),
    "poly(x, 3)": orthogonal_powers(x, 3),
    "bs(x, df=5)": b_splines(np.quantile(x, [1 / 3, 2 / 3])),
    "bs(x, knots=[4, 2, 3])": b_splines([2, 3, 4]),
    "bs(x, None, [3, 2], 1)": b_splines([2, 3], 1),
    "cr(x, df=4)": cubic_splines(4, "natural")[:, :-1],
    "cs(x, df=3)": cubic_splines(3, "natural")[:, :-1],
    "cc(x, df=3)": cubic_splines(3, "periodic")[:, :-1],
    "cc(x, df=5)": cubic_splines(5, "periodic")[:, :-1],
    "cr(x, df=4) - 1": cubic_splines(4, "natural"),
    "factor(f)": np.eye(4)[LEVEL, 1:],
    "as.factor(day.dt.year % 4)": np.eye(4)[LEVEL, 1:],
    "poly(x, 2, raw=TRUE)": x[:, None] ** [1, 2],
    "C(f, Treatment('b'))": np.eye(4)[LEVEL][:, [0, 2, 3]],
    "C(f, contr.SAS)": np.eye(4)[LEVEL, :3],
    "C(f, Sum)": np.r_[np.eye(3), -np.ones((1, 3))][LEVEL],
    "C(f, Helmert)": np.array([[-1, -1, -1], [1, -1, -1], [0, 2, -1], [0, 0, 3]])[LEVEL],
    "C(f, Diff)": centred(np.tri(4, 3, -1))[LEVEL],
    "C(f, Poly)": orthogonal_powers(np.arange(4.0), 3)[LEVEL],
    "I(center(x) * center(x))": centred(x) ** 2,
    "I(scale(x) * scale(z) + scale(x) ** 3)": scaled(x) * scaled(z) + scaled(x) ** 3,
    "center(center(x) ** 2)": centred(centred(x) ** 2),
    "scale(center(x) * center(x) - center(z))": scaled(centred(x) ** 2 - centred(z)),
    "I(poly(x, 2) * poly(x, 2))": orthogonal_powers(x, 2) ** 2,
    "I(bs(x, df=3)[1] + bs(x, df=3)[2])": b_splines([])[:, :2].sum(axis=1),
    "scale(bs(x, df=3))": scaled(b_splines([])),
    "poly(scale(log(x)), 2)": orthogonal_powers(np.log(x), 2),
    "np.where(center(x) > 0, center(x), 0)": centred(x).clip(0),
    """center(f == "it's")""": centred(1.0 * (LEVEL == 3)),
}


@pytest.mark.parametrize("term", MEANINGS)
def test_a_transform_computes_what_it_says(term):
    expected = MEANINGS[term].reshape(48, -1)
    design = build_design(f"y ~ {term}", DATA)
    assert_allclose(design.x, expected, rtol=1e-12, atol=1e-12)
    stored = Encoder.from_state(pickle.loads(pickle.dumps(design.encoder.to_state())))
    assert_allclose(stored.transform(DATA[5:8]), expected[5:8], rtol=1e-12, atol=1e-12)


# Of R 4.2.2's splines::ns, column by column.
NS_IN_R = {
    "ns(x)": [[-0.145778859224959, 0.109334144418719, 0.510226007287356, 1.02045201457471]],
    "ns(x, df=3)": [
        [0.202532871537409, -0.119810841044136, 0.510023031895484, -0.86046511627907],
        [-0.546838753151005, 0.378716543546439, 0.352135674844759, 0.523255813953488],
        [0.344305881613596, -0.238451157047758, 0.000942897537831411, 1.33720930232558],
    ],
    "ns(x, knots=c(8, 3), Boundary.knots=c(2, 10))": [
        [0.219904999841349, -0.0331699541745992, 0.462196701619807, -1.8955223880597],
        [-0.989572499286072, 0.160983543785696, 0.312971985568013, 1.02985074626866],
        [0.769667499444723, -0.125209422944431, 0.153402741383609, 1.86567164179105],
    ],
}


@pytest.mark.parametrize("term", NS_IN_R)
def test_ns_is_that_of_r(term):
    encoder = build_design(
        f"y ~ {term}", DATA[:10].assign(x=[1, 2, 2, 3.5, 4, 7, 7, 7, 9, 12])
    ).encoder
    assert_allclose(encoder.transform({"x": [-1, 2.5, 8, 15]}).T, NS_IN_R[term], atol=1e-13)


@pytest.mark.parametrize("heredity", [True, False])
@pytest.mark.parametrize("terms", ["S", "S - 1", "S * z", "S * f", "S:z", "z + S:z", "S + S:f"])
def test_a_spline_loses_a_column_only_where_no_model_needs_it(terms, heredity):
    # Doubled, its columns do not sum to 1, so it keeps them all.
    whole = "I(2 * np.column_stack(list(cr(x, df=4).values())))"
    found, wanted = (
        bl.average(f"y ~ {terms.replace('S', spline)}", DATA, heredity=heredity)
        for spline in ("cr(x, df=4)", whole)
    )
    assert_allclose(found.inclusion, wanted.inclusion)
    assert_allclose(found.predict(DATA).mean, wanted.predict(DATA).mean, atol=1e-12)
    if heredity and terms != "S + S:f":
        assert found.coef.all()


def test_every_transform_of_formulaic_is_offered_or_known_to_be_left_out():
    assert set(TRANSFORMS) - set(FUNCTIONS) == {"lag", "hashed", "Q"}


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("log(x, z)", r"log\(x\) / log\(b\)"),
        ("poly(np.sign(z) / 3, 2)", "less than the 2 distinct values"),
        ("poly(x * 1e60, 3)", "inside scale"),
        ("cr(x * 1e-150, df=4)", "inside scale"),
        ("poly(day, 2)", "dates"),
        ("bs(x, knots=[2, 9])", "between the bounds"),
        ("cc(x, df=2)", "Raise df"),
        ("cr(x, df=2)", "straight line"),
        ("cr(x, df=1, constraints='center')", "straight line"),
        ("cr(x, knots=[])", "straight line"),
        ("ns(np.maximum(z, 0), df=5)", "Lower df"),
        ("ns(x, knots=c(2, 9))", "between the bounds"),
        ("ns(x, df=3, knots=[2])", "not both"),
        ("ns(x, df=0)", "df must be at least 1"),
    ],
)
def test_a_transform_refuses_what_it_would_get_wrong(term, message):
    with pytest.raises(ValueError, match=message):
        build_design(f"y ~ {term}", DATA)


def test_a_transform_applied_to_groups_fits_but_does_not_predict():
    design = build_design("y ~ I(x.groupby(f).transform(center))", DATA)
    assert_allclose(design.x[:, 0], x - DATA.x.groupby(DATA.f).transform("mean"))
    with pytest.raises(ValueError, match="depends on the other rows"):
        design.encoder.transform(DATA)


@pytest.mark.parametrize(
    "term",
    [
        "center(x)",
        "scale(x)",
        "poly(x, 2)",
        "bs(x, df=4)",
        "cr(x, df=3)",
        "cc(x, df=3)",
        "ns(x, 3)",
    ],
)
@pytest.mark.parametrize(
    "spoil",
    [
        lambda state: {},
        lambda state: {f"{call} ": learnt for call, learnt in state.items()},
        lambda state: {c: {k.upper(): v for k, v in each.items()} for c, each in state.items()},
    ],
)
def test_new_rows_never_teach_a_transform(term, spoil):
    state = build_design(f"y ~ {term}", DATA).encoder.to_state()
    variable = state["recipe"]["variables"][0]
    variable["state"] = spoil(variable["state"])
    with pytest.raises(ValueError, match="Fit it again"):
        Encoder.from_state(state).transform(DATA[:20])


def test_a_format_1_formula_keeps_its_meaning_when_stored_again():
    stored = pickle.loads((Path(__file__).parent / "stored/transforms_1.pickle").read_bytes())
    post = pickle.loads(pickle.dumps(stored["posterior"]))
    assert_allclose(post.predict(stored["rows"]).interval(), stored["interval"])
    column = post._stored.encoder.transform(stored["rows"])[:, post.columns.index("exp10(unit)")]
    assert_allclose(column, np.power(stored["rows"]["unit"], 10))
