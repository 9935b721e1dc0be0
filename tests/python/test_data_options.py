"""The data options are declared once, and behave as if each function spelt them out."""

import inspect
import pydoc

import numpy as np
import pytest

import bayesleaps as bl

X = np.random.default_rng(0).normal(size=(20, 3))
Y = X[:, 0] + np.cos(np.arange(20))
OF_CHUNKS = {"always": (), "groups": None, "fit_intercept": True, "missing": "raise"}
OF_ALL = OF_CHUNKS | {
    "weights": None,
    "heredity": True,
    "family": "gaussian",
    "offset": None,
    "ties": "efron",
    "dispersion": None,
}


@pytest.mark.parametrize("function", [bl.occam_window, bl.average, bl.reduce, bl.reduce_chunks])
def test_the_signature_and_help_show_each_default(function):
    parameters = inspect.signature(function).parameters
    expected = OF_CHUNKS if function is bl.reduce_chunks else OF_ALL
    assert {name: parameters[name].default for name in OF_ALL if name in parameters} == expected
    assert all(each.kind is not each.VAR_KEYWORD for each in parameters.values())
    assert "fit_intercept: bool = True" in pydoc.render_doc(function)


def test_the_docstring_explains_each_option():
    for name in list(inspect.signature(bl.occam_window).parameters):
        assert f" {name}: " in bl.occam_window.__doc__


@pytest.mark.parametrize("function", [bl.occam_window, bl.average, bl.reduce])
@pytest.mark.parametrize(("wrong", "meant"), [("weight", "weights"), ("thread", "threads")])
def test_a_misspelt_keyword_is_named(function, wrong, meant):
    message = rf"{function.__name__}\(\) got an unexpected keyword argument '{wrong}'.*'{meant}'"
    with pytest.raises(TypeError, match=message):
        function(X, Y, **{wrong: 1})


def test_chunks_take_only_their_own_options():
    with pytest.raises(TypeError, match="unexpected keyword argument 'family'"):
        bl.reduce_chunks([(X, Y)], family="poisson")


def test_reduced_data_takes_defaults_and_nothing_else():
    reduced = bl.reduce(X, Y)
    assert bl.occam_window(reduced, **OF_ALL).exact
    for name, value in {"y": Y, "weights": np.ones(20), "family": "cox", "always": [0]}.items():
        with pytest.raises(TypeError, match=f"{name} cannot change"):
            bl.average(reduced, **{name: value})


@pytest.mark.parametrize("family", ["gaussian", "cox"])
def test_a_dispersion_names_the_family_that_has_none(family):
    with pytest.raises(ValueError, match=f'not to family="{family}"'):
        bl.reduce(X, Y, family=family, dispersion=2)
