# A private, pinned Eigen. Sets BAYESLEAPS_EIGEN_INCLUDE, and defines no target that could clash
# with a host project's own Eigen.

set(BAYESLEAPS_EIGEN_PREFIX "" CACHE PATH
    "A folder that holds include/eigen3 of Eigen 3.4.1. If empty, that release is downloaded.")

if(SKBUILD AND NOT BAYESLEAPS_EIGEN_PREFIX)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
            "import importlib.metadata as m; print(m.distribution('cmeel-eigen').locate_file('cmeel.prefix'))"
    OUTPUT_VARIABLE BAYESLEAPS_EIGEN_PREFIX
    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endif()

if(BAYESLEAPS_EIGEN_PREFIX)
  set(BAYESLEAPS_EIGEN_INCLUDE "${BAYESLEAPS_EIGEN_PREFIX}/include/eigen3")
  if(NOT EXISTS "${BAYESLEAPS_EIGEN_INCLUDE}/Eigen/Core")
    message(FATAL_ERROR "BAYESLEAPS_EIGEN_PREFIX holds no Eigen: there is no ${BAYESLEAPS_EIGEN_INCLUDE}/Eigen/Core")
  endif()
else()
  include(FetchContent)
  # Naming a folder with no CMakeLists.txt fetches the headers without configuring Eigen.
  FetchContent_Declare(bayesleaps_eigen
    GIT_REPOSITORY https://gitlab.com/libeigen/eigen.git GIT_TAG 3.4.1 GIT_SHALLOW TRUE
    SOURCE_SUBDIR Eigen/src)
  FetchContent_MakeAvailable(bayesleaps_eigen)
  set(BAYESLEAPS_EIGEN_INCLUDE "${bayesleaps_eigen_SOURCE_DIR}")
endif()
