#include "profiler/arguments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <sstream>
#include <stdexcept>

namespace ck::profiler {

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text + separator);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

void Arguments::set(const Parameter& parameter, const std::string& text, bool by_position) {
  if (!values_.emplace(&parameter, Value{text, by_position}).second) {
    throw std::invalid_argument(
        fmt::format("{} repeats the positional argument {}", parameter.flag, parameter.position));
  }
}

std::string Arguments::describe(const Parameter& parameter) const {
  if (!has(parameter) || parameter.is_switch)
    return *parameter.flag == 0 ? parameter.position : parameter.flag;
  const Value& value = values_.at(&parameter);
  return fmt::format("{} {}", value.by_position ? parameter.position : parameter.flag, value.text);
}

std::string Arguments::describe_given(const Parameters& parameters) const {
  std::vector<std::string> given;
  for (const Parameter* parameter : parameters) {
    if (has(*parameter)) given.push_back(describe(*parameter));
  }
  return fmt::format("{}", fmt::join(given, ", "));
}

void Arguments::reject(const Parameter& parameter, const std::string& why) const {
  throw std::invalid_argument(fmt::format("{}: {}", describe(parameter), why));
}

const std::string& Arguments::verbatim(const Parameter& parameter) const {
  if (!has(parameter)) reject(parameter, "this argument is required; see --help");
  return values_.at(&parameter).text;
}

std::string Arguments::text(const Parameter& parameter) const {
  std::string text = verbatim(parameter);
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::tolower(c); });
  return text;
}

std::int64_t Arguments::integer(const Parameter& parameter, Range range,
                                std::optional<std::int64_t> fallback) const {
  if (fallback && !has(parameter)) return *fallback;
  const std::vector<std::int64_t> values = integers(parameter, range);
  if (values.size() != 1) reject(parameter, "expected one number");
  return values[0];
}

std::vector<std::int64_t> Arguments::integers(const Parameter& parameter, Range range) const {
  const auto values = parse_list<std::int64_t>(text(parameter));
  const auto is_outside = [&](std::int64_t value) {
    return value < range.lowest || value > range.highest;
  };
  if (values.empty() || std::ranges::any_of(values, is_outside)) {
    reject(parameter,
           fmt::format("expected a whole number from {} to {}", range.lowest, range.highest));
  }
  return values;
}

std::vector<double> Arguments::reals(const Parameter& parameter,
                                     const std::vector<double>& fallback) const {
  if (!has(parameter)) return fallback;
  const auto values = parse_list<double>(text(parameter));
  if (values.size() != fallback.size() ||
      !std::ranges::all_of(values, [](double v) { return std::isfinite(v); })) {
    reject(parameter, fallback.size() == 1 ? "expected a number"
                                           : fmt::format("expected {} numbers", fallback.size()));
  }
  return values;
}

std::size_t Arguments::choice(const Parameter& parameter, const std::vector<std::string>& names,
                              std::size_t fallback) const {
  if (!has(parameter)) return fallback;
  const std::string given = text(parameter);
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (given == names[i] || given == std::to_string(i)) return i;
  }
  reject(parameter, fmt::format("expected {}, or their codes 0 to {}", fmt::join(names, ", "),
                                names.size() - 1));
}

bool Arguments::boolean(const Parameter& parameter, bool fallback) const {
  return choice(parameter, {"off", "on"}, fallback ? 1 : 0) == 1;
}

}  // namespace ck::profiler
