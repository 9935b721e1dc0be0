"""The options that are settled when the data is read, declared once for all who take them.

A function takes them as `**options: Unpack[DataOptions]`, from which type checkers know each one.
`spelt_out` shows them to `help()`, and `require_known` refuses any other keyword. A new option
is a line here, its meaning in the docstring of `occam_window`, and its use in `_design`.
"""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any, TypedDict, cast, get_args

from ._family import LINEAR
from ._messages import suggestion
from ._options import choice, optional_number, switch


class _Option:
    """A default, and a `check(name, value)` for an option that can be judged without the data."""

    def __init__(self, default: Any, check: Callable[[str, Any], Any] | None = None) -> None:
        self.default = default
        self.check = check


class TermOptions(TypedDict, total=False):
    """Those that need no rows."""

    always: Annotated[Any, _Option(())]
    groups: Annotated[Mapping[str, Any] | None, _Option(None)]
    requires: Annotated[Mapping[Any, Any] | None, _Option(None)]
    exclusive: Annotated[Any, _Option(())]


class ChunkOptions(TermOptions, total=False):
    """Those that `reduce_chunks` takes too."""

    fit_intercept: Annotated[bool, _Option(True, switch)]
    missing: Annotated[str, _Option("raise", partial(choice, choices=("raise", "drop")))]


class DataOptions(ChunkOptions, total=False):
    weights: Annotated[Any, _Option(None)]
    cluster: Annotated[Any, _Option(None)]
    equal_variance: Annotated[bool, _Option(True, switch)]
    absorb: Annotated[Any, _Option(())]
    heredity: Annotated[bool, _Option(True, switch)]
    family: Annotated[str, _Option(LINEAR.name)]
    link: Annotated[str | None, _Option(None)]
    offset: Annotated[Any, _Option(None)]
    strata: Annotated[Any, _Option(None)]
    ties: Annotated[str, _Option("efron", partial(choice, choices=("efron", "breslow")))]
    dispersion: Annotated[float | None, _Option(None, optional_number)]


_OPTIONS: dict[str, _Option] = {
    name: get_args(hint)[1] for name, hint in DataOptions.__annotations__.items()
}
DEFAULTS = {name: option.default for name, option in _OPTIONS.items()}


def completed(given: Mapping[str, Any]) -> DataOptions:
    """Every option: the given ones checked, and the others at their defaults."""
    options = dict(DEFAULTS)
    for name, value in given.items():
        check = _OPTIONS[name].check
        options[name] = value if check is None else check(name, value)
    return cast(DataOptions, options)


def spelt_out[Function: Callable[..., Any]](function: Function) -> Function:
    """Give the function a signature with a keyword for each option, in place of `**options`."""
    signature = inspect.signature(function)
    *parameters, options = signature.parameters.values()
    (declaration,) = get_args(options.annotation)
    for name, hint in declaration.__annotations__.items():
        kind, option = get_args(hint)
        parameters.append(
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=option.default, annotation=kind
            )
        )
    vars(function)["__signature__"] = signature.replace(parameters=parameters)
    return function


def require_known(function: Callable[..., Any], given: Mapping[str, Any]) -> None:
    """`function` is `spelt_out`. Python itself lets any keyword into `**options`."""
    known = vars(function)["__signature__"].parameters
    for name in given:
        if name not in known:
            raise TypeError(
                f"{function.__name__}() got an unexpected keyword argument {name!r}. "
                + suggestion(name, list(known))
            )
