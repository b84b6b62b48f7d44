add_library(ck_device_ops SHARED)
set_target_properties(ck_device_ops PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
target_include_directories(ck_device_ops PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ck_device_ops PUBLIC ck_headers PRIVATE fmt::fmt)
target_link_options(ck_device_ops PRIVATE LINKER:--no-undefined)

add_subdirectory(platform/${CK_PLATFORM})
add_subdirectory(compat)
