find_package(pybind11 3 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
pybind11_add_module(_core NO_EXTRAS OPT_SIZE ${sources})
target_link_libraries(_core PRIVATE bayesleaps)
set_target_properties(_core PROPERTIES UNITY_BUILD ${BAYESLEAPS_UNITY})
install(TARGETS _core DESTINATION .)
