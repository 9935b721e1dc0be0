import pytest

from building import SANITIZERS, build_library


@pytest.fixture(scope="session")
def build():
    """The one build of the C++ library. BAYESLEAPS_SANITIZE is passed to CMake."""
    name = "-".join(["tests", *filter(None, SANITIZERS.split(","))])
    return build_library(name, BAYESLEAPS_SANITIZE=SANITIZERS)
