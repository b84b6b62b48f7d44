add_library(ck_conv_instances OBJECT)
ck_target_kernels(ck_conv_instances
  backward.hip contraction.hip forward.hip gathering.hip hopper.hip untyped.hip)
target_link_libraries(ck_conv_instances PRIVATE ck_internal)
target_sources(ck_device_ops PRIVATE $<TARGET_OBJECTS:ck_conv_instances>)
