if(NOT (TARGET ck_python AND DTYPES STREQUAL CK_ALL_DTYPES AND CK_OPS STREQUAL CK_ALL_OPS))
  message(STATUS "The Python tests are left out: they need the package, and all DTYPES and CK_OPS.")
  return()
endif()

get_target_property(python ck_python CK_INTERPRETER)
add_test(NAME test_python COMMAND ${python} -B -m unittest discover -v ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(test_python PROPERTIES ENVIRONMENT CK_CACHE_DIR=${PROJECT_BINARY_DIR}
  ENVIRONMENT_MODIFICATION PYTHONPATH=path_list_prepend:${PROJECT_BINARY_DIR}/python)
