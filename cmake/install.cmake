# The CMake package composable_kernel, and its target names for a project that adds this one.
include(CMakePackageConfigHelpers)
include(cmake/package/aliases.cmake)

ck_add_aliases(ck_device_ops utility)

block()
  set(source ${CMAKE_CURRENT_LIST_DIR}/package)
  set(generated ${PROJECT_BINARY_DIR}/package)
  set(packages ${CMAKE_INSTALL_LIBDIR}/cmake)

  set_target_properties(ck_device_ops PROPERTIES EXPORT_NAME device_ops)
  set_target_properties(ck_headers PROPERTIES EXPORT_NAME headers)
  install(TARGETS ck_device_ops ck_headers EXPORT targets
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT targets NAMESPACE composable_kernel:: DESTINATION ${packages}/composable_kernel)
  install(DIRECTORY include/ ${PROJECT_BINARY_DIR}/include/ TYPE INCLUDE)
  install(FILES LICENSE TYPE DOC)

  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(ckProfiler PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
  set_target_properties(ck_device_ops ckProfiler PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ckProfiler)
  if(TARGET ck_profiler_peers)
    set_target_properties(ck_profiler_peers PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS ck_profiler_peers DESTINATION ${CMAKE_INSTALL_LIBDIR})
  endif()

  # Some clients link a bare `utility`. A target of so common a name would clash with others' own,
  # so it is an empty archive on the link path.
  file(CONFIGURE OUTPUT ${generated}/libutility.a CONTENT "!<arch>\n")
  install(FILES ${generated}/libutility.a DESTINATION ${CMAKE_INSTALL_LIBDIR}/composable_kernel)
  target_link_directories(ck_headers INTERFACE
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_LIBDIR}/composable_kernel>)

  if(NOT CK_PLATFORM STREQUAL amd)
    install(DIRECTORY library/platform/${CK_PLATFORM}/include/ TYPE INCLUDE)
    install(FILES ${source}/hip-config.cmake DESTINATION ${packages}/hip)
  endif()

  set(kernel_compiler ${CMAKE_${CK_KERNEL_LANGUAGE}_COMPILER})
  set(kernel_compiler_flags ${CMAKE_${CK_KERNEL_LANGUAGE}_FLAGS})
  set(kernel_architectures ${CMAKE_${CK_KERNEL_LANGUAGE}_ARCHITECTURES})
  set(client_kernel_flags ${CK_KERNEL_FLAGS})
  list(FILTER client_kernel_flags EXCLUDE REGEX "^-Werror")
  foreach(file composable_kernel-config.cmake kernel_compiler.cmake)
    configure_file(${source}/${file}.in ${generated}/${file} @ONLY)
  endforeach()
  # The version is that of the CK release whose interface this is.
  write_basic_package_version_file(${generated}/composable_kernel-config-version.cmake
    VERSION 1.1.0 COMPATIBILITY SameMajorVersion)
  install(FILES
    ${generated}/composable_kernel-config.cmake
    ${generated}/composable_kernel-config-version.cmake
    ${generated}/kernel_compiler.cmake
    ${source}/aliases.cmake
    ${source}/kernels.cmake
    DESTINATION ${packages}/composable_kernel)
endblock()
