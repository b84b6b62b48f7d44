target_sources(ck_device_ops PRIVATE hopper_args.cpp platform.cpp tensor_map.cpp)
