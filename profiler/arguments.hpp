// The values on a command line, whether they came by position, as in CK, or by flag.
#pragma once

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace ck::profiler {

/// Known by its address, so each is a constant that is defined once.
struct Parameter {
  const char* position;  ///< Its name in the positional form.
  const char* flag;      ///< Empty if it is given only by position.
  const char* help;
  bool is_switch = false;  ///< The flag takes no value.
  bool is_list = false;    ///< Its entries are separate words, or separated by commas.
};

using Parameters = std::vector<const Parameter*>;

inline Parameters operator+(Parameters left, const Parameters& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

std::vector<std::string> split(const std::string& text, char separator);

/// Empty unless the text is only numbers and separators.
template <class Number>
std::vector<Number> parse_list(const std::string& text, char separator = ',') {
  const std::string list = text + separator;
  std::vector<Number> values;
  for (std::size_t start = 0; start < list.size(); start = list.find(separator, start) + 1) {
    const auto [end, error] =
        std::from_chars(&list[start], list.data() + list.size(), values.emplace_back());
    if (error != std::errc{} || *end != separator) return {};
  }
  return values;
}

struct Range {
  std::int64_t lowest = std::numeric_limits<std::int32_t>::min();
  std::int64_t highest = std::numeric_limits<std::int32_t>::max();
};

/// Each accessor throws `std::invalid_argument`, naming the argument, for a value that is bad, or
/// that is missing and has no fallback.
class Arguments {
 public:
  explicit Arguments(bool positional) : positional_(positional) {}

  void set(const Parameter& parameter, const std::string& text, bool by_position);

  bool is_positional() const { return positional_; }
  bool has(const Parameter& parameter) const { return values_.contains(&parameter); }
  /// The argument as the user would know it, such as "-m 64" or "M 64".
  std::string describe(const Parameter& parameter) const;
  /// Those that were given, separated by commas.
  std::string describe_given(const Parameters& parameters) const;
  [[noreturn]] void reject(const Parameter& parameter, const std::string& why) const;

  const std::string& verbatim(const Parameter& parameter) const;
  /// In lower case.
  std::string text(const Parameter& parameter) const;
  std::int64_t integer(const Parameter& parameter, Range range,
                       std::optional<std::int64_t> fallback = {}) const;
  /// Separated by commas.
  std::vector<std::int64_t> integers(const Parameter& parameter, Range range) const;
  /// Finite, and separated by commas. There must be as many as in `fallback`.
  std::vector<double> reals(const Parameter& parameter, const std::vector<double>& fallback) const;
  /// The index of one of `names`, given as that name or as the index itself.
  std::size_t choice(const Parameter& parameter, const std::vector<std::string>& names,
                     std::size_t fallback) const;
  bool boolean(const Parameter& parameter, bool fallback) const;

 private:
  struct Value {
    std::string text;
    bool by_position;
  };

  bool positional_;
  std::map<const Parameter*, Value> values_;
};

}  // namespace ck::profiler
