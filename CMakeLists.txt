cmake_minimum_required(VERSION 3.24...4.0)
project(bayesleaps VERSION 0.1.0 LANGUAGES CXX)

option(BAYESLEAPS_PYTHON "Build the Python extension" OFF)
option(BAYESLEAPS_TESTS "Build the C++ tests" OFF)
option(BAYESLEAPS_INSTALL "Install the library, its headers and its CMake config" ${PROJECT_IS_TOP_LEVEL})
option(BAYESLEAPS_SHARED_C "Build the C interface as a shared library too" OFF)
option(BAYESLEAPS_OPTIMIZE "As a subdirectory, optimise whatever the host's build type" ON)
option(BAYESLEAPS_UNITY "Compile each layer as one file: quicker from scratch, slower after an edit" ON)
set(BAYESLEAPS_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(cmake/compiler.cmake)

if(BAYESLEAPS_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-Og -g1")
  # In any build type, a fault ends the program and assertions are on.
  add_compile_options(-fsanitize=${BAYESLEAPS_SANITIZE} -fno-sanitize-recover=all -UNDEBUG)
  # Checks of every pointer make Eigen far slower to compile, and ASan catches most of their faults.
  add_compile_options(-fno-sanitize=null,alignment,object-size,vptr,pointer-overflow)
endif()

if(BAYESLEAPS_PYTHON)
  find_package(Python 3.15 REQUIRED COMPONENTS Interpreter Development.Module)
endif()
find_package(Threads REQUIRED)
include(cmake/eigen.cmake)

add_subdirectory(cpp)

if(BAYESLEAPS_PYTHON)
  add_subdirectory(python/bindings)
endif()
if(BAYESLEAPS_INSTALL)
  include(cmake/install.cmake)
endif()
if(BAYESLEAPS_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
