// What the host passes to the kernels that dequantize their weights.
#pragma once

#include "ck_tile/ops/quant/args.hpp"

namespace ck_tile {

/// A number for each row of a batch of matrices, and for each group along K. Strides count bytes.
struct GroupView {
  const char* data = nullptr;
  int64_t batch_stride = 0;
  int64_t row_stride = 0;
  int64_t group_stride = 0;
  DataType type = DataType::f32;
  /// The strides are those of packed bytes, which lie in the order of `shuffled_scale_lengths`.
  /// Only the general kernel reads such scales.
  bool shuffled = false;

  CK_TILE_HOST_DEVICE const char* of_row(int batch, int row) const {
    return data == nullptr ? nullptr : data + batch * batch_stride + row * row_stride;
  }
  /// From where the strides put a row's first number to where it is.
  CK_TILE_HOST_DEVICE int64_t shift_of(int row) const {
    return shuffled ? (row & 15) * 4 + (row >> 4 & 1) - (row & 31) * row_stride : 0;
  }
  /// How many strides from its row's first number a group's lies.
  CK_TILE_HOST_DEVICE int place_of(int group) const {
    return shuffled ? (group >> 3) * 256 + (group & 3) * 64 + (group >> 2 & 1) * 2 : group;
  }
};

/// An operand whose values are (stored - zero) * scale * factor. The view counts stored elements.
struct QuantizedView : OperandView {
  DataType type;
  WeightFormat format;
  /// K, in values.
  int length;
  /// Any of these may be null. Zeros are i8, and factors f32 with one group.
  GroupView scales;
  GroupView zeros;
  GroupView factors;
  /// So many rows, and so many values along K, share a scale and a zero.
  Divisor rows_in_block;
  Divisor group;

  CK_TILE_HOST_DEVICE const char* row_of(const GroupView& view, int batch, int row) const {
    return view.of_row(batch, rows_in_block.divide(row));
  }
};

struct MixedGemmArgs {
  /// Only the general kernel reads A's scales, and the bias apart from the epilogue.
  QuantizedView a;
  QuantizedView b;
  DView bias;
  OutputView c;
  DataType c_type;
  TilePartition partition;
  void* partial_sums;
};

struct UnpackArgs {
  static constexpr int kThreads = 256;
  QuantizedView from;
  /// Rows by K.
  OutputView to;
  DataType type;
};

/// Narrow weights as TMA brings them, in one box or several for each stage.
struct HopperWeights {
  /// Along K, the most weights that must share a scale, and a stage's bytes for it and its zero.
  static constexpr int kSlice = 16;
  static constexpr int kScaleBytes = 4;
  static constexpr int kZeroBytes = 1;

  TensorMap data;
  /// A box has a part's rows, from a multiple of 16 on, by the groups of one stage.
  TensorMap scales;
  TensorMap zeros;
  QuantizedView view;
  /// Of those two boxes together.
  int group_bytes;
  /// Turns a slice's number in its stage into that of its group.
  int slice_shift;
  /// Otherwise all matrices of the batch share them.
  bool scales_are_batched;
  bool zeros_are_batched;
};

using HopperMixedProblem = Extended<HopperProblem, HopperWeights>;

/// The Hopper kernel of these types and this config, which has `swap`.
constexpr GemmSpec mixed_on_hopper(GemmTypes types, GemmConfig config) {
  using Weights = HopperWeights;
  const TileShape block = block_tile(config);
  return {.types = types,
          .a = Access::k_major,
          .b = Access::k_major,
          .config = config,
          .scale_bytes =
              block.n * block.k / Weights::kSlice * (Weights::kScaleBytes + Weights::kZeroBytes)};
}

}  // namespace ck_tile
