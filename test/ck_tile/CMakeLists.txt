add_subdirectory(host)
ck_add_test(gemm_layers_test ops/partition_test.cpp)
ck_add_test(epilogue_test ops/epilogue_test.hip ops/functor_test.hip)
set_tests_properties(epilogue_test PROPERTIES LABELS kernels)
ck_add_test(test_convert arch/convert_test.hip)

# It launches nothing, so one build can check every family.
if(CK_PLATFORM STREQUAL emu)
  foreach(target IN LISTS CK_AMD_ONE_OF_EACH_FAMILY)
    ck_add_test(shared_tile_test_${target} ops/shared_tile_test.cpp)
    ck_emulated_macros(macros ${target})
    target_compile_options(shared_tile_test_${target} PRIVATE ${macros} -O0)
  endforeach()
endif()
