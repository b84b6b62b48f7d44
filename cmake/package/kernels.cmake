# Shared by this build and the installed package, which both set CK_KERNEL_LANGUAGE and
# CK_KERNEL_FLAGS.

# The host compiler links, because HIP's clang may bring a C library other than the system's.
set(CMAKE_HIP_IMPLICIT_LINK_DIRECTORIES "")
set(CMAKE_HIP_LINKER_PREFERENCE_PROPAGATES OFF)

# Adds sources that hold device code to a target.
function(ck_target_kernels target)
  string(TOLOWER ${CK_KERNEL_LANGUAGE} language)
  if(NOT CK_KERNEL_LANGUAGE STREQUAL CUDA)  # There it is in CK_KERNEL_FLAGS.
    target_compile_features(${target} PRIVATE ${language}_std_20)
  endif()
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  target_sources(${target} PRIVATE ${ARGN})
  set_source_files_properties(${ARGN} TARGET_DIRECTORY ${target} PROPERTIES
    LANGUAGE ${CK_KERNEL_LANGUAGE} COMPILE_OPTIONS "${CK_KERNEL_FLAGS}")
endfunction()
