"""How rows belong together: clusters, and factors whose levels are absorbed."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from .._data_options import DataOptions
from .._family import FamilyTraits
from .._positions import one_or_many
from .._types import Floats, Int32s
from .rows import renumbered
from .terms import column_position
lazy from .labels import read_labels
lazy from .tables import Table


def has_clusters(options: Mapping[str, Any]) -> bool:
    """Of options as they were given."""
    cluster, absorb = options.get("cluster"), options.get("absorb")
    if cluster is None and absorb is not None and one_or_many(absorb):
        return True
    return not (cluster is None or cluster is False) or not options.get("equal_variance", True)


class Grouping:
    """Reads the labels as numbers, and then codes them on the rows that are kept."""

    def __init__(self, options: DataOptions, traits: FamilyTraits) -> None:
        self.equal_variance = options["equal_variance"]
        self.absorb = [] if options["absorb"] is None else one_or_many(options["absorb"])
        if self.absorb and not traits.is_linear:
            other = "strata" if traits.has_baseline else "always"
            raise ValueError(f"absorb applies only to linear models. Put the factor in {other}.")
        are_names = all(isinstance(each, str | Integral) for each in self.absorb)
        if not are_names or len(self.absorb) > len(set(self.absorb)):
            raise ValueError(
                "absorb takes the names of columns, each once. Add a vector to the table first."
            )
        cluster = options["cluster"]
        if cluster is True:
            raise TypeError("cluster must be a column's name, a label for each row, or False.")
        if isinstance(cluster, list | tuple) and len(cluster) == 1:
            (cluster,) = cluster
        if cluster is None and self.absorb:
            cluster = self.absorb[0]
        self.cluster = None if cluster is False else cluster
        self.cluster_name: str | None = None
        self._levels: dict[str, Any] = {}

    @property
    def names_columns(self) -> bool:
        return bool(self.absorb) or isinstance(self.cluster, str | Integral)

    def find_columns(self, table: Table) -> list[str]:
        """The names of the table's columns that hold labels."""

        def name_of(item: Any, argument: str) -> str:
            return table.names[column_position(item, table.positions, argument, "columns")]

        self.absorb = [name_of(item, "absorb") for item in self.absorb]
        if isinstance(self.cluster, str | Integral):
            self.cluster_name = name_of(self.cluster, "cluster")
        return list(dict.fromkeys([*self.absorb, *filter(None, [self.cluster_name])]))

    def read(self, table: Table | None, rows: int) -> dict[str, Floats]:
        """`table` holds the columns that were found."""
        vectors = {}
        for name in self.absorb:
            assert table is not None
            label = _label(name)
            vectors[label], self._levels[name] = read_labels(table.raw(name), label, rows)
        if self.cluster is not None and self.cluster_name not in self.absorb:
            values = self.cluster
            if self.cluster_name is not None:
                assert table is not None
                values = table.raw(self.cluster_name)
            elif isinstance(values, list | tuple) and len(values) == 2 and rows > 2:
                raise ValueError(
                    f"cluster takes one name or a label for each row, not {values!r}. Choose "
                    "the factor within which rows depend most, and absorb the other."
                )
            vectors["cluster"], _ = read_labels(values, "cluster", rows)
        return vectors

    def coded(
        self, vectors: dict[str, Floats]
    ) -> tuple[Int32s | None, tuple[Int32s, ...], dict[str, Any]]:
        """The clusters, the absorbed levels, and those levels' values by factor."""
        weights = vectors.get("weights")
        absorbed, levels = {}, {}
        for name in self.absorb:
            present, absorbed[name] = renumbered(vectors[_label(name)], weights)
            levels[name] = self._levels[name][present]
        if "cluster" in vectors:
            return renumbered(vectors["cluster"], weights)[1], tuple(absorbed.values()), levels
        return absorbed.get(self.cluster_name or ""), tuple(absorbed.values()), levels


def _label(name: str) -> str:
    return f"the absorbed factor {name!r}"


def by_names(options: DataOptions, table: Table) -> DataOptions:
    """Positions in the options that choose terms are X's own, so they outlast its label columns."""

    def named(given: Any, argument: str) -> Any:
        if isinstance(given, Mapping):
            return {
                named(key, argument) if argument == "requires" else key: named(items, argument)
                for key, items in given.items()
            }
        if isinstance(given, Integral):
            return table.names[column_position(given, table.positions, argument, "columns")]
        if isinstance(given, str) or not np.iterable(given):
            return given
        return [named(item, argument) for item in given]

    renamed: DataOptions = {
        "always": named(options["always"], "always"),
        "groups": named(options["groups"], "groups"),
        "requires": named(options["requires"], "requires"),
        "exclusive": named(options["exclusive"], "exclusive"),
    }
    return options | renamed
