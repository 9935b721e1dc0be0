import pytest

from building import SANITIZERS, build_library


@pytest.fixture(scope="session")
def build():
    """The one build of the C++ library, lightly optimised. BAYESLEAPS_SANITIZE goes to CMake."""
    name = "-".join(["tests", *filter(None, SANITIZERS.split(","))])
    return build_library(name, BAYESLEAPS_SANITIZE=SANITIZERS, CMAKE_CXX_FLAGS_RELEASE="-O1")
