# What to build, and checks that name a wrong value.
include(${CMAKE_CURRENT_LIST_DIR}/amd_targets.cmake)

# Turns a variable typed as "a;b", "a,b" or "A b" into a list, all of whose items are in ARGN. An
# item of GPU_TARGETS may go on with suffixes.
function(ck_check_choices variable)
  string(TOLOWER "${${variable}}" text)
  string(REGEX MATCHALL "[^;, ]+" items "${text}")
  list(REMOVE_DUPLICATES items)
  foreach(item IN LISTS items)
    if(variable STREQUAL "GPU_TARGETS")
      string(REGEX REPLACE "^([^:]+):.*" "\\1" item ${item})
    endif()
    if(NOT item IN_LIST ARGN)
      list(JOIN ARGN ", " choices)
      message(FATAL_ERROR "${variable}: unknown value '${item}'. The choices are ${choices}.")
    endif()
  endforeach()
  set(${variable} "${items}" PARENT_SCOPE)
endfunction()

set(CK_ALL_OPS gemm grouped_gemm fused_gemm rows map moe_sorting attention scaled_gemm sparse_gemm
  fused_moe conv contraction)
set(CK_ALL_DTYPES fp64 fp32 tf32 fp16 bf16 int8 fp8 bf8)
set(CK_TARGETS_amd ${CK_AMD_PROCESSORS})
set(CK_TARGETS_emu ${CK_TARGETS_amd})
set(CK_TARGETS_nvidia sm_80 sm_90a)
set(CK_DEFAULT_TARGET_amd gfx942)
set(CK_DEFAULT_TARGET_emu gfx942)
set(CK_DEFAULT_TARGET_nvidia sm_90a)

# pip has no presets, so it takes the platform and the GPU that the scripts would.
if(SKBUILD AND NOT DEFINED CK_PLATFORM)
  execute_process(COMMAND bash -c [[
      source script/common.sh
      preset=${CK_PRESET:-$(runnable_preset)}
      echo -n "$preset;$(runnable_target "$preset")"]]
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE found COMMAND_ERROR_IS_FATAL ANY)
  list(POP_FRONT found platform target)
  set(CK_PLATFORM "${platform}" CACHE STRING "")
  set(GPU_TARGETS "${target}" CACHE STRING "")
endif()

set(CK_PLATFORM emu CACHE STRING "amd, nvidia or emu")
set(GPU_TARGETS "" CACHE STRING "GPUs to compile for; empty for the platform's default")
set(CK_OPS "" CACHE STRING "Operation families to build; empty for all")
set(DTYPES "" CACHE STRING "Data types to build; empty for all")
set(CK_INSTANCES "" CACHE STRING "minimal, core or full; empty for core on emu and full on a GPU")
option(CK_BUILD_TESTS "Build the tests" OFF)
option(CK_WERROR "Treat warnings as errors" OFF)
if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

ck_check_choices(CK_PLATFORM amd nvidia emu)
ck_check_choices(GPU_TARGETS ${CK_TARGETS_${CK_PLATFORM}})
ck_check_choices(CK_OPS ${CK_ALL_OPS})
ck_check_choices(DTYPES ${CK_ALL_DTYPES})
ck_check_choices(CK_INSTANCES minimal core full)

if(NOT GPU_TARGETS)
  set(GPU_TARGETS ${CK_DEFAULT_TARGET_${CK_PLATFORM}})
endif()
ck_check_target_features()
list(TRANSFORM GPU_TARGETS REPLACE ":.*" "" OUTPUT_VARIABLE CK_PROCESSORS)
list(REMOVE_DUPLICATES CK_PROCESSORS)
if(NOT CK_OPS)
  set(CK_OPS ${CK_ALL_OPS})
elseif(fused_moe IN_LIST CK_OPS)
  list(APPEND CK_OPS rows moe_sorting)  # The layer routes with them.
  list(REMOVE_DUPLICATES CK_OPS)
endif()
if(NOT DTYPES)
  set(DTYPES ${CK_ALL_DTYPES})
endif()
if(NOT CK_INSTANCES AND CK_PLATFORM STREQUAL emu)
  set(CK_INSTANCES core)
elseif(NOT CK_INSTANCES)
  set(CK_INSTANCES full)
endif()
message(STATUS "ck_device_ops: ${CK_PLATFORM}, ${GPU_TARGETS}, ${CK_INSTANCES} instances")
