// Python exceptions whose message is the concatenation of some strings and numbers.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <sstream>
#include <string>
#include <vector>

namespace ck::python {

template <class... Parts>
std::string concatenate(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

template <class... Parts>
[[noreturn]] void raise_type_error(const Parts&... parts) {
  throw nanobind::type_error(concatenate(parts...).c_str());
}

template <class... Parts>
[[noreturn]] void raise_value_error(const Parts&... parts) {
  throw nanobind::value_error(concatenate(parts...).c_str());
}

/// As Python prints a shape.
inline std::string shape_text(const std::vector<std::int64_t>& lengths) {
  std::string text;
  for (const std::int64_t length : lengths) text += concatenate(text.empty() ? "" : ", ", length);
  return concatenate("(", text, lengths.size() == 1 ? ",)" : ")");
}

/// Starts with the array's name and shape.
template <class... Parts>
[[noreturn]] void raise_wrong_shape(const char* name, const std::vector<std::int64_t>& lengths,
                                    const Parts&... parts) {
  raise_value_error(name, " has the shape ", shape_text(lengths), parts...);
}

}  // namespace ck::python
