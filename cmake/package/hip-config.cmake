# Stands in for ROCm's package on the platforms where composable_kernel brings the HIP API.
include(CMakeFindDependencyMacro)
find_dependency(composable_kernel PATHS "${CMAKE_CURRENT_LIST_DIR}/../composable_kernel"
  NO_DEFAULT_PATH)
ck_add_aliases(composable_kernel::device_ops hip::host)
