"""A summary's layout, as text in 80 columns and as HTML."""

import textwrap
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
lazy import html

from .._messages import printable
from .markup import Row, Table, latex, markdown

# A standard terminal, of which names may take half, or a quarter if the table then fits.
_WIDTH = 80
_WIDEST_NAME, _NARROWEST_NAME = _WIDTH // 2, _WIDTH // 4


@dataclass(frozen=True, repr=False)
class Summary:
    """Prints as a table in a terminal and in a notebook. It holds plain text only."""

    title: str
    facts: tuple[tuple[str, str], ...]
    header: Row
    body: tuple[Row, ...]
    footer: tuple[Row, ...]
    notes: tuple[str, ...]
    paper: Table | None = None
    """What is published, if that differs."""

    def to_latex(self) -> str:
        """A tabular that needs no package, and a paragraph of notes."""
        return latex(self._for_paper())

    def to_markdown(self) -> str:
        """A pipe table, and a paragraph of notes."""
        return markdown(self._for_paper())

    def _for_paper(self) -> Table:
        facts = (f"{label} {text}." for label, text in self.facts)
        notes = (f"{self.title}.", *facts, *self.notes)
        return self.paper or Table(self.header, self.body + self.footer, notes)

    def __repr__(self) -> str:
        indent = max((len(label) for label, _ in self.facts), default=0) + 2
        paragraphs = [
            _wrap(self.title),
            [line for label, text in self.facts for line in _wrap(text, label.ljust(indent))],
            *self._text_blocks(),
            [line for note in self.notes for line in _wrap(note)],
        ]
        return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)

    def _repr_html_(self) -> str:
        left = ' style="text-align:left"'

        def rows(cells: tuple[Row, ...], tag: str = "td", style: str = "") -> str:
            return "".join(
                f"<tr><th{left}>{_escape(name)}</th>"
                + "".join(f"<{tag}{style}>{_escape(cell)}</{tag}>" for cell in rest)
                + "</tr>"
                for name, *rest in cells
            )

        # These classes keep MathJax from reading a name with dollar signs as a formula.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<p><strong>{_escape(self.title)}</strong></p>"
            f"<table>{rows(self.facts, style=left)}</table>"
            f"<table><thead>{rows((self.header,), 'th')}</thead><tbody>{rows(self.body)}</tbody>"
            f"<tfoot>{rows(self.footer)}</tfoot></table>"
            + "".join(f"<p>{_escape(note)}</p>" for note in self.notes)
            + "</div>"
        )

    def _text_blocks(self) -> list[list[str]]:
        """The table, with the columns that do not fit carried over to further blocks."""
        rows = [self.header, *self.body, ("",) * len(self.header), *self.footer]
        widths = _figure_widths(rows)
        names = _names(rows, _WIDEST_NAME)
        if _NARROWEST_NAME <= (room := _WIDTH - sum(widths) - len(widths)) < _WIDEST_NAME:
            shorter = _names(rows, room)
            names = shorter if len(set(shorter)) == len(set(names)) else names
        name_width = max(map(_width, names))
        margin = [name + " " * (name_width - _width(name)) for name in names]
        blocks, used = [margin], name_width
        fits_with_wide_gaps = name_width + sum(width + 2 for width in widths) <= _WIDTH
        gap = 2 if fits_with_wide_gaps else 1
        for j, width in enumerate((gap + width for width in widths), start=1):
            if used + width > _WIDTH:
                blocks.append(margin)
                used = name_width
            blocks[-1] = [
                line + row[j].rjust(width) for line, row in zip(blocks[-1], rows, strict=True)
            ]
            used += width
        return ["\n".join(line.rstrip() for line in block).rstrip().split("\n") for block in blocks]


def columns_that_fit(rows: Sequence[Row]) -> int:
    """In one block, counting that of the names."""
    ends = accumulate((width + 1 for width in _figure_widths(rows)), initial=0)
    room = _WIDTH - max(map(_width, _names(rows, _WIDEST_NAME)))
    return sum(end <= room for end in ends)


def _figure_widths(rows: Sequence[Row]) -> list[int]:
    return [max(map(len, cells)) for cells in zip(*rows, strict=True)][1:]


def _names(rows: Sequence[Row], width: int) -> list[str]:
    return [_shorten(printable(row[0]), width) for row in rows]


def _escape(text: str) -> str:
    # A dollar sign in an element of its own cannot pair up with another to make a formula.
    return html.escape(printable(text)).replace("$", "<span>$</span>")


def _width(text: str) -> int:
    """In the cells of a terminal."""
    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide - sum(unicodedata.combining(c) > 0 for c in text)


def _shorten(name: str, width: int) -> str:
    """Keep both ends, since a factor's level comes last."""
    short, keep = name, width // 2
    while _width(short) > width:
        keep -= 1
        short = f"{name[:keep]}..{name[-keep:]}"
    return short


def _wrap(text: str, label: str = "") -> list[str]:
    """textwrap counts characters, so text with wide ones is wrapped narrower until it fits."""
    text, width = printable(text), _WIDTH
    while True:
        lines = textwrap.wrap(text, width, initial_indent=label, subsequent_indent=" " * len(label))
        if all(_width(line) <= _WIDTH for line in lines):
            return lines
        width -= 4
