#include "profiler/types.hpp"

#include <fmt/format.h>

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
  std::map<std::string, DataType> types{{"f8", device_f8()}, {"bf8", device_bf8()}};
  for (int i = 0; i <= static_cast<int>(DataType::e8m0); ++i) {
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

std::string describe_types(const Types& types) {
  const auto& [a, b, c, a_compute, b_compute, has_int4_b] = types;
  std::string text = name_of(a);
  if (b != a || c != a || has_int4_b)
    text += fmt::format(" x {} -> {}", has_int4_b ? "i4" : name_of(b), name_of(c));
  if (a_compute) text += fmt::format(" computed in {}", name_of(*a_compute));
  if (b_compute && b_compute != a_compute) text += fmt::format(" x {}", name_of(*b_compute));
  return text;
}

std::string describe_codes(const TypeCodes& codes) {
  std::vector<std::string> choices;
  for (const auto& [code, types] : codes)
    choices.push_back(fmt::format("{} ({})", code, describe_types(types)));
  return fmt::format("{}", fmt::join(choices, ", "));
}

const Types& read_code(const Arguments& arguments, const Parameter& code, const TypeCodes& codes) {
  for (const auto& [number, types] : codes) {
    if (arguments.text(code) == std::to_string(number)) return types;
  }
  arguments.reject(code, "expected " + describe_codes(codes));
}

Types read_product_types(const Arguments& arguments, const Parameter& code,
                         const TypeCodes& codes) {
  Types types = arguments.is_positional() ? read_code(arguments, code, codes)
                                          : Types{read_type(arguments, kType, DataType::f16)};
  if (types.a == DataType::tf32) types = {.a = DataType::f32, .a_compute = DataType::tf32};
  types.b = read_type(arguments, kTypeB, types.b);
  if (!arguments.is_positional() && size_of(types.b) > size_of(types.a)) types.c = types.b;
  types.c = read_type(arguments, kTypeC, types.c);
  if (arguments.has(kComputeType))
    types.a_compute = types.b_compute = read_type(arguments, kComputeType, {});
  return types;
}

}  // namespace ck::profiler
