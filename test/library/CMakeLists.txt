add_library(gemm_cases STATIC gemm/gemm_case.cpp)
target_include_directories(gemm_cases PRIVATE ${PROJECT_SOURCE_DIR}/test)
target_link_libraries(gemm_cases PUBLIC ck_profiler PRIVATE fmt::fmt GTest::gmock)
target_compile_options(gemm_cases PRIVATE -O0)

ck_add_test(library_test
  registry_test.cpp gemm/grouped_test.cpp gemm/large_test.cpp gemm/streams_test.cpp)
target_link_libraries(library_test PRIVATE gemm_cases)
set_tests_properties(library_test PROPERTIES LABELS kernels)

ck_add_test(fusion_test fusion/compile_test.cpp fusion/invalid_test.cpp fusion/steps_test.cpp)
target_link_libraries(fusion_test PRIVATE gemm_cases)
target_compile_options(fusion_test PRIVATE -O0)
set_tests_properties(fusion_test PROPERTIES LABELS kernels)

add_library(sweep_cases STATIC sweep/sweep_case.cpp)
target_include_directories(sweep_cases PRIVATE ${PROJECT_SOURCE_DIR}/test)
target_link_libraries(sweep_cases PUBLIC ck_internal ck_profiler PRIVATE GTest::gmock)
target_compile_options(sweep_cases PRIVATE -O0)

ck_add_test(sweep_test
  lists_test.cpp sweep/gradients_test.cpp sweep/invalid_test.cpp sweep/known_values_test.cpp
  sweep/large_test.cpp)
target_link_libraries(sweep_test PRIVATE sweep_cases)
target_compile_options(sweep_test PRIVATE -O0)
set_tests_properties(sweep_test PROPERTIES LABELS kernels)

ck_add_test(attention_test attention/backward_test.cpp attention/hidden_test.cpp
  attention/indices_test.cpp attention/invalid_test.cpp attention/known_values_test.cpp
  attention/robustness_test.cpp attention/serving_test.cpp)
target_link_libraries(attention_test PRIVATE sweep_cases)
target_compile_options(attention_test PRIVATE -O0)
set_tests_properties(attention_test PROPERTIES LABELS kernels)

# These two are also run alone, in builds for other targets.
ck_add_test(subnormals_test subnormals_test.cpp)
ck_add_test(encodings_test encodings_test.cpp)
foreach(test subnormals_test encodings_test)
  target_link_libraries(${test} PRIVATE sweep_cases)
  target_compile_options(${test} PRIVATE -O0)
  set_tests_properties(${test} PROPERTIES LABELS kernels)
endforeach()

ck_add_test(quant_test quant/invalid_test.cpp quant/known_values_test.cpp)
target_link_libraries(quant_test PRIVATE sweep_cases)
target_compile_options(quant_test PRIVATE -O0)
set_tests_properties(quant_test PROPERTIES LABELS kernels)

ck_add_test(conv_test conv/invalid_test.cpp conv/known_values_test.cpp)
target_link_libraries(conv_test PRIVATE sweep_cases)
target_compile_options(conv_test PRIVATE -O0)
set_tests_properties(conv_test PROPERTIES LABELS kernels)

# The library does not export these.
ck_add_test(schedule_test gemm/schedule_test.cpp ../../library/ops/gemm/schedule.cpp)
target_link_libraries(schedule_test PRIVATE ck_internal)
ck_add_test(locked_file_test locked_file_test.cpp ../../library/runtime/locked_file.cpp)
target_link_libraries(locked_file_test PRIVATE ck_internal ck_shared_runtime)
ck_add_test(target_id_test platform/target_id_test.cpp)
target_link_libraries(target_id_test PRIVATE ck_internal)

ck_add_test(select_test select/select_test.cpp select/tuning_test.cpp)
target_link_libraries(select_test PRIVATE gemm_cases ck_internal)
target_compile_options(select_test PRIVATE -O0)
set_source_files_properties(select/tuning_test.cpp PROPERTIES
  COMPILE_DEFINITIONS CK_TUNING_SAMPLE="${CMAKE_CURRENT_SOURCE_DIR}/select/tuning_v1.json")

ck_add_test(plan_test plan/composed_test.cpp plan/plan_test.cpp plan/tuner_test.cpp)
target_link_libraries(plan_test PRIVATE gemm_cases sweep_cases)
target_compile_options(plan_test PRIVATE -O0)
set_tests_properties(plan_test PROPERTIES LABELS kernels)

ck_add_test(threads_test threads_test.cpp)
target_link_libraries(threads_test PRIVATE gemm_cases ck_internal)
target_compile_options(threads_test PRIVATE -O0)
set_tests_properties(threads_test PROPERTIES LABELS kernels)

foreach(test fusion_test library_test select_test threads_test)
  ck_mark_threaded(${test} ${test})
endforeach()

add_executable(select_benchmark select/select_benchmark.cpp)
target_link_libraries(select_benchmark PRIVATE ck_device_ops fmt::fmt)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME exports_test COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_exports.py)
set_tests_properties(exports_test PROPERTIES ENVIRONMENT CK_BUILD_DIR=${PROJECT_BINARY_DIR})
ck_mark_unsanitized(exports_test)
add_test(NAME layers_test COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_layers.py)

if(CK_PLATFORM STREQUAL emu)
  add_subdirectory(platform/emu)
  ck_add_test(amd_platform_test platform/amd_test.cpp ../../library/platform/amd/platform.cpp
    ../../library/ops/gemm/cost_model.cpp ../../library/ops/gemm/matrices.cpp
    ../../library/ops/gemm/schedule.cpp)
  target_link_libraries(amd_platform_test PRIVATE ck_internal)
  target_compile_options(amd_platform_test PRIVATE -O0)
  list(JOIN CK_AMD_PROCESSORS "," processors)
  set_source_files_properties(platform/amd_test.cpp PROPERTIES
    COMPILE_DEFINITIONS CK_AMD_PROCESSORS="${processors}")
elseif(CK_PLATFORM STREQUAL nvidia)
  # It does without the library, and so builds in seconds.
  add_executable(nvidia_platform_test platform/nvidia_test.cpp
    ../../library/platform/nvidia/platform.cpp ../../library/platform/nvidia/tensor_map.cpp)
  target_link_libraries(nvidia_platform_test PRIVATE ck_internal GTest::gtest_main)
  add_test(NAME nvidia_platform_test COMMAND nvidia_platform_test)
endif()
