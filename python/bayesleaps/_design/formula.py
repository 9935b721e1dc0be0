"""Parses a formula into terms.

Each mention of a column is replaced by a placeholder before formulaic sees the formula, so no
column name is ever parsed or run as code, and none can shadow a transform.
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from formulaic import Formula, SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.parser.algos.tokenize import tokenize
from formulaic.parser.types import Factor, Token

from .expressions import with_arithmetic
from .tables import Table
from .variables import Variable, column_variable, expression_variable

_MENTION = re.compile(
    r"""\bQ\(\s*(?P<quote>["'])(?P<called>.*?)(?P=quote)\s*\)"""
    r"""|`(?P<ticked>[^`]*)`|"[^"]*"|'[^']*'"""
    r"|(?P<bare>[\w.]+)(?P<applied>\s*(\(|=(?!=)))?"
)
_PLACEHOLDER = re.compile(r"\b_column(\d+)_\b")
_STRATA = re.compile(r"\bstrata\s*\([^()]*\)")
# R's spellings that are no Python.
_FROM_R = {
    "as.factor": "factor",
    "Boundary.knots": "boundary_knots",
    "TRUE": "True",
    "FALSE": "False",
}
_LITERAL = re.compile(r"[\d.]+(e\d*)?")


class ParsedFormula(NamedTuple):
    response: Variable
    variables: list[Variable]
    predictors: list[tuple[int, ...]]
    """The variables of each, as indices; those of fewer variables come first."""
    intercept: bool
    offset: Variable | None
    strata: Variable | None


def parse_formula(
    formula: str,
    table: Table,
    label_columns: Sequence[str | None],
    offset_column: str | None,
    strata_column: str | None,
) -> ParsedFormula:
    """`.` leaves out those columns, as it does the response's and those inside strata()."""
    code = _MENTION.sub(lambda match: _hide_column(match, table), formula)
    left, tilde, _ = code.partition("~")
    if not tilde or not left.strip():
        raise ValueError(f"The formula {formula!r} has no response. Write it as 'y ~ a + b'.")
    taken = {*label_columns, offset_column, strata_column}
    for part in left, *_STRATA.findall(code):
        taken.update(table.names[int(j)] for j in _PLACEHOLDER.findall(part))
    others = [f"_column{j}_" for j, name in enumerate(table.names) if name not in taken]
    try:
        _check_tokens(code, table)
        parsed: Any = Formula(code, _context={"__formulaic_variables_available__": others})
    except (FormulaicError, SyntaxError) as error:
        cause = _restore(str(error).splitlines()[0], table)
        raise ValueError(
            f"The formula {formula!r} cannot be read: {cause} "
            "(Put names with spaces or symbols in `backticks`.)"
        ) from None
    if not (isinstance(parsed.lhs, SimpleFormula) and isinstance(parsed.rhs, SimpleFormula)):
        raise ValueError(f"The formula {formula!r} has several parts. Write it as 'y ~ a + b'.")
    responses = [factor for term in parsed.lhs for factor in term.factors]
    if len(responses) != 1 or responses[0].eval_method is Factor.EvalMethod.LITERAL:
        raise ValueError(
            f"The formula {formula!r} must have one response. Put arithmetic inside I(), and "
            "two columns inside Surv(time, event) or cbind(successes, failures)."
        )

    indices: dict[str, int] = {}
    predictors = []
    offsets = []
    if offset_column is not None:
        table.require(offset_column, "offset")
        offsets.append(column_variable(offset_column))
    strata = []
    if strata_column is not None:
        table.require(strata_column, "strata")
        strata.append(f"_column{table.positions[strata_column]}_")
    for term in parsed.rhs:
        if term.degree == 0:
            continue
        if term.degree < len(term.factors):
            raise ValueError(
                f"The formula's term {_restore(str(term), table)!r} is scaled by a number. "
                "Put arithmetic inside I()."
            )
        if any(factor.expr.startswith("cluster(") for factor in term.factors):
            raise ValueError("A formula takes no cluster(). Name the column in cluster=.")
        if any(factor.expr.startswith("offset(") for factor in term.factors):
            offsets += [_variable(factor.expr, table) for factor in term.factors]
            continue
        if any(factor.expr.startswith("strata(") for factor in term.factors):
            if term.degree > 1:
                raise ValueError(
                    f"The formula's term {_restore(str(term), table)!r} crosses strata(). For "
                    "slopes that differ by stratum, write x:C(site) + strata(site)."
                )
            strata.append(term.factors[0].expr.removeprefix("strata(").removesuffix(")"))
            continue
        predictors.append(tuple(indices.setdefault(f.expr, len(indices)) for f in term.factors))
    if len(offsets) > 1:
        raise ValueError(
            f"The formula {formula!r} may have one offset, as a term of its own or by offset=. "
            "Put a sum inside offset()."
        )
    response = _variable(responses[0].expr, table)
    if responses[0].expr in indices:
        raise ValueError(
            f"The formula has {response['name']!r} on both sides. Remove it from the right."
        )
    variables = [_variable(expression, table) for expression in indices]
    intercept = any(term.degree == 0 for term in parsed.rhs)
    return ParsedFormula(
        response,
        variables,
        predictors,
        intercept,
        offsets[0] if offsets else None,
        _variable(f"strata({', '.join(strata)})", table) if strata else None,
    )


def _check_tokens(code: str, table: Table) -> None:
    """Catch mistakes that leave no trace in the terms: `- misspelt`, and `x ** 2`, which is `x`."""
    tokens = list(tokenize(code))
    if any(token.kind is Token.Kind.OPERATOR and "|" in token.token for token in tokens):
        raise ValueError(
            "A formula takes no '|', as in the random effect (1 | site). For rows that depend on "
            'each other within a site, pass cluster="site". For fixed effects, name the factor in '
            "always=, or for a linear model in absorb=."
        )
    for token in tokens:
        if token.kind is Token.Kind.NAME and not re.fullmatch(r"\.|in|_column\d+_", token.token):
            table.require(token.token, "The formula")
    for token, following in pairwise(tokens):
        if following.token in ("**", "^") and token.token not in (")", "."):
            name = _restore(token.token, table)
            raise ValueError(
                f"In a formula, {following.token} crosses terms, so it does nothing to {name}. "
                f"For a power, write I({name} ** 2) or poly({name}, 2)."
            )


def _hide_column(match: re.Match[str], table: Table) -> str:
    quoted = match["called"] if match["ticked"] is None else match["ticked"]
    if quoted is not None:
        table.require(quoted.strip(), "The formula")
        return f"_column{table.positions[quoted.strip()]}_"
    word = match["bare"]
    if word is None or _LITERAL.fullmatch(word):
        return match[0]
    if word in table.positions and not match["applied"]:
        return f"_column{table.positions[word]}_"
    if word in _FROM_R:
        return _FROM_R[word] + (match["applied"] or "")
    owner = word.rpartition(".")[0]
    while owner and owner not in table.positions:
        owner = owner.rpartition(".")[0]
    # A column's method or accessor, as in x.clip(0) or date.dt.year.
    member = match["applied"] or word.startswith(f"{owner}.dt.")
    if member and owner not in ("", "np", "contr"):
        return f"_column{table.positions[owner]}_{match[0][len(owner) :]}"
    return match[0]


def _restore(code: str, table: Table) -> str:
    def spell(match: re.Match[str]) -> str:
        name = table.names[int(match[1])]
        return name if name.replace(".", "_").isidentifier() else f"`{name}`"

    return _PLACEHOLDER.sub(spell, code)


def _variable(code: str, table: Table) -> Variable:
    if match := _PLACEHOLDER.fullmatch(code):
        return column_variable(table.names[int(match[1])])
    inputs = {match[0]: table.names[int(match[1])] for match in _PLACEHOLDER.finditer(code)}
    return expression_variable(_restore(code, table), with_arithmetic(code), inputs)
