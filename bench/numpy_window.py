"""Occam's window under BIC in plain numpy: the baseline, and a way to see the idea.

Every one of the 2^p subsets is scored, but none is fitted from scratch. Take the Gram matrix of
the undecided columns and y. Leaving the first column out drops its row and column. Taking it in
is one Cholesky pivot, which projects it out of the rest. When no column is left, the single entry
that remains is the model's residual sum of squares. Models that agree on their first columns share
those pivots, so a model costs a few operations whatever n and p are.

The first columns are decided one matrix at a time, depth first, which bounds the memory. The last
ones are decided for a whole stack of matrices at once, which keeps the work inside numpy.

The columns must be independent and not nearly collinear, since a Gram matrix squares the
condition number. Each further column doubles the time, so p = 30 is about the limit.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


class Window(NamedTuple):
    """The models within `ratio` of the best, best first."""

    which: NDArray[np.bool_]  # models x columns
    bic: Array  # relative to the model with only an intercept
    prob: Array
    inclusion: Array


def occam_window(X: Array, y: Array, ratio: float = 20, batch_columns: int = 17) -> Window:
    """The window of a regression with an intercept, scoring 2^batch_columns models at a time."""
    n, p = X.shape
    head = max(p - batch_columns, 0)

    # A model is an integer whose bit j says that column j is in. With r its share of y's variance
    # left unexplained, BIC = n log r + k log n = n log(r * n^(k/n)). So models can be compared by
    # the score r * n^(k/n), with no logarithm, and the window is a fixed multiple of the best.
    per_column = n ** (1 / n)
    width = ratio ** (2 / n)
    tails = np.arange(2 ** (p - head)) << head
    tail_penalty = per_column ** np.bitwise_count(tails).astype(float)

    # One stack for each batched column, allocated once: fresh memory costs more than the pivots.
    stacks = [np.empty((size, size, 2 ** (i + 1))) for i, size in enumerate(range(p - head, 0, -1))]

    models, scores = np.empty(0, dtype=np.int64), np.empty(0)
    best = np.inf
    correlation = np.corrcoef(X, y, rowvar=False)
    for model, stack in _decide_singly(correlation[:, :, np.newaxis], head):
        for children in stacks:
            stack = _split(stack, children)
        batch = stack[0, 0] * tail_penalty  # the stack is indexed by the batched columns' bits
        batch *= per_column ** model.bit_count()
        if (lowest := batch.min()) < best * width:
            best = min(best, lowest)
            old, new = scores < best * width, batch < best * width
            models = np.concatenate([models[old], model | tails[new]])
            scores = np.concatenate([scores[old], batch[new]])

    order = np.argsort(scores)
    which = (models[order, np.newaxis] >> np.arange(p)) & 1 == 1
    bic = n * np.log(scores[order])
    prob = np.exp((bic[0] - bic) / 2)
    prob /= prob.sum()
    return Window(which, bic, prob, prob @ which)


def _split(stack: Array, children: Array) -> Array:
    """Decide the first column of each matrix: all the results without it, then all those with it.

    The stack runs along the last axis, so that numpy's inner loops are long and contiguous.
    """
    count = stack.shape[2]
    rest, edge, pivot = stack[1:, 1:], stack[0, 1:], stack[0, 0]
    left_out, taken_in = children[:, :, :count], children[:, :, count:]
    left_out[...] = rest
    np.multiply(edge[:, np.newaxis], edge / pivot, out=taken_in)
    np.subtract(rest, taken_in, out=taken_in)
    return children


def _decide_singly(stack: Array, columns: int) -> Iterator[tuple[int, Array]]:
    """Each subset of the first `columns` columns, with the matrix that it leaves."""
    if columns == 0:
        yield 0, stack
        return
    for model, parent in _decide_singly(stack, columns - 1):
        size = len(parent) - 1
        children = _split(parent, np.empty((size, size, 2)))
        yield model, children[:, :, :1]
        yield model | 1 << (columns - 1), children[:, :, 1:]
