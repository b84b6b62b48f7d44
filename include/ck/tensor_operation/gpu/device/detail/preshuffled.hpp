// What the interfaces with a preshuffled B share. Its bytes are packed [N / 16, K / 16, 16, 16].
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>

#include "ck/tensor.hpp"

namespace ck::tensor_operation::device::detail {

/// Makes the interface `Base` one whose B is preshuffled. It ignores B's stride.
template <class Base>
struct Preshuffled : Base {
  static constexpr Packing kBPacking = Packing::preshuffled;

  /// The columns that the client must interleave.
  virtual int GetPreShuffleParameters() { return 16; }
};

template <class Operation, class = void>
inline constexpr Packing kBPacking = Packing::strided;
template <class Operation>
inline constexpr Packing kBPacking<Operation, std::void_t<decltype(Operation::kBPacking)>> =
    Operation::kBPacking;

inline std::string why_not_multiple(const char* name, std::int64_t size, int unit,
                                    const char* format) {
  if (size % unit == 0) return {};
  return std::string(name) + " is " + std::to_string(size) + ", and must be a multiple of " +
         std::to_string(unit) + " for " + format;
}

/// A client shuffles whole tiles of 16 columns by 64 bytes, and pads none.
inline std::string why_not_preshuffled(std::int64_t k, std::int64_t n, DataType type) {
  const std::string why = why_not_multiple("N", n, 16, "a preshuffled B");
  return why.empty() ? why_not_multiple("K", k, 64 * values_in(type), "a preshuffled B") : why;
}

}  // namespace ck::tensor_operation::device::detail
