# A program with its own Eigen, configured in another way, and with flags that would break the core.
cmake_minimum_required(VERSION 3.24)
project(host LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_UNITY_BUILD ON)
string(APPEND CMAKE_CXX_FLAGS " -ffast-math -DEIGEN_DEFAULT_TO_ROW_MAJOR")
add_compile_options(-march=native -Wall -Wextra -Wpedantic -Wconversion -Werror)
add_compile_definitions(EIGEN_DEFAULT_DENSE_INDEX_TYPE=int)
include_directories(SYSTEM eigen "${BAYESLEAPS_EIGEN_PREFIX}/include/eigen3")

function(read_settings variable)
  get_directory_property(options COMPILE_OPTIONS)
  get_directory_property(definitions COMPILE_DEFINITIONS)
  get_directory_property(folders INCLUDE_DIRECTORIES)
  set(${variable} ${options} ${definitions} ${folders} ${CMAKE_CXX_FLAGS} ${CMAKE_BUILD_TYPE}
      ${CMAKE_UNITY_BUILD} ${CMAKE_POSITION_INDEPENDENT_CODE} PARENT_SCOPE)
endfunction()

read_settings(before)
if(BAYESLEAPS_SOURCE)
  add_subdirectory("${BAYESLEAPS_SOURCE}" bayesleaps)
else()
  find_package(bayesleaps CONFIG REQUIRED)
endif()
read_settings(after)
if(NOT before STREQUAL after OR TARGET Eigen3::Eigen)
  message(FATAL_ERROR "The host's settings went from ${before} to ${after}")
endif()

add_executable(host host.cpp)
target_link_libraries(host PRIVATE bayesleaps::bayesleaps)

set(CMAKE_UNITY_BUILD OFF)
add_subdirectory(../../../examples/embedding examples)
