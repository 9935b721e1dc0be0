cmake_minimum_required(VERSION 3.24)
project(crime LANGUAGES C CXX)

# A parent project may have brought the library in with add_subdirectory.
if(NOT TARGET bayesleaps::bayesleaps)
  find_package(bayesleaps 0.1 CONFIG REQUIRED)
endif()

add_executable(crime_cpp crime.cpp)
target_link_libraries(crime_cpp PRIVATE bayesleaps::bayesleaps)

add_executable(crime_c crime.c)
target_link_libraries(crime_c PRIVATE bayesleaps::bayesleaps)
