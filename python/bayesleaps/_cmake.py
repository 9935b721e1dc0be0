from pathlib import Path

from . import _core


def cmake_dir() -> str:
    """The folder of the C++ library's CMake config: pass it to CMake as `bayesleaps_DIR`."""
    # Beside the extension, which an editable install keeps apart from the Python files.
    return str(Path(_core.__file__).parent / "lib" / "cmake" / "bayesleaps")
