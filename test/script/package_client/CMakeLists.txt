# A client for script/check_packages, which copies the GEMM example here.
cmake_minimum_required(VERSION 3.25)
project(package_client LANGUAGES CXX)

if(URL)
  include(FetchContent)
  FetchContent_Declare(ck_device_ops GIT_REPOSITORY ${URL} GIT_TAG ${TAG})
  FetchContent_MakeAvailable(ck_device_ops)
else()
  find_package(composable_kernel REQUIRED)
endif()

add_executable(gemm gemm.cpp)
target_link_libraries(gemm PRIVATE composable_kernel::device_ops)
