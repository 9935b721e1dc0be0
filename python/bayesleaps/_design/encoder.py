"""The names of a design, and the way from new rows to its columns."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any, cast

import numpy as np
lazy import pandas as pd

from .._types import Floats, Int32s
from .arrays import as_vector, is_series, is_table
from .matrices import Matrix, in_place, is_sparse
from .rows import NEW_ROW_ADVICE, require_finite
lazy from .coding import leaning_term
lazy from .labels import new_row_levels
lazy from .recipe import Recipe, apply_recipe, replay_numbers, replay_strata
lazy from .tables import Table, read_table

# A dataclass evaluates its annotations, which would load pandas. It leaves an alias alone.
type _OptionalRecipe = Recipe | None


@dataclass(frozen=True, eq=False)
class Encoder:
    """Holds no training rows."""

    terms: tuple[str, ...]
    columns: tuple[str, ...]
    response: str
    inputs: tuple[str, ...]
    """The columns of the data that are read."""
    source: str
    """What was fitted: "array", "table" or "formula"."""
    recipe: _OptionalRecipe = None
    """None where the inputs are the design's columns as they stand."""
    absorbed: dict[str, Any] = field(default_factory=dict)
    """The levels of each absorbed factor."""
    layout: tuple[str, ...] = ()
    """All the columns of X, where some held labels and so are no inputs."""

    def require_symmetric(self) -> None:
        """For a prior on each term's own span, when the data was coded without knowing of it."""
        if self.recipe is None:
            return
        if term := leaning_term(self.recipe["blocks"]):
            raise ValueError(
                f"reduce coded {term!r} against a reference level, which would matter under "
                "GaussianPrior. Pass the formula and the table in place of the reduced data."
            )

    def predictor_columns(self) -> list[range]:
        """The columns of each term, before any grouping."""
        if self.recipe is None:
            return [range(j, j + 1) for j in range(len(self.columns))]
        ends = accumulate((len(block["columns"]) for block in self.recipe["blocks"]), initial=0)
        return [range(*pair) for pair in pairwise(ends)]

    def factor_columns(self) -> dict[str, range]:
        """Those of the terms that have a factor in them."""
        if self.recipe is None:
            return {}
        variables, blocks = self.recipe["variables"], self.recipe["blocks"]
        return {
            block["name"]: columns
            for block, columns in zip(blocks, self.predictor_columns(), strict=True)
            if any(variables[v]["levels"] is not None for v in block["variables"])
        }

    def transform(self, X: Any) -> Matrix:
        """The design's columns for new rows. The result may share memory with X."""
        X = self._with_layout(X)
        if self.recipe is not None:
            return apply_recipe(self.recipe, self._table(X), self.columns)
        x = self.read_numbers(X)
        require_finite(x, self.columns, {}, NEW_ROW_ADVICE)
        return x

    def read_levels(self, X: Any) -> list[Int32s]:
        """The places of new rows' levels, for each absorbed factor."""
        if not self.absorbed:
            return []
        table = self._table(self._with_layout(X)).select(list(self.absorbed))
        return [
            new_row_levels(table.raw(name), levels, table.describe(name))
            for name, levels in self.absorbed.items()
        ]

    def read_offset(self, X: Any) -> Floats | None:
        """The offset of new rows, if the fit took it from its table."""
        if self.recipe is None or "offset" not in self.recipe:
            return None
        values = replay_numbers(self.recipe["offset"], self._table(X))
        return as_vector(values, "the offset", len(values))

    def read_response(self, X: Any) -> Floats | None:
        """The times and events of new rows, if the fit took them from its table."""
        if self.recipe is None or "response" not in self.recipe:
            return None
        return replay_numbers(self.recipe["response"], self._table(X))

    def read_strata(self, X: Any) -> Any:
        """The names of new rows' strata, if the fit took them from its table."""
        if self.recipe is None or "strata" not in self.recipe:
            return None
        return replay_strata(self.recipe["strata"], self._table(X))

    def read_baselines(self, X: Any) -> dict[str, Any]:
        """The rows' absorbed levels and strata, of those that X has."""
        strata = None if self.recipe is None else self.recipe.get("strata")
        X = self._with_layout(X)
        if not (self.absorbed or strata):
            return {}
        table = self._table(X)
        found = {
            name: new_row_levels(table.raw(name), levels, table.describe(name))
            for name, levels in self.absorbed.items()
            if name in table.names
        }
        if strata and set(strata["inputs"].values()).issubset(table.names):
            found[strata["name"]] = replay_strata(strata, table)
        return found

    def read_numbers(self, X: Any) -> Matrix:
        """The inputs as a matrix, not yet checked for missing values."""
        if not (is_table(X) or is_series(X)):
            return self._by_position(in_place(X, "X"))
        table = self._table(X)
        if self.source == "array" and not set(self.inputs).issubset(table.names):
            x = table.to_matrix()
            return self._by_position(x.ravel() if is_series(X) else x)
        table = table.select(self.inputs)
        held = table.in_place()
        return table.to_matrix() if held is None else held

    def to_state(self) -> dict[str, Any]:
        """Dicts, lists, text, numbers, None and numpy arrays only."""
        return {
            "terms": list(self.terms),
            "columns": list(self.columns),
            "response": self.response,
            "inputs": list(self.inputs),
            "source": self.source,
            "recipe": deepcopy(self.recipe),
            "absorbed": deepcopy(self.absorbed),
            "layout": list(self.layout),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Encoder:
        return cls(
            tuple(state["terms"]),
            tuple(state["columns"]),
            state["response"],
            tuple(state["inputs"]),
            state["source"],
            deepcopy(state["recipe"]),
            deepcopy(state["absorbed"]),
            tuple(state["layout"]),
        )

    def _with_layout(self, X: Any) -> Any:
        """An array has the columns of the fit's X. It may leave out those of clusters."""
        if not self.layout or is_sparse(X) or is_table(X) or is_series(X):
            return X
        values = np.atleast_2d(X if isinstance(X, np.ndarray) else np.array(X, dtype=object))
        if values.ndim == 2 and values.shape[1] == len(self.layout):
            return pd.DataFrame(values, columns=self.layout, copy=False)
        if self.absorbed:
            raise ValueError(
                f"X has shape {values.shape}, but the fit's had {len(self.layout)} columns, with "
                "the absorbed factors. Pass them all, in the order of the fit."
            )
        return X

    def _table(self, X: Any) -> Table:
        if isinstance(X, pd.Series) and self.inputs != (str(X.name).strip(),):
            labels = {str(label).strip() for label in X.index}
            if len(self.inputs) > 1 or labels.issuperset(self.inputs):
                # One row, as from data.iloc[0].
                X = X.to_frame().T.infer_objects()
            elif X.name is None:
                X = X.rename(self.inputs[0])
        elif not (is_table(X) or is_series(X)):
            if self.source == "formula":
                raise TypeError(
                    f"X must be a table with the formula's columns, not a {type(X).__name__}."
                )
            if is_sparse(X):
                raise TypeError("X is a sparse matrix, but the fit has factors. Pass a table.")
            X = pd.DataFrame(self._by_position(np.array(X, dtype=object)), columns=self.inputs)
        return read_table(X, "X")

    def _by_position[Kind: Matrix](self, x: Kind) -> Kind:
        count = len(self.inputs)
        is_column = x.ndim < 2 and count == 1
        if not is_column and (x.ndim not in (1, 2) or x.shape[-1] != count):
            raise ValueError(
                f"X has shape {x.shape}, but the fit has {count} predictors. Pass one row for "
                "each case, with the columns in the order of the fit."
            )
        shape = (-1, 1) if is_column else (1, count)
        return x if x.ndim == 2 else cast(Kind, np.asarray(x).reshape(shape))
