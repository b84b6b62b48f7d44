# Clients of an installed ck_device_ops: configure with -DCMAKE_PREFIX_PATH=<its prefix>.
cmake_minimum_required(VERSION 3.25)
project(ck_client_example LANGUAGES CXX)

# Only the custom_ examples need the component, which enables a device compiler.
find_package(composable_kernel REQUIRED COMPONENTS kernels)
enable_testing()

# An example checks its own result. It exits with 77 where there is no GPU to run on.
function(add_example name)
  add_executable(client_${name} ${ARGN})
  target_link_libraries(client_${name} PRIVATE composable_kernel::device_ops)
  add_test(NAME ${name} COMMAND client_${name})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT CK_CACHE_DIR=${PROJECT_BINARY_DIR})
endfunction()

add_example(gemm gemm/gemm.cpp)
add_example(grouped_gemm grouped_gemm/grouped_gemm.cpp)
add_example(fused_gemm fused_gemm/bias_gelu.cpp)
add_example(scaled_gemm quantized/scaled_gemm.cpp)
add_example(moe quantized/moe.cpp)
add_example(conv conv/conv.cpp)
add_example(contraction contraction/contraction.cpp)
add_example(attention attention/attention.cpp)
add_example(layernorm norm/layernorm.cpp)
add_example(max_pool pooling/max_pool.cpp)
add_example(run_time_step run_time_step/soft_cap.cpp)
add_example(custom_epilogue)
ck_target_kernels(client_custom_epilogue custom_epilogue/soft_cap.hip)
add_example(custom_kernel)
ck_target_kernels(client_custom_kernel custom_kernel/two_layers.hip)
