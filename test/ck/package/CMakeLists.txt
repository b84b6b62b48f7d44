# Uses the installed package as CK's own client project does, then builds our examples.
cmake_minimum_required(VERSION 3.25)
project(package_test LANGUAGES CXX)
enable_testing()

foreach(absent no_such_operations ck_host)
  find_package(composable_kernel QUIET COMPONENTS ${absent})
  if(composable_kernel_FOUND)
    message(FATAL_ERROR "The package claims to have the component ${absent}.")
  endif()
endforeach()
find_package(composable_kernel 1.0.0 REQUIRED COMPONENTS device_other_operations
  device_gemm_operations device_conv_operations device_reduction_operations)
find_package(composable_kernel 1.1.0 EXACT REQUIRED COMPONENTS device_contraction_operations
  device_mha_operations utility)
find_package(hip REQUIRED PATHS /opt/rocm)

add_executable(linked_as_ck linked_as_ck.cpp)
target_link_libraries(linked_as_ck PRIVATE composable_kernel::device_other_operations
  composable_kernel::ck_host device_conv_operations utility hip::host)
target_compile_features(linked_as_ck PRIVATE cxx_std_20)
target_compile_definitions(linked_as_ck PRIVATE CK_USE_OCP_FP8 CK_ENABLE_TF32)
add_test(NAME linked_as_ck COMMAND linked_as_ck)

add_subdirectory(../../../client_example client_example)
