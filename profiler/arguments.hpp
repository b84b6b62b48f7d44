// The values on a command line, whether they came by position, as in CK, or by flag.
#pragma once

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
  const char* flag;
  const char* help;
  bool is_switch = false;  ///< The flag takes no value.
};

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
  [[noreturn]] void reject(const Parameter& parameter, const std::string& why) const;

  const std::string& verbatim(const Parameter& parameter) const;
  /// In lower case.
  std::string text(const Parameter& parameter) const;
  std::int64_t integer(const Parameter& parameter, Range range,
                       std::optional<std::int64_t> fallback = {}) const;
  /// Separated by commas.
  std::vector<std::int64_t> integers(const Parameter& parameter, Range range) const;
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
