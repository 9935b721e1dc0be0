"""Imports of what only an extra installs."""

from importlib.util import find_spec


def require(module: str, package: str, extra: str) -> None:
    """`bayesleaps.<extra>` needs `module`, which pip knows as `package`."""
    if find_spec(module) is None:
        raise ModuleNotFoundError(
            f"bayesleaps.{extra} needs {package}. Install it with: pip install {package}",
            name=module,
        )
