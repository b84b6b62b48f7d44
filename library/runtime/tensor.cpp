#include "ck/tensor.hpp"

#include <array>

namespace ck {

const char* name_of(DataType type) {
  constexpr std::array kNames{"f64",    "f32",     "tf32",    "f16",      "bf16", "i32",  "i8",
                              "f8_ocp", "bf8_ocp", "f8_fnuz", "bf8_fnuz", "i4",   "e2m1", "e8m0"};
  const auto index = static_cast<std::size_t>(type);
  return index < kNames.size() ? kNames[index] : "unknown";
}

}  // namespace ck
