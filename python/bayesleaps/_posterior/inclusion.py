"""What follows from which terms the models hold: rank, odds, pairs and jointness."""

from typing import NamedTuple

import numpy as np
lazy from scipy import sparse

from .._types import Floats, Indices
from .calls import require_memory
from .stored import Stored

# Below this, 1 - inclusion has lost six of its digits.
_TINY_EXCLUSION = 1e-6


class Cells(NamedTuple):
    """Terms by terms: the probability of both, of the row's term alone, and of neither."""

    both: Floats
    alone: Floats
    neither: Floats


def most_probable(inclusion: Floats, always: Indices, optional: Indices, room: int) -> list[int]:
    """At most `room` of these positions, in increasing order, for a table or a plot.

    Those always in get a third of the room, or what is left over, so that many controls do not
    crowd out what was selected.
    """
    always = always[: max(room // 3, room - len(optional))]
    ranked = optional[np.argsort(-inclusion[optional], kind="stable")]
    return sorted([*always.tolist(), *ranked[: room - len(always)].tolist()])


def by_inclusion(positions: list[int], inclusion: Floats) -> list[int]:
    """The most probable first. Those that tie but for rounding keep their order."""
    return sorted(positions, key=lambda j: -round(float(inclusion[j]), 12))


def inclusion_bayes_factor(stored: Stored) -> Floats:
    inclusion, prior = stored["inclusion"], stored["prior_inclusion"]
    exclusion = np.maximum(1 - inclusion, 0)
    weights = stored["models.weight"]
    if stored["models.listed"] == len(weights) and stored["search.method"] != "sample":
        # With every model at hand, a tiny probability of exclusion keeps its digits.
        owner = np.repeat(np.arange(len(weights)), np.diff(stored["models.start"]))
        for term in np.setdiff1d(np.flatnonzero(exclusion < _TINY_EXCLUSION), stored["always"]):
            exclusion[term] = np.delete(weights, owner[stored["models.terms"] == term]).sum()
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        factors: Floats = inclusion / exclusion * (1 - prior) / prior
    factors[(prior <= 0) | (prior >= 1)] = np.nan
    return factors


def pair_cells(stored: Stored, terms: list[int]) -> Cells:
    require_memory(
        "The tables of pairs", (len(terms),) * 2, "Choose fewer with terms=.", bytes_each=64
    )
    weights, flat = stored["models.weight"], stored["models.terms"]
    shape = (len(weights), len(stored.encoder.terms))
    which = sparse.csr_array((np.ones(len(flat)), flat, stored["models.start"]), shape, copy=True)
    which = which[:, terms]
    always = np.isin(terms, stored["always"])

    def cells(mass: Floats) -> Cells:
        both = (which.T @ (sparse.diags_array(mass) @ which)).toarray()
        single = np.where(always, mass.sum(), both.diagonal())
        both[always] = single
        both[:, always] = single[:, None]
        alone = single[:, None] - both
        return Cells(both, alone, mass.sum() - single[:, None] - alone.T)

    # Counts are exact, so they tell an empty cell from the rounding of a difference.
    counts = cells((weights > 0).astype(float))
    pairs = zip(cells(weights), counts, strict=True)
    return Cells(*(np.where(count > 0, np.clip(mass, 0, 1), 0) for mass, count in pairs))


def jointness(cells: Cells, measure: str) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        if measure == "ley_steel":
            values = cells.both / (cells.alone + cells.alone.T)
        else:
            apart = np.log(cells.alone)
            values = np.log(cells.both) + np.log(cells.neither) - (apart + apart.T)
    np.fill_diagonal(values, np.nan)
    return np.asarray(values)
