# Only the emulator has a device on any machine, and compiles device code with the host compiler.
if(NOT (CK_PLATFORM STREQUAL emu AND DTYPES STREQUAL CK_ALL_DTYPES AND CK_OPS STREQUAL CK_ALL_OPS)
    OR CK_INSTANCES STREQUAL minimal)
  message(STATUS "The test of the docs is left out: it needs emu, all DTYPES and CK_OPS, and the core set.")
  return()
endif()

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME test_docs COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_docs.py)
list(JOIN CK_KERNEL_FLAGS " " flags)
set(environment CK_BUILD_DIR=${PROJECT_BINARY_DIR} CK_CXX=${CMAKE_CXX_COMPILER} "CK_KERNEL_FLAGS=${flags}")
set_tests_properties(test_docs PROPERTIES ENVIRONMENT "${environment}"
  ENVIRONMENT_MODIFICATION PYTHONPATH=path_list_prepend:${PROJECT_SOURCE_DIR}/script)
ck_mark_unsanitized(test_docs)
