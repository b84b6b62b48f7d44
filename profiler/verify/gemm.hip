// The reference GEMM. It shares nothing with the library's kernels but the scalar types.
#include <cmath>

#include "ck_tile/host/device_memory.hpp"
#include "profiler/verify/elements.hpp"
#include "profiler/verify/flushing.hpp"
#include "profiler/verify/verify.hpp"
#include "runtime/tensors.hpp"

namespace ck::profiler {
namespace {

using ck_tile::ceil_div;
using ck_tile::DeviceMem;
using std::int64_t;

/// How much of the largest partial sum a correct kernel may lose over `k` products. Matrix units
/// truncate, so the loss grows with `k` and not with its root.
double relative_error(DataType compute, int64_t k) {
  if (compute == DataType::i8) return 0;
  const auto additions = static_cast<double>(k + 4);
  if (compute == DataType::f64) return additions * 0x1p-52;  // The reference rounds too.
  // Hopper sums each run of 128 8-bit products in about 14 bits.
  const double within_runs = ck_tile::is_float8(compute) ? fmin(additions, 128.0) * 0x1p-15 : 0;
  return additions * 0x1p-24 + within_runs;
}

/// Computes one 4 by 4 tile of C from packed A [batch, K, M] and B [batch, K, N].
struct MultiplyTile {
  static constexpr int kTile = 4;
  /// Consecutive indices cover a square of this many tiles a side, whose loads share the cache.
  static constexpr int kSquare = 16;

  const double* a;
  const double* b;
  Expected* c;
  int64_t m;
  int64_t n;
  int64_t k;
  double relative_error;

  CK_TILE_HOST_DEVICE static int64_t squares(int64_t length) {
    return ceil_div(length, kTile * kSquare);
  }

  CK_TILE_DEVICE void operator()(int64_t index) const {
    const int64_t square = index / (kSquare * kSquare);
    const int64_t batch = square / squares(n) / squares(m);
    const int64_t row =
        (square / squares(n) % squares(m) * kSquare + index / kSquare % kSquare) * kTile;
    const int64_t column = (square % squares(n) * kSquare + index % kSquare) * kTile;
    if (row >= m || column >= n) return;

    double sums[kTile][kTile] = {};
    double a_squares[kTile] = {};
    double b_squares[kTile] = {};
    for (int64_t step = batch * k; step < (batch + 1) * k; ++step) {
      double a_values[kTile];
      double b_values[kTile];
      CK_TILE_UNROLL
      for (int i = 0; i < kTile; ++i) {
        a_values[i] = a[step * m + ck_tile::min(row + i, m - 1)];
        b_values[i] = b[step * n + ck_tile::min(column + i, n - 1)];
        a_squares[i] += a_values[i] * a_values[i];
        b_squares[i] += b_values[i] * b_values[i];
      }
      CK_TILE_UNROLL
      for (int i = 0; i < kTile; ++i) {
        CK_TILE_UNROLL
        for (int j = 0; j < kTile; ++j) sums[i][j] += a_values[i] * b_values[j];
      }
    }

    CK_TILE_UNROLL
    for (int i = 0; i < kTile * kTile; ++i) {
      const int down = i / kTile;
      const int across = i % kTile;
      if (row + down >= m || column + across >= n) continue;
      // In any order of summation, partial sums stay near the line from 0 to the result: within
      // four deviations of a random walk of these products, and provably so for K up to 16.
      const double walk =
          sqrt(a_squares[down] * b_squares[across] / fmax(static_cast<double>(k), 1.0));
      const double sum = sums[down][across];
      c[(batch * m + row + down) * n + column + across] = {sum,
                                                           relative_error * (fabs(sum) + 4 * walk)};
    }
  }
};

/// Adds to the tolerances what the subnormals in one row of A, or one column of B, contribute.
struct AllowFlushing {
  struct Side {
    const double* values;  ///< [batch, K, length]
    int64_t length;
    int64_t stride_in_c;
  };

  Side own;
  Side other;
  Expected* c;
  int64_t k;
  double limit;

  CK_TILE_DEVICE void operator()(int64_t index) const {
    const int64_t batch = index / own.length;
    const int64_t at = index % own.length;
    Expected* line = c + batch * own.length * other.length + at * own.stride_in_c;
    for (int64_t step = batch * k; step < (batch + 1) * k; ++step) {
      const double magnitude = fabs(own.values[step * own.length + at]);
      const bool is_lost = magnitude > 0 && magnitude < limit;
      for (int64_t i = 0; is_lost && i < other.length; ++i)
        line[i * other.stride_in_c].tolerance +=
            magnitude * fabs(other.values[step * other.length + i]);
    }
  }
};

DeviceMem widened(const InputTensor& tensor, DataType precision) {
  const Elements elements(tensor);
  DeviceMem wide(elements.count * sizeof(double));
  widen(elements, precision, static_cast<double*>(wide.GetDeviceBuffer()));
  return wide;
}

}  // namespace

void reference_gemm(const GemmProblem& problem, Expected* expected) {
  const InputTensor& a = problem.a.at(0);
  const InputTensor& b = problem.b.at(0);
  const DataType compute =
      problem.compute_type.value_or(size_of(b.type) > size_of(a.type) ? b.type : a.type);
  const DeviceMem wide_a = widened(transposed(a, a.lengths.size() - 2), compute);
  const DeviceMem wide_b = widened(b, compute);

  const int64_t batches = a.lengths.size() == 3 ? a.lengths[0] : 1;
  const int64_t m = a.lengths.end()[-2];
  const int64_t k = a.lengths.back();
  const int64_t n = b.lengths.back();
  const int64_t squares = batches * MultiplyTile::squares(m) * MultiplyTile::squares(n);
  for_each_index(squares * MultiplyTile::kSquare * MultiplyTile::kSquare,
                 MultiplyTile{static_cast<const double*>(wide_a.GetDeviceBuffer()),
                              static_cast<const double*>(wide_b.GetDeviceBuffer()), expected, m, n,
                              k, relative_error(compute, k)});
  if (const double limit = Flushing(compute).limit(); limit > 0) {
    const AllowFlushing::Side rows{static_cast<const double*>(wide_a.GetDeviceBuffer()), m, n};
    const AllowFlushing::Side columns{static_cast<const double*>(wide_b.GetDeviceBuffer()), n, 1};
    for_each_index(batches * m, AllowFlushing{rows, columns, expected, k, limit});
    for_each_index(batches * n, AllowFlushing{columns, rows, expected, k, limit});
  }
  HIP_CHECK_ERROR(hipStreamSynchronize(nullptr));
}

}  // namespace ck::profiler
