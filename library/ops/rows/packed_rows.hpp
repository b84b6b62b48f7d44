// A view may suit a faster kernel when its batch is 1. For batch invariance, all are made alike.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "ops/copies.hpp"
#include "runtime/fields.hpp"

namespace ck::rows {

/// If the rows are the last dimensions, replaces the tensors whose rows do not lie end to end.
Copies pack_rows(auto& problem, Workspace& workspace) {
  const std::vector<std::int64_t> lengths = problem.x.lengths;
  const auto first_reduced = std::ssize(lengths) - std::ssize(problem.reduce_dims);
  Copies copies;
  if (std::ranges::any_of(problem.reduce_dims, [&](int dim) { return dim < first_reduced; }))
    return copies;
  const std::vector<std::int64_t> strides = make_packed<void>(nullptr, {}, lengths).strides;
  const std::int64_t row = first_reduced > 0 ? strides[first_reduced - 1] : 0;
  for_each_tensor(problem, [&]<class Tensor>(std::string_view name, Tensor& tensor) {
    constexpr std::array<std::string_view, 6> kWithRows{"x", "residual", "addend", "y", "sum", "q"};
    if (std::ranges::count(kWithRows, name) == 0 || tensor.lengths != lengths) return;
    const bool is_misaligned = row * size_of(tensor.type) % ck_tile::kChunkBytes == 0 &&
                               !ck_tile::is_aligned(tensor.data, ck_tile::kChunkBytes);
    if (is_empty(tensor) || (is_packed(tensor) && !is_misaligned)) return;
    if constexpr (std::is_same_v<Tensor, InputTensor>) {
      copies.read(tensor, workspace.take(tensor.type, lengths));
    } else {
      copies.write(tensor, workspace.take(tensor.type, lengths));
    }
  });
  return copies;
}

}  // namespace ck::rows
