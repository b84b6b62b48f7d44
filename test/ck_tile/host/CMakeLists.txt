ck_add_test(test_host_toolkit device_test.cpp host_test.cpp numeric_test.cpp mirror.hip)
# Compiling it takes far longer than running it.
set_target_properties(test_host_toolkit PROPERTIES UNITY_BUILD ON
  UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
target_compile_options(test_host_toolkit PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
