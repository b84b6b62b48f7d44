target_sources(ck_device_ops PRIVATE
  attention_maps.cpp conv_maps.cpp hopper_args.cpp moe_maps.cpp platform.cpp tensor_map.cpp)
