target_sources(ck_device_ops PRIVATE attention_maps.cpp hopper_args.cpp platform.cpp tensor_map.cpp)
