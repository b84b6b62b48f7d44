// GEMM problems in the terms of a column-major BLAS.
#pragma once

#include <cstdint>
#include <vector>

#include "profiler/peers/peer.hpp"

namespace ck::profiler {

struct BlasMatrix {
  void* data;
  DataType type;
  bool transposed;
  int leading;
  std::int64_t batch_stride;
};

/// A row-major C is the column-major product of the transposes of B and A. So `a` here is the
/// problem's B, and `m` its N.
struct BlasGemm {
  int m;
  int n;
  int k;
  BlasMatrix a;
  BlasMatrix b;
  BlasMatrix c;
  bool tf32;
  /// 0 for a problem without a batch dimension.
  int batch;
};

/// For each copy, its GEMMs that have an output: one, unless the problem is grouped.
/// Throws `PeerRefusal` for what no BLAS can do.
std::vector<std::vector<BlasGemm>> blas_gemms(const PeerRequest& request);

/// Alpha and beta, in `type`: f64, f32 or i32.
const void* one_in(DataType type);
const void* zero();

}  // namespace ck::profiler
