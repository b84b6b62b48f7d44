// What the host passes to the kernels of scaled GEMMs.
#pragma once

#include "ck_tile/core/divisor.hpp"
#include "ck_tile/ops/epilogue/args.hpp"
#include "ck_tile/ops/gemm/hopper/args.hpp"
#include "ck_tile/ops/quant/choices.hpp"

namespace ck_tile {

/// What such a kernel is a template on. Only Hopper's know the type of C.
struct ScaledSpec {
  GemmSpec gemm;
  WeightFormat format = WeightFormat::plain;
  /// On Hopper: the scales of two 8-bit operands may vary along K.
  bool blocks = false;
  /// It is a `FewRowsGemm`.
  bool few_rows = false;

  /// It widens its weights. With `Access::any` it takes all types, and multiplies in f32.
  CK_TILE_HOST_DEVICE constexpr bool is_mixed() const {
    return size_of(gemm.types.b) < size_of(gemm.types.a);
  }
};

/// The scales of an operand's rows (M of A, N of B), for each block along K. Null stands for 1.
struct ScaleView {
  const float* data = nullptr;
  int64_t row_stride = 0;
  int64_t block_stride = 0;
  /// So many rows share one.
  Divisor rows = {};

  CK_TILE_HOST_DEVICE const float* of_row(int row) const {
    return data + rows.divide(row) * row_stride;
  }
  CK_TILE_HOST_DEVICE float operator()(int row, int block = 0) const {
    return data == nullptr ? 1 : of_row(row)[block * block_stride];
  }
};

struct ScaledGemmArgs {
  OperandView a;
  OperandView b;
  OutputView c;
  DataType c_type;
  TilePartition partition;
  ScaleView a_scales;
  ScaleView b_scales;
  /// The steps along K that share scales.
  Divisor block_steps;
  DView bias;
};

struct HopperScales {
  /// A's, if any scales vary along K. A box has those of a block's rows.
  TensorMap row_map;
  ScaleView rows;
  /// B's are the former if they vary along K, and must then be the same for a block's columns.
  ScaleView tile;
  ScaleView columns;
  Divisor block_steps;
  DView bias;
};

using HopperScaledProblem = Extended<HopperProblem, HopperScales>;

struct PackWeightsArgs {
  static constexpr int kThreads = 256;
  OperandView from;
  DataType type;
  /// It counts bytes.
  OperandView to;
  WeightFormat format;
  bool in_integers;
  /// Null if the weights are quantised already.
  OutputView scales;
  int group_size;
};

}  // namespace ck_tile
