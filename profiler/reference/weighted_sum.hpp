// The two products of attention, and how far a correct kernel may be from them.
#pragma once

#include <algorithm>
#include <numeric>

#include "profiler/reference/common.hpp"
#include "profiler/verify/flushing.hpp"

namespace ck::profiler {

using Row = std::vector<double>;

/// Errors of at most e_j, if independent and uniform, pass this many times the root of the sum of
/// their squares less than once in 10^10 tries.
inline constexpr double kSpread = 4;

/// The relative error of a sum in f32 on a matrix unit, which truncates. Hopper's f8 instructions
/// keep fewer bits within a tile.
inline double error_of_sum(std::size_t terms, bool in_f8) {
  const auto count = static_cast<double>(terms);
  return (count + 32) * 0x1p-24 + (in_f8 ? std::min(count + 4, 128.0) * 0x1p-15 : 0);
}

inline double dot(const Row& a, const Row& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

/// The norm of what may be flushed of a row.
inline double loss_in(const Row& row, const Flushing& flushing) {
  double squares = 0;
  for (const double x : row) squares += flushing.loss(x) * flushing.loss(x);
  return std::sqrt(squares);
}

/// A query or a key.
struct Token {
  Row features;
  double norm = std::sqrt(dot(features, features));
  /// If the library quantises it, the most that each feature moves.
  Row errors = {};
  /// The norm of the features that may be flushed.
  double loss = 0;
};

/// The error is that of a GEMM: relative to the result, and to a typical partial sum.
inline Expected product_of(const Token& query, const Token& key, bool in_f8, double rounding = 0) {
  const std::size_t terms = std::max<std::size_t>(query.features.size(), 1);
  const double value = dot(query.features, key.features);
  const double typical = query.norm * key.norm / std::sqrt(static_cast<double>(terms));
  const double flushed = query.loss * key.norm + key.loss * query.norm;
  return {value, (error_of_sum(terms, in_f8) + rounding) * (std::abs(value) + kSpread * typical) +
                     flushed};
}

/// A sum of rows whose weights are inexact. The weights' errors may all have one sign, or be
/// independent. Their worst case would hide a wrong key among a few hundred.
class WeightedSum {
 public:
  explicit WeightedSum(std::size_t length) : sum_(length), shift_(length), squares_(length) {}

  /// `noise` is a further error, of which a part that all weights share would cancel.
  void add(const Row& row, double weight, double error, double noise = 0) {
    for (std::size_t c = 0; c < row.size(); ++c) {
      const double moved = error * row[c];
      sum_[c] += weight * row[c];
      shift_[c] += moved;
      squares_[c] += moved * moved + noise * noise * row[c] * row[c];
    }
  }

  Expected operator[](std::size_t c) const {
    return {sum_[c], std::abs(shift_[c]) + kSpread * std::sqrt(squares_[c])};
  }

 private:
  Row sum_;
  Row shift_;
  Row squares_;
};

/// Which rows to compute, so that a reference takes seconds at most. The others must hold numbers.
class Sample {
 public:
  /// An odd step visits every row of a tile.
  explicit Sample(double products) : step_(static_cast<std::int64_t>(products / 0x1p33 + 1) | 1) {}

  bool has(std::int64_t row) const { return row % step_ == 0; }

 private:
  std::int64_t step_;
};

inline constexpr Expected kAnyNumber{0, 1e300};

}  // namespace ck::profiler
