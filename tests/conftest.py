import os

import pytest

from building import build_library


@pytest.fixture(scope="session")
def build():
    """The one build of the C++ library. BAYESLEAPS_SANITIZE is passed to CMake."""
    sanitizers = os.environ.get("BAYESLEAPS_SANITIZE", "")
    name = "-".join(["tests", *filter(None, sanitizers.split(","))])
    return build_library(name, BAYESLEAPS_SANITIZE=sanitizers)
