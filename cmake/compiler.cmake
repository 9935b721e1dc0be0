# The flags of this project's folders. Nothing here reaches a host project.

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang|IntelLLVM")
  message(FATAL_ERROR
    "bayesleaps needs the vector extensions of GCC or Clang, which ${CMAKE_CXX_COMPILER_ID} lacks. "
    "With Visual Studio, install its Clang tools and configure with -T ClangCL.")
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
  message(FATAL_ERROR "bayesleaps needs GCC 12 or later, and this is ${CMAKE_CXX_COMPILER_VERSION}.")
endif()

# Sets `variable` to GCC-style flags, in the form that this compiler takes.
function(bayesleaps_flags variable)
  if(MSVC)
    list(TRANSFORM ARGN PREPEND /clang:)
  endif()
  set(${variable} ${ARGN} PARENT_SCOPE)
endfunction()

# The checks of the input and the proofs rest on infinities, NaNs and the written order of sums.
set(flags -fno-fast-math -fno-math-errno)

if(PROJECT_IS_TOP_LEVEL)
  list(APPEND flags -Wall -Wextra)
else()
  # A subdirectory inherits the host's settings. These would put its Eigen in place of ours, merge
  # files that are compiled for different processors, or make an error of a new compiler's warning.
  set_property(DIRECTORY PROPERTY INCLUDE_DIRECTORIES "")
  get_property(definitions DIRECTORY PROPERTY COMPILE_DEFINITIONS)
  list(FILTER definitions EXCLUDE REGEX "^EIGEN_")
  set_property(DIRECTORY PROPERTY COMPILE_DEFINITIONS ${definitions})
  string(REGEX REPLACE "(^| )[-/]DEIGEN_[^ ]*" "" CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS}")
  set(CMAKE_UNITY_BUILD OFF)
  list(APPEND flags -w -fexceptions)
  if(BAYESLEAPS_OPTIMIZE)
    list(APPEND flags -O3)
  endif()
endif()

bayesleaps_flags(flags ${flags})
add_compile_options(${flags})

if(WIN32)
  # A process may already hold an older msvcp140.dll, in which a constexpr std::mutex crashes.
  add_compile_definitions(_DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR NOMINMAX)
endif()
