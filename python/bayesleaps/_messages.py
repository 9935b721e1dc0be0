"""Pieces of messages and notes."""

from collections.abc import Iterable, Sequence
lazy from difflib import get_close_matches

# So many names fill about a line.
_SHOWN = 8


def listing(items: Iterable[str]) -> str:
    """Join items with commas, cutting a long list short."""
    parts = list(items)
    rest = f" and {len(parts) - _SHOWN} more" if len(parts) > _SHOWN else ""
    return ", ".join(parts[:_SHOWN]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(names: Iterable[object]) -> str:
    return listing(repr(name) for name in names)


def suggestion(name: str, known: Sequence[str]) -> str:
    """A sentence that offers the nearest known name, or else the first few."""
    by_folded = {other.casefold(): other for other in known}
    if close := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[close[0]]!r}?"
    return f"Choose from {quoted(known)}." if known else "There are none."


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
