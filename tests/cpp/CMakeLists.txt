file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "print_evidence.cpp$")
add_executable(core_tests ${sources})
target_link_libraries(core_tests PRIVATE bayesleaps bayesleaps_private)
set_target_properties(core_tests PROPERTIES UNITY_BUILD ${BAYESLEAPS_UNITY} UNITY_BUILD_BATCH_SIZE 0)
# Optimising the tests takes longer than it saves: nearly all their time is spent in the library.
bayesleaps_flags(unoptimised -O0)
target_compile_options(core_tests PRIVATE ${unoptimised})

# The Python tests compare its output with mpmath.
add_executable(print_evidence print_evidence.cpp)
target_link_libraries(print_evidence PRIVATE bayesleaps bayesleaps_private)

foreach(isa baseline avx2 avx512)
  if(NOT TARGET bayesleaps_${isa})
    continue()
  endif()
  add_test(NAME core_${isa} COMMAND core_tests)
  set_tests_properties(core_${isa} PROPERTIES ENVIRONMENT BAYESLEAPS_ISA=${isa} SKIP_RETURN_CODE 77)
  # Sanitizers add symbols of their own. tests/packaging checks the wheel's kernels in any case.
  if(NOT BAYESLEAPS_SANITIZE)
    add_test(NAME symbols_${isa}
      COMMAND "${CMAKE_COMMAND}" "-DNM=${CMAKE_NM}" -DISA=${isa}
              "-DOBJECTS=$<TARGET_OBJECTS:bayesleaps_${isa}>"
              -P "${CMAKE_CURRENT_SOURCE_DIR}/check_symbols.cmake")
  endif()
endforeach()
