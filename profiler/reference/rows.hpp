// Tensors seen as the [rows, length] matrices that the host toolkit's references take.
#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "ck_tile/host/reference/reference_permute.hpp"
#include "profiler/reference/common.hpp"

namespace ck::profiler {

class Rows {
 public:
  Rows(const Lengths& lengths, const std::vector<int>& reduce_dims)
      : lengths_(lengths), row_lengths_(lengths) {
    for (int d = 0; d < std::ssize(lengths); ++d) {
      if (std::ranges::count(reduce_dims, d) > 0) continue;
      order_.push_back(d);
      count *= lengths[d];
    }
    for (const int d : reduce_dims) {
      order_.push_back(d);
      length *= std::exchange(row_lengths_[d], 1);
    }
    kept_ = order_.size() - reduce_dims.size();
  }

  std::size_t count = 1;
  std::size_t length = 1;

  Values matrix(const InputTensor& tensor) const {
    return values_of(reordered(broadcast(tensor, lengths_)), {count, length});
  }
  Values empty_matrix() const { return Values(Index{count, length}); }

  /// A matrix, or one row if it serves all. Read it with `at`.
  Values operand(const std::optional<InputTensor>& tensor, double if_absent) const {
    if (!tensor) {
      Values row(Index{length});
      std::ranges::fill(row.mData, if_absent);
      return row;
    }
    InputTensor view = reordered(broadcast(*tensor, lengths_));
    for (std::size_t d = 0; d < kept_; ++d) {
      if (view.strides[d] != 0 || count == 0) return matrix(*tensor);
      view.lengths[d] = 1;
    }
    return values_of(view, {length});
  }
  static double at(const Values& operand, std::size_t row, std::size_t column) {
    return ck_tile::detail::per_column(operand, row, column);
  }

  Values per_row(const InputTensor& tensor) const {
    return values_of(broadcast(tensor, row_lengths_), {count});
  }

  /// `answer(row, column)` for each element, in the tensor's own order.
  template <class Answer>
  std::vector<Expected> each(Answer answer) const {
    ck_tile::HostTensor<Expected> answers(Index{0});
    answers.mData =
        tabulate(count * length, [&](std::size_t i) { return answer(i / length, i % length); });
    if (std::ranges::is_sorted(order_)) return std::move(answers.mData);
    answers.mDesc = ck_tile::HostTensorDescriptor(
        reordered(make_packed<const void>(nullptr, {}, lengths_)).lengths);
    std::vector<int> inverse(order_.size());
    for (int i = 0; i < std::ssize(order_); ++i) inverse[order_[i]] = i;
    return ck_tile::reference_permute(answers, inverse).mData;
  }

 private:
  InputTensor reordered(const InputTensor& tensor) const {
    InputTensor view = tensor;
    for (std::size_t i = 0; i < order_.size(); ++i) {
      view.lengths[i] = tensor.lengths[order_[i]];
      view.strides[i] = tensor.strides[order_[i]];
    }
    return view;
  }

  Lengths lengths_;
  Lengths row_lengths_;
  /// The dimensions that are kept, then the reduced ones.
  std::vector<int> order_;
  std::size_t kept_;
};

}  // namespace ck::profiler
