cmake_minimum_required(VERSION 3.25)
project(ck_device_ops VERSION 0.2.0 LANGUAGES CXX)

include(GNUInstallDirs)
include(cmake/options.cmake)

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
find_program(CK_CCACHE ccache)
foreach(language CXX CUDA HIP)
  set(CMAKE_${language}_STANDARD 20)
  set(CMAKE_${language}_EXTENSIONS OFF)
  set(CMAKE_${language}_VISIBILITY_PRESET hidden)
  if(CK_CCACHE AND NOT DEFINED CMAKE_${language}_COMPILER_LAUNCHER)
    set(CMAKE_${language}_COMPILER_LAUNCHER ${CK_CCACHE})
  endif()
endforeach()
# For several GPUs, HIP's preprocessor writes a compressed bundle. ccache finds no headers in that,
# and would miss their changes, so it reads the dependency file instead.
if(CK_CCACHE AND CMAKE_HIP_COMPILER_LAUNCHER MATCHES "ccache$")
  list(PREPEND CMAKE_HIP_COMPILER_LAUNCHER env CCACHE_DEPEND=1 CCACHE_NAMESPACE=by-dependencies)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX,HIP>:-Wall;-Wextra;$<$<BOOL:${CK_WERROR}>:-Werror>>")
# A project that adds this one may have no build type, and kernels need the optimiser.
add_compile_options($<$<CONFIG:>:-O2>)
include(cmake/sanitizers.cmake)

find_package(fmt REQUIRED)

# The public headers and the platform's HIP API.
add_library(ck_headers INTERFACE)
target_compile_features(ck_headers INTERFACE cxx_std_17)
target_include_directories(ck_headers INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)

include(cmake/kernel_compilers.cmake)
# Sets CK_KERNEL_LANGUAGE and CK_KERNEL_FLAGS, and adds the HIP API to ck_headers.
include(cmake/platform/${CK_PLATFORM}.cmake)
include(cmake/config_header.cmake)
include(cmake/package/kernels.cmake)

add_subdirectory(library)
if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(python)
endif()
if(SKBUILD)
  return()  # A wheel holds only the library and the Python package.
endif()
add_subdirectory(profiler)
add_subdirectory(calibration)
if(CK_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
include(cmake/install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/packages.cmake)
  add_executable(list_factory EXCLUDE_FROM_ALL script/list_factory.cpp)
  target_link_libraries(list_factory PRIVATE ck_device_ops)
endif()
