# CK_SANITIZE, which script/sanitize sets. It instruments all but targets that are CK_UNSANITIZED.
set(CK_SANITIZE "" CACHE STRING "address (with UBSan) or thread, on emu; empty for neither")
ck_check_choices(CK_SANITIZE address thread)
if(NOT CK_SANITIZE)
  return()
elseif(CK_SANITIZE MATCHES ";" OR NOT CK_PLATFORM STREQUAL emu)
  message(FATAL_ERROR "CK_SANITIZE takes one value, and needs the platform emu.")
endif()

if(CK_SANITIZE STREQUAL address)
  set(CK_SANITIZER_FLAGS -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
    -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
else()
  set(CK_SANITIZER_FLAGS -fsanitize=thread)
endif()
add_link_options(${CK_SANITIZER_FLAGS})
# GCC warns falsely about instrumented code.
list(APPEND CK_SANITIZER_FLAGS -O1 -g1 -Wno-error)
add_compile_options("$<$<NOT:$<BOOL:$<TARGET_PROPERTY:CK_UNSANITIZED>>>:${CK_SANITIZER_FLAGS}>")

# Leaves an object library's kernels as in any other build, so that ccache has them.
function(ck_sanitize_only_host_code target)
  set_target_properties(${target} PROPERTIES CK_UNSANITIZED ON)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  set_property(SOURCE ${sources} TARGET_DIRECTORY ${target} APPEND PROPERTY
    COMPILE_OPTIONS ${CK_SANITIZER_FLAGS} -O0)
endfunction()
