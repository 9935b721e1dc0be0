file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
file(GLOB kernel_sources CONFIGURE_DEPENDS src/kernels/*.cpp)
list(REMOVE_ITEM sources ${kernel_sources})

# What every file that sees the core's private headers is compiled with. Renaming Eigen's namespace
# leaves no symbol in common with a host program's Eigen. Eigen's products would otherwise take two
# 128 KB blocks from the stack, which is all that some threads have.
add_library(bayesleaps_private INTERFACE)
target_compile_features(bayesleaps_private INTERFACE cxx_std_17)
target_include_directories(bayesleaps_private INTERFACE include src)
target_include_directories(bayesleaps_private SYSTEM INTERFACE "${BAYESLEAPS_EIGEN_INCLUDE}")
target_compile_definitions(bayesleaps_private INTERFACE
  Eigen=bayesleaps_Eigen EIGEN_MPL2_ONLY EIGEN_DONT_PARALLELIZE
  EIGEN_STACK_ALLOCATION_LIMIT=32768)
# Assertions, Eigen's and the standard library's too, go with the sanitizers and with nothing else.
if(BAYESLEAPS_SANITIZE)
  target_compile_definitions(bayesleaps_private INTERFACE _GLIBCXX_ASSERTIONS)
else()
  target_compile_definitions(bayesleaps_private INTERFACE NDEBUG)
endif()

set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

add_library(bayesleaps STATIC ${sources})
add_library(bayesleaps::bayesleaps ALIAS bayesleaps)
target_compile_features(bayesleaps PUBLIC cxx_std_17)
target_include_directories(bayesleaps PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
# Most of a file's time goes to Eigen's templates, so each layer is compiled as one file. Names that
# are private to a file must therefore differ within its layer.
set_target_properties(bayesleaps PROPERTIES UNITY_BUILD ${BAYESLEAPS_UNITY} UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS sources)
  file(RELATIVE_PATH path "${CMAKE_CURRENT_SOURCE_DIR}/src" "${source}")
  string(REGEX MATCH "^[a-z]+" layer "${path}")
  set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${layer})
endforeach()
# The shared library has its own copy.
set_source_files_properties(src/api/c_interface.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(bayesleaps PUBLIC Threads::Threads PRIVATE "$<BUILD_INTERFACE:bayesleaps_private>")
if(BAYESLEAPS_SANITIZE)
  target_link_options(bayesleaps INTERFACE -fsanitize=${BAYESLEAPS_SANITIZE})
endif()

function(bayesleaps_add_kernels isa)
  add_library(bayesleaps_${isa} OBJECT ${kernel_sources})
  target_link_libraries(bayesleaps_${isa} PRIVATE bayesleaps_private)
  target_compile_definitions(bayesleaps_${isa} PRIVATE BAYESLEAPS_ISA=${isa} BAYESLEAPS_ISA_NAME="${isa}")
  bayesleaps_flags(flags -ffp-contract=fast ${ARGN})
  target_compile_options(bayesleaps_${isa} PRIVATE ${flags})
  target_sources(bayesleaps PRIVATE $<TARGET_OBJECTS:bayesleaps_${isa}>)
endfunction()

bayesleaps_add_kernels(baseline)
# The compiler knows the target, which on a cross build the processor's name does not tell.
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" BAYESLEAPS_X86)
if(BAYESLEAPS_X86)
  target_compile_definitions(bayesleaps PRIVATE BAYESLEAPS_X86)
  bayesleaps_add_kernels(avx2 -mavx2 -mfma)
  bayesleaps_add_kernels(avx512 -mavx512f -mavx512dq -mavx512vl -mfma)
endif()

# For languages that load a library at run time.
if(BAYESLEAPS_SHARED_C)
  add_library(bayesleaps_c SHARED src/api/c_interface.cpp)
  target_link_libraries(bayesleaps_c PRIVATE bayesleaps bayesleaps_private)
  set_target_properties(bayesleaps_c PROPERTIES
    CXX_VISIBILITY_PRESET default VISIBILITY_INLINES_HIDDEN ON WINDOWS_EXPORT_ALL_SYMBOLS ON)
endif()
