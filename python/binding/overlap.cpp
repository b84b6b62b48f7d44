#include "overlap.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>

namespace ck::python {
namespace {

using std::int64_t;

template <class Tensor>
bool is_empty(const Tensor& tensor) {
  return std::ranges::count(tensor.lengths, 0) > 0;
}

/// Addresses from `begin` up to `end`.
struct Range {
  int64_t begin;
  int64_t end;
};

/// The bytes that `tensor` touches; given a period, modulo that.
template <class Tensor>
Range range_of(const Tensor& tensor, int64_t period = 0) {
  const int size = size_of(tensor.type);
  const auto address = reinterpret_cast<std::intptr_t>(tensor.data);
  Range range{address, address + size};
  for (std::size_t i = 0; i < tensor.lengths.size(); ++i) {
    const int64_t step = tensor.strides[i] * size;
    if (period > 0 && step % period == 0) continue;
    (step < 0 ? range.begin : range.end) += step * (tensor.lengths[i] - 1);
  }
  return range;
}

/// Whether the two keep to different parts of each period, as the halves of a matrix's rows do.
bool take_turns(const OutputTensor& output, const InputTensor& input, int64_t period) {
  const Range first = range_of(output, period);
  const Range second = range_of(input, period);
  const int64_t offset = ((second.begin - first.begin) % period + period) % period;
  return offset >= first.end - first.begin && offset + (second.end - second.begin) <= period;
}

}  // namespace

bool may_overlap_itself(const OutputTensor& tensor) {
  if (is_empty(tensor)) return false;
  // Each dimension must step over all that the finer ones reach.
  for (std::size_t i = 0; i < tensor.lengths.size(); ++i) {
    const int64_t step = std::abs(tensor.strides[i]);
    int64_t reach = 0;
    for (std::size_t j = 0; j < tensor.lengths.size(); ++j) {
      const int64_t other = std::abs(tensor.strides[j]);
      if (j != i && other <= step) reach += other * (tensor.lengths[j] - 1);
    }
    if (tensor.lengths[i] > 1 && step <= reach) return true;
  }
  return false;
}

bool may_overlap(const OutputTensor& output, const InputTensor& input) {
  if (is_empty(output) || is_empty(input)) return false;
  const Range written = range_of(output);
  const Range read = range_of(input);
  if (written.end <= read.begin || read.end <= written.begin) return false;
  const auto separates = [&](const auto& tensor) {
    return std::ranges::any_of(tensor.strides, [&](int64_t stride) {
      return stride != 0 && take_turns(output, input, std::abs(stride) * size_of(tensor.type));
    });
  };
  return !separates(output) && !separates(input);
}

}  // namespace ck::python
