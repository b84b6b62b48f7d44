find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
block()
  list(REMOVE_ITEM CMAKE_PREFIX_PATH "${CK_ROCM_ROOT}")  # A toolchain may bring its own ICU.
  find_package(ICU REQUIRED COMPONENTS uc)
endblock()

set(host_sources
  arguments.cpp command_line.cpp driver.cpp explain.cpp file_reports.cpp json_report.cpp
  output.cpp output_paths.cpp progress.cpp shapes.cpp storage.cpp text_report.cpp tune.cpp
  types.cpp work.cpp
  attention/operations.cpp
  conv/contractions.cpp conv/convolutions.cpp conv/options.cpp
  gemm/fusion.cpp gemm/operations.cpp gemm/parameters.cpp gemm/workload.cpp peers/load.cpp
  quant/ck_operations.cpp quant/operations.cpp
  sweep/ck_operations.cpp sweep/fields.cpp sweep/inputs.cpp sweep/operations.cpp
  sweep/parameters.cpp sweep/recipe.cpp sweep/workload.cpp
  verify/flushing.cpp)

# Headers take most of each file's time, so these are compiled as one.
function(ck_add_joined_sources name optimization)
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE ck_internal)
  target_compile_options(${name} PRIVATE ${optimization})
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
    UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
endfunction()

ck_add_joined_sources(ck_references -O1
  reference/append_kv.cpp reference/attention_backward.cpp reference/attention_scores.cpp
  reference/conv.cpp reference/cross_entropy.cpp reference/gradients.cpp
  reference/formula.cpp reference/fused_gemm.cpp
  reference/maps.cpp reference/moe_layer.cpp reference/norms.cpp reference/quant.cpp
  reference/reductions.cpp reference/reference.cpp reference/routing.cpp reference/sequences.cpp
  reference/weights.cpp reference/windows.cpp
  selftest/gemm_case.cpp selftest/guarded_tensor.cpp selftest/sequences.cpp)
ck_add_joined_sources(ck_selftest -Og
  selftest/examiner.cpp selftest/fused_case.cpp selftest/gemm_checks.cpp selftest/groups_case.cpp selftest/ragged_case.cpp
  selftest/guarded_bytes.cpp selftest/last_words.cpp selftest/random_attention.cpp
  selftest/random_checks.cpp selftest/random_conv.cpp selftest/random_quant.cpp
  selftest/random_sweeps.cpp selftest/selftest.cpp selftest/sweep_case.cpp)

file(READ report_page.html page)
file(CONFIGURE OUTPUT report_page.hpp @ONLY
  CONTENT "#pragma once\n\ninline constexpr char kReportPage[] = R\"page(@page@)page\";\n")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report_page.html)

# Apart from HIP's headers, among which a toolchain may bring those of its own ICU.
add_library(ck_csv STATIC csv.cpp)
target_include_directories(ck_csv PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(ck_csv PRIVATE ICU::uc)

# All of the profiler but main(). Tests use profiler/verify/verify.hpp for large problems.
add_library(ck_profiler STATIC ${host_sources} reference/attention.cpp)
ck_target_kernels(ck_profiler peers/ceiling.hip verify/gemm.hip verify/tensors.hip)
target_include_directories(ck_profiler PUBLIC ${PROJECT_SOURCE_DIR}
  PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(ck_profiler PUBLIC ck_device_ops
  PRIVATE ck_csv ck_internal ck_references ck_shared_runtime ck_selftest
    CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
# The host code only directs the device, and -Og compiles it fastest.
set_source_files_properties(${host_sources} PROPERTIES COMPILE_OPTIONS -Og)
set_source_files_properties(reference/attention.cpp PROPERTIES COMPILE_OPTIONS -O3)

add_executable(ckProfiler main.cpp)
target_link_libraries(ckProfiler PRIVATE ck_profiler)

if(CK_PLATFORM STREQUAL nvidia AND TARGET CUDA::cublas)
  set(peer_libraries CUDA::cublas CUDA::cublasLt)
elseif(CK_PLATFORM STREQUAL amd)
  find_package(hipblas QUIET)
  if(hipblas_FOUND)
    set(peer_libraries roc::hipblas)
  endif()
endif()

set(peers_module "")
if(peer_libraries)
  add_library(ck_profiler_peers MODULE peers/blas.cpp peers/${CK_PLATFORM}.cpp)
  target_include_directories(ck_profiler_peers PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(ck_profiler_peers PRIVATE ck_device_ops fmt::fmt ${peer_libraries})
  target_link_options(ck_profiler_peers PRIVATE LINKER:--no-undefined)
  add_dependencies(ckProfiler ck_profiler_peers)
  set(peers_module libck_profiler_peers.so)
endif()
set_source_files_properties(peers/load.cpp PROPERTIES
  COMPILE_DEFINITIONS CK_PEERS_MODULE="${peers_module}")
