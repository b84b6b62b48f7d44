# The names under which CK's clients link. Every one of them is the whole library.
set(CK_COMPONENTS
  device_contraction_operations
  device_conv_operations
  device_gemm_operations
  device_mha_operations
  device_other_operations
  device_reduction_operations)

# Gives `library` the components' names, with and without their namespace, and those of ARGN.
function(ck_add_aliases library)
  set(names ${CK_COMPONENTS} ck_host device_ops utility)
  list(TRANSFORM names PREPEND composable_kernel::)
  foreach(name IN LISTS names CK_COMPONENTS ARGN)
    if(NOT TARGET ${name})
      add_library(${name} ALIAS ${library})
    endif()
  endforeach()
endfunction()
