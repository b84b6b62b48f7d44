#include "profiler/types.hpp"

#include <fmt/format.h>

#include <map>
#include <stdexcept>
#include <string_view>
#include <utility>

namespace ck::profiler {

DataType type_named(std::string name) {
  // As frameworks spell types: fp16, float16, bfloat16, int8.
  constexpr std::pair<std::string_view, std::string_view> kPrefixes[]{
      {"fp", "f"}, {"float", "f"}, {"bfloat", "bf"}, {"int", "i"}};
  for (const auto& [spelling, ours] : kPrefixes) {
    if (name.starts_with(spelling)) name.replace(0, spelling.size(), ours);
  }
  std::map<std::string, DataType> types{{"f8", kF8}, {"bf8", kBf8}};
  for (int i = 0; i <= static_cast<int>(DataType::bf8_fnuz); ++i) {
    types[name_of(static_cast<DataType>(i))] = static_cast<DataType>(i);
  }
  const auto found = types.find(name);
  if (found != types.end()) return found->second;
  std::vector<std::string> names;
  names.reserve(types.size());
  for (const auto& [each, type] : types) names.push_back(each);
  throw std::invalid_argument(fmt::format("expected one of {}", fmt::join(names, ", ")));
}

DataType read_type(const Arguments& arguments, const Parameter& parameter, DataType fallback) {
  try {
    return arguments.has(parameter) ? type_named(arguments.text(parameter)) : fallback;
  } catch (const std::invalid_argument& error) {
    arguments.reject(parameter, error.what());
  }
}

}  // namespace ck::profiler
