"""A linear regression from cross products or published statistics, with no rows at hand."""

import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Unpack

from . import _core, _options
from ._data_options import TermOptions, completed, require_known, spelt_out
from ._design import Encoder, Structure
from ._design.arrays import as_floats, as_vector, default_names, is_table
from ._design.terms import resolve_terms
from ._messages import quoted
from ._reduced import Reduced
from ._types import Floats
from ._watch import Watch
lazy from ._design.tables import read_table

# In correlation: far above what rounding in float64 does to a singular matrix.
_LEAST_REPORTED = 1e-7


@spelt_out
def reduce_gram(
    xtx: Any,
    xty: Any,
    yty: float,
    n: int,
    *,
    names: Iterable[str] | None = None,
    threads: int | None = None,
    **options: Unpack[TermOptions],
) -> Reduced:
    """As `reduce`, from X'X, X'y and y'y of n rows, all taken about the means.

    The matrix may be singular. `names` are by default a table's own. Results are those of the
    centred data, so the intercept is 0, and rows to predict must be centred too.
    """
    require_known(reduce_gram, options)
    matrix, vector, encoder = _read(xtx, "xtx", xty, "xty", names)
    return _reduced(matrix, vector, _options.number("yty", yty), n, encoder, threads, options)


@spelt_out
def reduce_summary(
    correlation: Any,
    z: Any,
    n: int,
    *,
    names: Iterable[str] | None = None,
    threads: int | None = None,
    **options: Unpack[TermOptions],
) -> Reduced:
    """As `reduce_gram`, from the columns' correlations and each one's own t statistic.

    Results are in standard deviations of the columns and of y.
    """
    require_known(reduce_summary, options)
    matrix, vector, encoder = _read(correlation, "correlation", z, "z", names)
    reduced = _reduced(matrix, vector, None, n, encoder, threads, options)
    if doubtful := _core.doubtful_statistics(matrix, vector):
        warnings.warn(
            f"The signs of z for {quoted(encoder.columns[j] for j in doubtful)} go against their "
            "correlations, which makes a strong signal of their differences. Check that z and the "
            "correlations count the same alleles or directions, starting with the first of these.",
            stacklevel=2,
        )
    return reduced


def _read(
    matrix: Any, label: str, vector: Any, vector_label: str, names: Iterable[str] | None
) -> tuple[Floats, Floats, Encoder]:
    table = read_table(matrix, label) if is_table(matrix) else None
    values = as_floats(matrix, label) if table is None else table.to_matrix()
    if values.ndim != 2 or values.shape[0] != values.shape[1]:
        raise ValueError(f"{label} must be a square matrix, but its shape is {values.shape}.")
    numbers = as_floats(vector, vector_label)
    if (size := numbers.size) != len(values):
        raise ValueError(
            f"{vector_label} has {size} values, but {label} has {len(values)} columns."
        )
    numbers = as_vector(numbers, vector_label, size)
    own = _row_names(vector)
    if table is not None and not _are_places(table.names):
        for where, found in (vector_label, own), (f"the rows of {label}", _row_names(matrix)):
            if found not in (None, table.names):
                raise ValueError(
                    f"The labels of {where} are not those of the columns of {label}, in their "
                    "order. Align them with .loc, or pass .to_numpy() to pair them by position."
                )
        own = table.names
    if names is not None:
        own = tuple([str(name).strip() for name in names])
        if len(own) != size:
            raise ValueError(f"names has {len(own)} items, but {label} has {size} columns.")
    if repeated := [name for name, count in Counter(own).items() if count > 1]:
        raise ValueError(f"Some names are repeated: {quoted(repeated)}.")
    columns = own or default_names(size)
    return values, numbers, Encoder(columns, columns, "y", columns, "table" if own else "array")


def _row_names(values: Any) -> tuple[str, ...] | None:
    if not hasattr(type(values), "iloc"):
        return None
    names = tuple([str(name).strip() for name in values.index])
    return None if _are_places(names) else names


def _are_places(names: tuple[str, ...]) -> bool:
    return names == tuple(map(str, range(len(names))))


def _reduced(
    matrix: Floats,
    vector: Floats,
    yty: float | None,
    n: int,
    encoder: Encoder,
    threads: int | None,
    options: TermOptions,
) -> Reduced:
    rows = _options.count("n", n, least=3)
    terms = resolve_terms(encoder.columns, completed(options))
    structure = Structure(terms.term_of_predictor, terms.always, terms.parents, terms.exclusive)
    with Watch(threads, None, False) as watch:
        watch.columns = encoder.columns
        problem = _core.Problem.of_products(matrix, vector, yty, rows, structure, watch.options())
    if problem.adjustment > _LEAST_REPORTED:
        warnings.warn(
            "The matrix is slightly indefinite, as rounding leaves it, so correlations were moved "
            f"by up to {problem.adjustment:.1g}. Nearly dependent columns now count as dependent, "
            "which can change the answer. Give more digits if you have them.",
            stacklevel=3,
        )
    labels = structure.rules() | {
        "source": "standardised statistics" if yty is None else "centred cross products"
    }
    return Reduced(problem, replace(encoder, terms=terms.names), structure, 0, True, labels)
