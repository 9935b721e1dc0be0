"""Results cannot be changed, so whatever is worked out from them can be kept."""

from typing import Any

from numpy.typing import NDArray


def read_only[Array: NDArray[Any]](array: Array) -> Array:
    array.setflags(write=False)
    return array


class Frozen:
    """Subclasses fill `__dict__` directly, as `cached_property` does."""

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable: {name!r} cannot be set.")

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable: {name!r} cannot be deleted.")
