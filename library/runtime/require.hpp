// The checks from which a problem's validation is made. Each throws an `Inconsistency`.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

#include "ck/tensor.hpp"
#include "runtime/tensors.hpp"

namespace ck {

using Lengths = std::vector<std::int64_t>;

struct Inconsistency : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Indices are i32.
inline constexpr std::int64_t kMaxIndexed = INT32_MAX;

template <class... Values>
void require(bool holds, fmt::format_string<Values...> otherwise, Values&&... values) {
  if (!holds) throw Inconsistency(fmt::format(otherwise, std::forward<Values>(values)...));
}

/// An input may have the length 1 instead.
template <class Pointee>
void require_shape(const char* name, const BasicTensor<Pointee>& tensor, const Lengths& lengths,
                   bool may_broadcast = std::is_const_v<Pointee>) {
  const auto fits = [&](std::int64_t has, std::int64_t wanted) {
    return has == wanted || (may_broadcast && has == 1);
  };
  require(std::ranges::equal(tensor.lengths, lengths, fits), "{} is [{}], and must {} [{}]", name,
          fmt::join(tensor.lengths, " x "), may_broadcast ? "broadcast to" : "be",
          fmt::join(lengths, " x "));
}

template <class Tensor>
void require_shape(const char* name, const std::optional<Tensor>& tensor, const Lengths& lengths) {
  if (tensor) require_shape(name, *tensor, lengths);
}

inline void require_epsilon(double epsilon) {
  require(epsilon >= 0, "epsilon is {}, and must be at least 0", epsilon);
}

inline void require_type(const char* name, DataType type, DataType wanted) {
  require(type == wanted, "{} holds {}, and must hold {}", name, name_of(type), name_of(wanted));
}

void require_tensor(const char* name, const auto& tensor, DataType type, const Lengths& lengths,
                    bool may_broadcast = false) {
  require_type(name, tensor.type, type);
  require_shape(name, tensor, lengths, may_broadcast);
}

void require_rank(const char* name, const auto& tensor, std::size_t rank) {
  require(tensor.lengths.size() == rank, "{} has {} dimensions, and must have {}", name,
          tensor.lengths.size(), rank);
}

template <class Tensor>
void require_vector(const char* name, const Tensor& tensor, DataType type, std::int64_t least) {
  require_type(name, tensor.type, type);
  require(tensor.lengths.size() == 1 && tensor.lengths[0] >= least,
          "{} is [{}], and must be a vector of at least {}", name, fmt::join(tensor.lengths, " x "),
          least);
}

template <class Tensor>
void require_packed(const char* name, const Tensor& tensor) {
  require(is_packed(tensor), "{} is not packed", name);
}

}  // namespace ck
