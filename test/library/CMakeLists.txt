if(CK_PLATFORM STREQUAL emu)
  add_subdirectory(platform/emu)
endif()
