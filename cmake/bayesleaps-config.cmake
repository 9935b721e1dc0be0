# A C program too must link the C++ runtime.
enable_language(CXX)

include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/bayesleaps-targets.cmake")
