add_library(ck_quant_instances OBJECT)
ck_target_kernels(ck_quant_instances eight_bit.hip moe.hip sparse.hip weight_only.hip)
target_link_libraries(ck_quant_instances PRIVATE ck_internal)
target_sources(ck_device_ops PRIVATE $<TARGET_OBJECTS:ck_quant_instances>)
