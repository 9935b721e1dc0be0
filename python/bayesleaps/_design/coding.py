"""Turns terms into columns, so that no model's span depends on the order of a factor's levels.

The cells of a term's factors split into effects, one for each subset of those factors. A term
takes the effects that no earlier term has. Where every model with the term also has all its
other effects, any contrasts span the same space, and the familiar treatment contrasts are used.
Elsewhere only contrasts that sum to zero treat all levels alike.
"""

from collections.abc import Iterator, Sequence, Set
from functools import reduce
from itertools import combinations, product
from math import prod
from typing import TypedDict

import numpy as np
lazy from scipy import sparse
lazy from scipy.linalg import null_space

from .._types import Floats, Indices
from .matrices import Matrix, in_place
from .variables import Values, Variable

# A term has a column for each cell. Past this many, a factor is surely an identifier.
_MAX_CELLS = 100_000
# Removing empty cells from sum contrasts takes an SVD of that size.
_MAX_CONSTRAINED_CELLS = 2_500
_INTERCEPT = -1
# A design of 32 MB or more is kept sparse, where that leaves one value in eight or fewer.
_LEAST_SPARSE_VALUES, _LEAST_SPARSE_GAIN = 1 << 22, 8


class Block(TypedDict):
    """The columns of one term. Plain values only, since this is part of the stored format."""

    name: str
    variables: list[int]
    pieces: list[list[str]]
    """Runs of columns, each with a coding for every factor: none, full, treatment, custom, sum."""
    cells: Indices | None
    """The combinations of levels that were seen, where some were not."""
    basis: Floats | None
    """Combines the pieces' columns into fewer, where cells are empty."""
    columns: list[str]


def term_name(term: Sequence[int], variables: Sequence[Variable]) -> str:
    return ":".join(variables[v]["name"] for v in term)


def margins(terms: Sequence[tuple[int, ...]]) -> list[tuple[int, int]]:
    """Pairs of an interaction and a term made of some of its variables."""
    index = {frozenset(term): t for t, term in enumerate(terms)}
    return [
        (t, index[part])
        for t, term in enumerate(terms)
        for part in _subsets(term)
        if len(part) < len(term) and part in index
    ]


def beside_their_margins(
    terms: Sequence[tuple[int, ...]], intercept: bool, forced: Set[int], needs: Set[tuple[int, int]]
) -> set[int]:
    """The variables to which a constant adds nothing: their terms never enter without the rest."""
    index = {frozenset(term): t for t, term in enumerate(terms)}
    variables = {v for term in terms for v in term}
    for t, term in enumerate(terms):
        for v in term:
            rest = index.get(frozenset(term) - {v})
            if not (intercept if len(term) == 1 else rest in forced or (t, rest) in needs):
                variables.discard(v)
    return variables


def plan_blocks(
    terms: Sequence[tuple[int, ...]],
    variables: Sequence[Variable],
    values: Sequence[Values],
    *,
    intercept: bool,
    forced: Set[int],
    needs: Set[tuple[int, int]],
    symmetric: bool,
) -> list[Block]:
    owners: dict[frozenset[int], int] = {frozenset(): _INTERCEPT} if intercept else {}
    # Terms that span all their cells in every model that has them.
    complete: set[int] = set()
    blocks: dict[int, Block] = {}
    for t in sorted(range(len(terms)), key=lambda t: (len(terms[t]), t not in forced)):
        factors = _factors(terms[t], variables)
        numeric = frozenset(terms[t]).difference(factors)
        owner_of = {part: owners.setdefault(numeric | part, t) for part in _subsets(factors)}
        others = set(owner_of.values()) - {t, _INTERCEPT}
        may_lean_on_others = not symmetric or t in forced
        others_always_beside = all(
            owner in complete and (owner in forced or (t, owner) in needs) for owner in others
        )
        if not others or (may_lean_on_others and others_always_beside):
            complete.add(t)
        contrasts = [_contrast_kind(variables[f], t in complete) for f in factors]
        pieces = [
            [kind if f in part else "none" for f, kind in zip(factors, contrasts, strict=True)]
            for part, owner in owner_of.items()
            if owner == t
        ]
        block = Block(
            name=term_name(terms[t], variables),
            variables=list(terms[t]),
            pieces=_merge(pieces),
            cells=None,
            basis=None,
            columns=[],
        )
        _note_empty_cells(block, variables, values, constrain=t not in complete)
        # A term with nothing to estimate keeps a column of zeros, to be reported as constant.
        block["columns"] = _column_names(block, variables) or [block["name"]]
        blocks[t] = block
    return [blocks[t] for t in range(len(terms))]


