cmake_minimum_required(VERSION 3.24)
project(interfaces LANGUAGES CXX)

find_package(bayesleaps CONFIG REQUIRED)
add_executable(interfaces interfaces.cpp)
target_link_libraries(interfaces PRIVATE bayesleaps::bayesleaps)
