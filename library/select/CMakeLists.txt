find_package(nlohmann_json REQUIRED)

target_sources(ck_device_ops PRIVATE
  automatic.cpp choice.cpp gemm_description.cpp gemm_family.cpp locked_file.cpp problem_log.cpp
  select.cpp sweep_family.cpp tuning.cpp)
target_link_libraries(ck_device_ops PRIVATE nlohmann_json::nlohmann_json)
