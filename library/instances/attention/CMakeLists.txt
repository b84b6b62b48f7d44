add_library(ck_attention_instances OBJECT)
ck_target_kernels(ck_attention_instances bf16.hip f16.hip others.hip sage.hip)
target_link_libraries(ck_attention_instances PRIVATE ck_internal)
target_sources(ck_device_ops PRIVATE $<TARGET_OBJECTS:ck_attention_instances>)
if(CK_PLATFORM STREQUAL amd)
  # clang 21 would read a lane's results in overlapping vectors, and so keep them in scratch memory.
  target_compile_options(ck_attention_instances PRIVATE -fno-slp-vectorize)
endif()
