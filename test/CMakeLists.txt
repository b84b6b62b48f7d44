find_package(GTest REQUIRED)

if(CK_SANITIZE STREQUAL address)
  # Checks that are written out at each use of a pointer would double the time to compile the tests.
  add_compile_options(--param=asan-instrumentation-with-call-threshold=0
    -fno-sanitize=alignment,null,pointer-overflow,vptr)
endif()

# A GoogleTest program that CTest runs as one test. Sources named *.hip hold device code.
function(ck_add_test name)
  set(host ${ARGN})
  set(kernels ${ARGN})
  list(FILTER host EXCLUDE REGEX "\\.hip$")
  list(FILTER kernels INCLUDE REGEX "\\.hip$")
  add_executable(${name} ${host})
  if(kernels)
    ck_target_kernels(${name} ${kernels})
  endif()
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/test)
  target_link_libraries(${name} PRIVATE ck_device_ops fmt::fmt GTest::gmock GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT CK_CACHE_DIR=${PROJECT_BINARY_DIR})
endfunction()

# Has `script/sanitize thread` build the program and run the test.
add_custom_target(threaded_tests)
function(ck_mark_threaded test program)
  set_property(TEST ${test} APPEND PROPERTY LABELS threads)
  add_dependencies(threaded_tests ${program})
endfunction()

# Disables a test that needs the library as clients get it, with no sanitizer's symbols or runtime.
function(ck_mark_unsanitized test)
  if(CK_SANITIZE)
    set_tests_properties(${test} PROPERTIES DISABLED ON)
  endif()
endfunction()

add_subdirectory(ck)
add_subdirectory(ck_tile)
add_subdirectory(docs)
add_subdirectory(library)
add_subdirectory(profiler)
add_subdirectory(python)
