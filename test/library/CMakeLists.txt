ck_add_test(library_test
  registry_test.cpp gemm/every_instance_test.cpp gemm/gemm_case.cpp gemm/grouped_test.cpp
  gemm/guarded_tensor.cpp gemm/large_test.cpp gemm/streams_test.cpp)
target_link_libraries(library_test PRIVATE ck_profiler)
set_tests_properties(library_test PROPERTIES LABELS kernels)
set_source_files_properties(gemm/gemm_case.cpp gemm/guarded_tensor.cpp PROPERTIES COMPILE_OPTIONS -O2)

if(CK_PLATFORM STREQUAL emu)
  add_subdirectory(platform/emu)
endif()