def leaning_term(blocks: Sequence[Block]) -> str | None:
    """A term whose own span, unlike that of any model, changes with a reference level."""
    replaced_intercept = any(len(b["variables"]) == 1 and b["pieces"] == [["full"]] for b in blocks)
    for block in blocks:
        has_reference = any({"treatment", "custom"} & set(piece) for piece in block["pieces"])
        if has_reference and (len(block["variables"]) > 1 or replaced_intercept):
            return block["name"]
    return None


def fill_blocks(
    blocks: Sequence[Block], variables: Sequence[Variable], values: Sequence[Values], rows: int
) -> Matrix:
    width = sum(len(block["columns"]) for block in blocks)
    in_a_row = sum(len(block["columns"]) if _first_level(block) is None else 1 for block in blocks)
    if rows * width < _LEAST_SPARSE_VALUES or width < _LEAST_SPARSE_GAIN * in_a_row:
        return _fill_dense(blocks, variables, values, rows)
    parts = [
        sparse.csc_array(_fill_dense([block], variables, values, rows))
        if (first := _first_level(block)) is None
        else _indicators(values[block["variables"][0]], first, len(block["columns"]))
        for block in blocks
    ]
    return in_place(sparse.hstack(parts, format="csc"), "X")


def _first_level(block: Block) -> int | None:
    """The level of the first column, if the term is one factor's indicators."""
    if len(block["variables"]) > 1 or block["pieces"] not in ([["treatment"]], [["full"]]):
        return None
    return int(block["pieces"] == [["treatment"]])


def _indicators(codes: Values, first_level: int, columns: int) -> sparse.csc_array:
    places = _places_of_ones(codes, first_level, columns)
    return sparse.csc_array((np.ones(len(places[0])), places), (len(codes), columns))


def _fill_dense(
    blocks: Sequence[Block], variables: Sequence[Variable], values: Sequence[Values], rows: int
) -> Floats:
    width = sum(len(block["columns"]) for block in blocks)
    try:
        x = np.zeros((rows, width), order="F")
    except MemoryError:
        widest = max(blocks, key=lambda block: len(block["columns"]))
        raise ValueError(
            f"{rows:,} rows by {width:,} columns do not fit in memory. The widest term is "
            f"{widest['name']!r}, with {len(widest['columns']):,}. Remove it, or merge levels."
        ) from None
    start = 0
    for block in blocks:
        stop = start + len(block["columns"])
        _fill(x[:, start:stop], block, variables, values)
        start = stop
    return x


def _subsets(items: Sequence[int]) -> Iterator[frozenset[int]]:
    for size in range(len(items) + 1):
        yield from map(frozenset, combinations(items, size))


def _factors(term: Sequence[int], variables: Sequence[Variable]) -> list[int]:
    return [v for v in term if variables[v]["levels"] is not None]


def _levels(variable: Variable) -> list[str]:
    return variable["levels"] or []


def _contrast_kind(variable: Variable, complete: bool) -> str:
    if not complete:
        return "sum"
    return "treatment" if variable["contrast"] is None else "custom"


def _merge(pieces: list[list[str]]) -> list[list[str]]:
    """A factor's contrasts together with its absence are its full set of indicators."""
    for j in range(len(pieces[0])):
        for piece in [piece for piece in pieces if piece[j] != "none"]:
            without = [*piece[:j], "none", *piece[j + 1 :]]
            if without in pieces:
                pieces.remove(without)
                piece[j] = "full"
    return pieces


def _note_empty_cells(
    block: Block, variables: Sequence[Variable], values: Sequence[Values], *, constrain: bool
) -> None:
    factors = _factors(block["variables"], variables)
    shape = [len(_levels(variables[f])) for f in factors]
    _limit_cells(block, prod(shape), _MAX_CELLS)
    if len(factors) < 2:
        return
    seen = np.unique(np.ravel_multi_index([np.asarray(values[f], np.intp) for f in factors], shape))
    if len(seen) == prod(shape):
        return
    block["cells"] = seen
    if constrain:
        # The contrasts that vanish on the empty cells are those independent of the other effects.
        _limit_cells(block, prod(shape), _MAX_CONSTRAINED_CELLS)
        empty = np.unravel_index(np.setdiff1d(np.arange(prod(shape)), seen), shape)
        coded = _coded(block, [variables[f] for f in factors], empty)
        block["basis"] = np.asarray(null_space(coded), dtype=np.float64)


def _limit_cells(block: Block, cells: int, limit: int) -> None:
    if cells > limit:
        raise ValueError(
            f"The term {block['name']!r} has {cells:,} levels or combinations of levels, and the "
            f"limit for it is {limit:,}. Remove it, or merge levels."
        )


