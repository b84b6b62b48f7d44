# The package ck_device_ops, where Python's headers and nanobind are found. pip insists on both.
if(SKBUILD)
  set(need REQUIRED)
  set(severity FATAL_ERROR)
else()
  set(need QUIET)
  set(severity STATUS)
endif()
find_package(Python 3.11 ${need} COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_hint OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind CONFIG ${need} HINTS ${nanobind_hint})
endif()
if(NOT nanobind_FOUND OR nanobind_VERSION VERSION_LESS 2.10)  # The first to read versioned capsules.
  message(${severity} "The Python package is left out: it needs Python 3.11, its headers and nanobind 2.10.")
  return()
endif()

# nanobind's own sources are not ours to lint, or to hold to our warnings.
block()
  set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)
  nanobind_build_library(nanobind-static AS_SYSINCLUDE)
  target_compile_options(nanobind-static PRIVATE -w)
endblock()

nanobind_add_module(ck_python NOMINSIZE NB_DOMAIN ck_device_ops
  binding/attention.cpp binding/batches.cpp binding/call.cpp binding/channel_norms.cpp
  binding/conv.cpp binding/dlpack.cpp binding/framework.cpp binding/gemm.cpp binding/gradients.cpp
  binding/graph_memory.cpp binding/interception.cpp binding/loss.cpp
  binding/maps.cpp binding/module.cpp binding/overlap.cpp binding/pools.cpp
  binding/quant.cpp binding/rehearsal.cpp binding/routing.cpp binding/rows.cpp
  binding/experts.cpp binding/weights.cpp
  binding/signature.cpp binding/torch_shortcut.cpp binding/tuning.cpp)
target_link_libraries(ck_python PRIVATE ck_device_ops)
target_include_directories(ck_python PRIVATE ${PROJECT_SOURCE_DIR}/library ${PROJECT_BINARY_DIR}/library)
set(package ${CMAKE_CURRENT_BINARY_DIR}/ck_device_ops)
set_target_properties(ck_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
set_target_properties(ck_python PROPERTIES CK_INTERPRETER ${Python_EXECUTABLE})  # For the tests.

file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  ck_device_ops/*.py ck_device_ops/*.pyi ck_device_ops/*.jsonl ck_device_ops/py.typed)
foreach(file IN LISTS files)
  configure_file(${file} ${file} COPYONLY)
endforeach()

if(SKBUILD)
  # A wheel cannot hold links, so the library's file takes the name by which it is loaded.
  set_property(TARGET ck_device_ops PROPERTY VERSION)
  set_target_properties(ck_python ck_device_ops PROPERTIES
    INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ck_python ck_device_ops LIBRARY DESTINATION ck_device_ops NAMELINK_SKIP)
endif()
