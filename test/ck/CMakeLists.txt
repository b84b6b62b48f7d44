# Each public header is compiled alone, as C++17. client_names.cpp covers the forwarding ones.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include
  ${PROJECT_SOURCE_DIR}/include/ck/*.hpp ${PROJECT_SOURCE_DIR}/include/ck_tile/host/*.hpp)
list(REMOVE_ITEM headers ck/compile.hpp)  # It takes a config of the device templates, in C++20.
add_library(test_ck_headers OBJECT client_names.cpp)
foreach(header IN LISTS headers)
  file(CONFIGURE OUTPUT headers/${header}.cpp CONTENT "#include \"${header}\"\n")
  target_sources(test_ck_headers PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/headers/${header}.cpp)
endforeach()
set_target_properties(test_ck_headers PROPERTIES CXX_STANDARD 17 EXPORT_COMPILE_COMMANDS OFF)
target_compile_options(test_ck_headers PRIVATE -O0 -Wpedantic)
target_link_libraries(test_ck_headers PRIVATE ck_headers)

ck_add_test(test_ck_host_helpers host_helpers_test.cpp)
set_target_properties(test_ck_host_helpers PROPERTIES CXX_STANDARD 17)
target_compile_options(test_ck_host_helpers PRIVATE -O0)

ck_add_test(test_ck_device_utilities device_utilities_test.hip)

if(DTYPES STREQUAL CK_ALL_DTYPES AND attention IN_LIST CK_OPS)
  ck_add_test(test_ck_attention attention_test.cpp gemm_gemm_test.cpp)
  set_target_properties(test_ck_attention PROPERTIES CXX_STANDARD 17)
  target_compile_options(test_ck_attention PRIVATE -O0)
endif()

if(DTYPES STREQUAL CK_ALL_DTYPES AND conv IN_LIST CK_OPS AND contraction IN_LIST CK_OPS)
  ck_add_test(test_ck_convolution contraction_test.cpp conv_test.cpp miopen_test.cpp)
  set_target_properties(test_ck_convolution PROPERTIES CXX_STANDARD 17)
  target_compile_options(test_ck_convolution PRIVATE -O0)
endif()

if(NOT (DTYPES STREQUAL CK_ALL_DTYPES AND CK_OPS STREQUAL CK_ALL_OPS))
  message(STATUS "The tests of CK's interface are left out: they need all DTYPES and CK_OPS.")
  return()
endif()

ck_add_test(test_ck_interface fused_gemm_test.cpp gemm_test.cpp grouped_gemm_test.cpp named_gemm_test.cpp
  operator_test.cpp timing_test.cpp vocabulary_test.cpp)
# Compiling it takes far longer than running it.
set_target_properties(test_ck_interface PROPERTIES UNITY_BUILD ON
  UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
target_compile_options(test_ck_interface PRIVATE -O0)

ck_add_test(test_ck_quantized quantized_gemm_test.cpp)
set_target_properties(test_ck_quantized PROPERTIES CXX_STANDARD 17)
target_compile_options(test_ck_quantized PRIVATE -O0)

ck_add_test(test_ck_interleaved_int4 interleaved_int4_test.cpp)
set_target_properties(test_ck_interleaved_int4 PROPERTIES CXX_STANDARD 17)
target_compile_options(test_ck_interleaved_int4 PRIVATE -O0)

ck_add_test(test_ck_rows_and_maps elementwise_test.cpp norm_test.cpp reduce_test.cpp window_test.cpp)
set_target_properties(test_ck_rows_and_maps PROPERTIES CXX_STANDARD 17)
target_compile_options(test_ck_rows_and_maps PRIVATE -O0)

ck_add_test(test_ck_lists lists_test.cpp)
set_target_properties(test_ck_lists PROPERTIES CXX_STANDARD 17)
target_compile_options(test_ck_lists PRIVATE -O0)
# The names that a project gets from add_subdirectory.
target_link_libraries(test_ck_lists PRIVATE device_conv_operations device_gemm_instance
  device_gemm_add_fastgelu_instance device_softmax_instance)

add_test(NAME test_ck_package COMMAND ${CMAKE_COMMAND}
  -DLIBRARY_BUILD=${PROJECT_BINARY_DIR} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/package
  "-DGENERATOR=${CMAKE_GENERATOR}" -DCXX=${CMAKE_CXX_COMPILER} "-DCXX_FLAGS=${CMAKE_CXX_FLAGS}"
  -P ${CMAKE_CURRENT_SOURCE_DIR}/package/run.cmake)
ck_mark_unsanitized(test_ck_package)