def _suffixes(variable: Variable, coding: str) -> list[str | None]:
    levels = _levels(variable)
    if coding == "none":
        return [None]
    if coding == "full":
        return [f"[{level}]" for level in levels]
    if coding == "treatment":
        return [f"[T.{level}]" for level in levels[1:]]
    if coding == "sum":
        return [f"[S.{level}]" for level in levels[:-1]]
    return list(variable["suffixes"])


def _column_names(block: Block, variables: Sequence[Variable]) -> list[str]:
    term = block["variables"]
    factors = _factors(term, variables)
    numeric = [v for v in term if v not in factors]
    contrasts: list[tuple[str | None, ...]]
    if block["basis"] is None:
        contrasts = [
            suffixes
            for piece in block["pieces"]
            for suffixes in product(
                *map(_suffixes, [variables[f] for f in factors], piece, strict=True)
            )
        ]
    else:
        blank = [""] * (len(factors) - 1)
        contrasts = [(*blank, f"[{j + 1}]") for j in range(block["basis"].shape[1])]
    names = []
    for numbers, levels in product(
        product(*(variables[v]["suffixes"] for v in numeric)), contrasts
    ):
        suffix = dict(zip(numeric + factors, numbers + levels, strict=True))
        parts = (f"{variables[v]['name']}{suffix[v]}" for v in term if suffix[v] is not None)
        names.append(":".join(parts))
    return names


def _places_of_ones(codes: Values, first_level: int, columns: int) -> tuple[Indices, Indices]:
    rows = np.flatnonzero((codes >= first_level) & (codes < first_level + columns))
    return rows, np.asarray(codes[rows], np.intp) - first_level


def _set_indicators(out: Floats, codes: Values, first_level: int) -> None:
    out[_places_of_ones(codes, first_level, out.shape[1])] = 1.0


def _code_factor(variable: Variable, coding: str, codes: Values) -> Floats:
    if coding == "none":
        return np.ones((len(codes), 1))
    if coding == "custom":
        rows: Floats = np.asarray(variable["contrast"], np.float64)[np.asarray(codes, np.intp)]
        return rows
    levels = len(_levels(variable))
    out = np.zeros((len(codes), levels if coding == "full" else levels - 1))
    _set_indicators(out, codes, first_level=1 if coding == "treatment" else 0)
    if coding == "sum":
        out[codes == levels - 1] = -1.0
    return out


def _row_products(left: Floats, right: Floats) -> Floats:
    """The product of each column of `left` with each of `right`; the latter varies fastest."""
    # The design is checked for overflow with its other infinite values.
    with np.errstate(over="ignore", invalid="ignore"):
        products = left[:, :, None] * right[:, None, :]
    return products.reshape(len(left), left.shape[1] * right.shape[1])


def _coded(block: Block, factors: Sequence[Variable], codes: Sequence[Values]) -> Floats:
    return np.hstack(
        [
            reduce(_row_products, map(_code_factor, factors, piece, codes, strict=True))
            for piece in block["pieces"]
        ]
    )


def _fill(
    out: Floats, block: Block, variables: Sequence[Variable], values: Sequence[Values]
) -> None:
    term = block["variables"]
    factors = _factors(term, variables)
    if (first := _first_level(block)) is not None:
        _set_indicators(out, values[term[0]], first)
        return
    parts = [np.asarray(values[v], np.float64) for v in term if v not in factors]
    if factors:
        used, codes = [variables[f] for f in factors], [values[f] for f in factors]
        _require_seen_cells(block, used, codes)
        coded = _coded(block, used, codes)
        parts.append(coded if block["basis"] is None else coded @ block["basis"])
    if all(part.shape[1] for part in parts):
        out[:] = reduce(_row_products, parts)


def _require_seen_cells(block: Block, factors: Sequence[Variable], codes: Sequence[Values]) -> None:
    """The data says nothing about an empty cell: a prediction there would follow the coding."""
    if block["cells"] is None:
        return
    levels = [_levels(factor) for factor in factors]
    cells = np.ravel_multi_index([np.asarray(c, np.intp) for c in codes], list(map(len, levels)))
    unseen = np.flatnonzero(~np.isin(cells, block["cells"]))
    if len(unseen):
        cell = tuple(names[int(c[unseen[0]])] for names, c in zip(levels, codes, strict=True))
        raise ValueError(
            f"X has the combination {cell} of {block['name']!r}, which the fit did not see. "
            "Leave out those rows, or fit without that interaction."
        )
