# CPack reads this for each format. Under /usr, our headers would clash with those of CK and of HIP.
if(CPACK_GENERATOR STREQUAL "DEB")
  set(CPACK_PACKAGING_INSTALL_PREFIX /opt/${CPACK_PACKAGE_NAME})
endif()
