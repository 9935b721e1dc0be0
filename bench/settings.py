"""The command line's choices, as every suite receives them."""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from cases import Case
from report import skipped


@dataclass(frozen=True)
class Settings:
    data: Path | None
    cases: list[str]
    peer_timeout: float
    exact_timeout: float
    millipede_python: str
    baseline_python: str | None
    effort: float
    no_peers: bool

    def wants(self, name: str) -> bool:
        return any(fnmatch(name, pattern) for pattern in self.cases)

    def select(self, names: Iterable[str]) -> list[Case]:
        """The cases that were asked for and can be loaded; says which lack their file."""
        chosen = []
        for case in (Case(name, self.data) for name in names if self.wants(name)):
            if case.generated or (case.file and case.file.exists()):
                chosen.append(case)
            else:
                skipped(case.name, f"it needs {case.name}.csv in the folder given by --data")
        return chosen
