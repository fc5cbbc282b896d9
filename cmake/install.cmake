include(CMakePackageConfigHelpers)
set(package_folder "${CMAKE_INSTALL_DATADIR}/cmake/dvrprof")

install(DIRECTORY include/dvrprof DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
if(json_headers)
  install(DIRECTORY "${json_headers}/nlohmann" DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/dvrprof/third_party")
endif()
install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DOCDIR}")
install(TARGETS dvrprof_headers dvrprof_cuda dvrprof_cpu EXPORT dvrprof-targets)
if(TARGET dvrprof_compiled)
  install(TARGETS dvrprof_compiled EXPORT dvrprof-targets)
endif()
install(EXPORT dvrprof-targets NAMESPACE dvrprof:: DESTINATION "${package_folder}")

configure_file(cmake/dvrprof-config.cmake.in package/dvrprof-config.cmake @ONLY)
# Every release keeps the interface of those before it.
write_basic_package_version_file(package/dvrprof-config-version.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES
  "${PROJECT_BINARY_DIR}/package/dvrprof-config.cmake"
  "${PROJECT_BINARY_DIR}/package/dvrprof-config-version.cmake"
  cmake/dvrprof-cpu-sources.cmake
  cmake/dvrprof-cuda-headers.cmake
  cmake/dvrprof-instrument.cmake
  DESTINATION "${package_folder}")

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SOURCE_GENERATOR "")
  include(CPack)
endif()
