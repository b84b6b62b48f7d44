// Lists of lengths and of dimensions, and the tensors without data that are made from them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <span>
#include <vector>

#include "ck/problem.hpp"

namespace ck::profiler {

using Lengths = std::vector<std::int64_t>;

/// Their product. Take it as a double until the tensor is known to fit in memory.
template <class Number = std::int64_t>
Number count_of(std::span<const std::int64_t> lengths) {
  return std::accumulate(lengths.begin(), lengths.end(), Number{1}, std::multiplies<Number>());
}

inline Lengths joined(Lengths first, const Lengths& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline std::vector<int> dims_from(int first, std::size_t rank) {
  std::vector<int> dims(rank - first);
  std::iota(dims.begin(), dims.end(), first);
  return dims;
}

/// The lengths, but 1 along `dims`.
inline Lengths without(Lengths lengths, const std::vector<int>& dims) {
  for (const int dim : dims) lengths[dim] = 1;
  return lengths;
}

/// The lengths along `dims`, and else 1.
inline Lengths only(const Lengths& lengths, const std::vector<int>& dims) {
  Lengths kept(lengths.size(), 1);
  for (const int dim : dims) kept[dim] = lengths[dim];
  return kept;
}

/// A packed tensor without data, which converts to either kind.
struct Shape : OutputTensor {
  Shape(DataType type, const Lengths& lengths)
      : OutputTensor(make_packed<void>(nullptr, type, lengths)) {}
  /// `order` lists the dimensions from the slowest in memory to the fastest.
  Shape(DataType type, const Lengths& lengths, const std::vector<int>& order)
      : Shape(type, lengths) {
    Lengths stored;
    for (const int dim : order) stored.push_back(lengths[dim]);
    const Shape packed(type, stored);
    for (std::size_t i = 0; i < order.size(); ++i) strides[order[i]] = packed.strides[i];
  }

  InputTensor in() const { return as_input(*this); }
};

/// How many elements a tensor's memory extends on each side of its first.
struct Reach {
  Reach(const Lengths& lengths, const Lengths& strides) {
    for (std::size_t d = 0; d < lengths.size(); ++d) {
      const std::int64_t offset = std::max<std::int64_t>(0, lengths[d] - 1) * strides[d];
      (offset < 0 ? below : above) += std::abs(offset);
    }
  }

  std::int64_t below = 0;
  std::int64_t above = 0;
};

/// Views into a valid problem.
struct ContractionLengths {
  explicit ContractionLengths(const ContractionProblem& p) {
    const std::span<const std::int64_t> a = std::span(p.a.lengths).subspan(p.batch_rank);
    const std::span<const std::int64_t> b = std::span(p.b.lengths).subspan(p.batch_rank);
    ks = a.last((a.size() + b.size() + p.batch_rank - p.c.lengths.size()) / 2);
    ms = a.first(a.size() - ks.size());
    ns = b.first(b.size() - ks.size());
  }

  std::span<const std::int64_t> ms, ns, ks;
};

}  // namespace ck::profiler
