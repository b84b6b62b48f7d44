add_library(ck_sweep_instances OBJECT)
ck_target_kernels(ck_sweep_instances
  elementwise.hip norm.hip norm_backward.hip quantize.hip quantizing_norm.hip reduce.hip routing.hip
  softmax.hip windows.hip)
target_link_libraries(ck_sweep_instances PRIVATE ck_internal)
target_sources(ck_device_ops PRIVATE $<TARGET_OBJECTS:ck_sweep_instances>)
