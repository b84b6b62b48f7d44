# An archive and a Debian package of what install.cmake installs: the target `package`.
set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_NAME ${PROJECT_NAME}-${CK_PLATFORM})
set(CPACK_PACKAGE_VENDOR ${PROJECT_NAME})
set(CPACK_PACKAGE_CONTACT ${PROJECT_NAME} CACHE STRING "The maintainer of the Debian package")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Precompiled GPU kernels with Composable Kernel's interface")
list(JOIN GPU_TARGETS ", " targets)
set(CPACK_PACKAGE_DESCRIPTION "The library, its headers and ckProfiler, for ${targets} (${CK_PLATFORM}).")
set(CPACK_PACKAGE_FILE_NAME ${CPACK_PACKAGE_NAME}-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/package_prefix.cmake)

string(REPLACE _ - CPACK_DEBIAN_PACKAGE_NAME ${CPACK_PACKAGE_NAME})
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# dpkg-shlibdeps cannot name the vendors' packages. After each comes Debian's own.
if(CK_PLATFORM STREQUAL amd)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "hip-runtime-amd | libamdhip64-dev")
elseif(CK_PLATFORM STREQUAL nvidia)
  set(major ${CUDAToolkit_VERSION_MAJOR})
  set(release ${major}-${CUDAToolkit_VERSION_MINOR})
  set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "cuda-cudart-${release} | libcudart${major}, cuda-nvrtc-${release} | libnvrtc${major}")
else()
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS g++)  # It compiles steps as text.
endif()
include(CPack)
