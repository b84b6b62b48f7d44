# The host compiler builds the AMD kernels against the emulator's builtins.
if(GPU_TARGETS MATCHES ";")
  message(FATAL_ERROR "GPU_TARGETS: the emulator impersonates one target, not '${GPU_TARGETS}'.")
endif()

set(CK_KERNEL_LANGUAGE CXX)
# Kernels view one piece of memory through several types, as GPU compilers allow.
set(CK_KERNEL_FLAGS -DCK_TILE_EMULATED -D__${GPU_TARGETS}__ -fno-strict-aliasing)
target_include_directories(ck_headers INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/library/platform/emu/include>)
