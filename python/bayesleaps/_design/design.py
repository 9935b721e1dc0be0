"""The numbers that the core takes, however the data came."""

from dataclasses import dataclass, replace
from typing import Any

from .._types import Floats, Int32s
from .encoder import Encoder
from .matrices import Matrix
from .response import ENTRY, Response, second_column
from .rows import DROP_ADVICE, require_finite
from .terms import Terms


@dataclass(frozen=True, eq=False)
class Structure:
    """How columns make terms, and terms make models."""

    term_of_column: Int32s
    always: Int32s
    """Terms, in increasing order; with their parents under heredity."""
    parents: Int32s
    """Pairs of a term and a term that it needs. There are no cycles."""
    exclusive: list[list[int]]
    fit_intercept: bool = True

    def rules(self) -> dict[str, Any]:
        """Those that there are, as a posterior records them."""
        rules = {"requires": self.parents.tolist(), "exclusive": self.exclusive}
        return {name: value for name, value in rules.items() if value}


@dataclass(frozen=True, eq=False)
class Design:
    """What the core takes. The arrays may be the caller's own, and must not be written to."""

    x: Matrix
    """Rows by columns, with any strides and no intercept. See `raise_if_not_finite`."""
    y: Floats
    weights: Floats | None
    """Rows of zero weight may remain, but then all their values are finite."""
    structure: Structure
    cluster: Int32s | None
    equal_variance: bool
    absorbed: tuple[Int32s, ...]
    dropped_rows: int
    """How many rows were left out for being incomplete."""
    encoder: Encoder
    response: Response
    second: Floats | None
    """The failures of binomial counts, or a Cox model's events."""
    entry: Floats | None
    strata: Int32s | None
    offset: Floats | None

    @property
    def has_clusters(self) -> bool:
        return self.cluster is not None or not self.equal_variance

    def raise_if_not_finite(self) -> None:
        """Name any missing or infinite values in x, which is not scanned when it is built."""
        require_finite(self.x, self.encoder.columns, {}, DROP_ADVICE)


def assemble(
    x: Matrix,
    vectors: dict[str, Floats],
    response: Response,
    terms: Terms,
    term_of_column: Int32s,
    encoder: Encoder,
    *,
    fit_intercept: bool,
    dropped_rows: int,
) -> Design:
    """`vectors` holds all that has a value for each row, under the name that messages use."""
    cluster, absorbed, levels = response.grouping.coded(vectors)
    question = {
        "cluster": response.grouping.cluster_name,
        "weights": "weights" in vectors,
        "dispersion": response.dispersion,
    }
    structure = Structure(
        term_of_column, terms.always, terms.parents, terms.exclusive, fit_intercept
    )
    response.labels |= structure.rules()
    response.labels |= {name: value for name, value in question.items() if value}
    return Design(
        x=x,
        y=response.coded(vectors),
        second=second_column(vectors),
        entry=vectors.get(ENTRY),
        strata=response.coded_strata(vectors),
        weights=vectors.get("weights"),
        offset=vectors.get("offset"),
        structure=structure,
        cluster=cluster,
        equal_variance=response.grouping.equal_variance,
        absorbed=absorbed,
        dropped_rows=dropped_rows,
        encoder=replace(encoder, absorbed=levels) if levels else encoder,
        response=response,
    )
