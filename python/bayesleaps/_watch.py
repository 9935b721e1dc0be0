"""What surrounds a call into the core: threads, the clock, the progress bar and Ctrl-C."""

import math
import sys
import time
from types import TracebackType
from typing import Any, Self

lazy from tqdm.auto import tqdm

from . import _core, _options
from ._design import Design
from ._messages import quoted
lazy from ._executor import Courier

# A bar for shorter work would only flicker.
_SECONDS_BEFORE_BAR = 2.0
# The core takes only a positive limit, and reading the data may have used up all the time.
_LEAST_SECONDS = 1e-3


class Watch:
    """One fit's use of the core. As a context, it turns the core's errors into the user's terms."""

    def __init__(
        self,
        threads: int | None,
        time_limit: float | None,
        progress: bool | None,
        executor: Any = None,
    ) -> None:
        self._start = time.monotonic()
        self._threads = 0 if threads is None else _options.count("threads", threads, least=1)
        self._time_limit = (
            math.inf
            if time_limit is None
            else _options.number("time_limit", time_limit, infinite=True)
        )
        self._progress = None if progress is None else _options.switch("progress", progress)
        self._bar: tqdm[Any] | None = None
        self._courier = None if executor is None else self._courier_for(executor)
        self.design: Design | None = None
        """The data being reduced, and the names of its columns, for error messages."""
        self.columns: tuple[str, ...] = ()
        self.error: BaseException | None = None
        """What was raised while the core was calling back. The core then winds up its work."""

    def _courier_for(self, executor: Any) -> Courier:
        return Courier(executor, on_interrupt=self._stop_with)

    def _stop_with(self, error: BaseException) -> None:
        self.error = error

    def options(self) -> dict[str, Any]:
        left = max(self._time_limit - (time.monotonic() - self._start), _LEAST_SECONDS)
        limit = left if left < math.inf else None
        executor = self._courier and _core.Executor(self._courier)
        return {"threads": self._threads, "time_limit": limit, "watch": self, "executor": executor}

    def __call__(self, share_done: float) -> None:
        if self.error is not None:
            raise self.error
        if self._progress is False or time.monotonic() - self._start < _SECONDS_BEFORE_BAR:
            return
        if self._bar is None:
            # With None, tqdm itself keeps quiet where the output is no terminal.
            shown = self._progress or "ipykernel" in sys.modules
            layout = "bayesleaps {percentage:3.0f}%|{bar}| {elapsed}"
            self._bar = tqdm(
                total=1,
                disable=False if shown else None,
                leave=False,
                bar_format=layout,
                miniters=0,
            )
        self._bar.update(share_done - self._bar.n)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if self._bar is not None:
            self._bar.close()
        if self._courier is not None:
            self._courier.abandon()
        raised = self.error or error
        if isinstance(raised, KeyboardInterrupt):
            # None where the work had nothing yet that could stand as a result.
            vars(raised).setdefault("posterior", None)
        if self.error is not None:
            raise self.error from None
        if isinstance(error, _core.InputError):
            if isinstance(error, _core.NonFiniteError) and self.design is not None:
                try:
                    self.design.raise_if_not_finite()
                except ValueError as fuller:
                    raise fuller from None
            pattern, columns = error.args
            names = quoted(self.columns[j] if self.columns else f"#{j}" for j in columns)
            raise ValueError(pattern.replace("{}", names) + ".") from None
