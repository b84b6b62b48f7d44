find_package(Boost REQUIRED CONFIG COMPONENTS context)

add_library(ck_emulator OBJECT device.cpp matrix_unit.cpp memory.cpp scheduler.cpp stream.cpp)
target_compile_definitions(ck_emulator PRIVATE CK_EMU_TARGET="${GPU_TARGETS}")
target_link_libraries(ck_emulator PUBLIC ck_headers Boost::context)

target_sources(ck_device_ops PRIVATE $<TARGET_OBJECTS:ck_emulator>)
target_link_libraries(ck_device_ops PRIVATE Boost::context)
target_sources(ck_device_ops PRIVATE ../amd/platform.cpp)
