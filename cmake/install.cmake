# The static library, its headers, and a config whose paths are all relative.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(config_folder "${CMAKE_INSTALL_LIBDIR}/cmake/bayesleaps")

install(TARGETS bayesleaps EXPORT bayesleaps INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
if(BAYESLEAPS_SHARED_C)
  install(TARGETS bayesleaps_c)
endif()
install(DIRECTORY cpp/include/ TYPE INCLUDE)
install(EXPORT bayesleaps NAMESPACE bayesleaps:: FILE bayesleaps-targets.cmake
  DESTINATION "${config_folder}")

write_basic_package_version_file(bayesleaps-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/bayesleaps-config.cmake "${PROJECT_BINARY_DIR}/bayesleaps-config-version.cmake"
  DESTINATION "${config_folder}")

# A wheel has them in its metadata.
if(NOT SKBUILD)
  install(DIRECTORY licenses DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/bayesleaps")
endif()
