target_sources(ck_device_ops PRIVATE select.cpp)
