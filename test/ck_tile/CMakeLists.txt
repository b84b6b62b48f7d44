add_subdirectory(host)
ck_add_test(gemm_layers_test ops/partition_test.cpp)
ck_add_test(test_convert arch/convert_test.hip)
