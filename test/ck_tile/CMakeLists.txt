add_subdirectory(host)
ck_add_test(gemm_layers_test ops/partition_test.cpp)
