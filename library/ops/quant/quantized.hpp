// Quantised operands in one form, whichever problem they come from.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ck_tile/ops/quant/mixed_args.hpp"
#include "ops/gemm/repack.hpp"
#include "ops/quant/kernels.hpp"

namespace ck::quant {

/// A batch of matrices, each seen as rows by K.
struct Quantized {
  /// [batch, rows, elements], or a batch of preshuffled matrices.
  InputTensor data;
  std::int64_t rows;
  std::int64_t k;
  WeightFormat format = WeightFormat::plain;
  int block_rows = 1;
  int block_k = 1;
  /// [batch, blocks of rows, groups].
  std::optional<InputTensor> scale = {};
  std::optional<InputTensor> zero = {};
  /// [batch, rows].
  std::optional<InputTensor> factor = {};

  /// The B of a GEMM. With A's transpose in its place, it is that A.
  static Quantized of(const UnpackWeightsProblem& p);

  DataType type() const { return weight_type(data.type, format); }
  /// The longer of that dimension of the scales and of the zeros.
  std::int64_t groups_along(int dim) const;
  ck_tile::QuantizedView view() const;
  /// Why a kernel that has a type of weights cannot take these, or nothing.
  std::string why_unsuited(const Kernel& kernel) const;
};

ck_tile::GroupView group_view(const std::optional<InputTensor>& tensor);

/// Scales or zeros as TMA reads them: the rows' lie side by side, if need be in a copy.
class BoxedGroups {
 public:
  /// The tensor is [batch, blocks of rows, groups], and broadcasts to these two counts.
  BoxedGroups(const InputTensor& tensor, std::int64_t rows, std::int64_t groups,
              Workspace& workspace);

  Draft copy() const;
  /// Only a build for Hopper defines this.
  ck_tile::TensorMap map(int box_rows, int box_groups) const;
  bool is_batched() const { return operand_.view.batch_stride != 0; }

 private:
  gemm::Operand operand_;
  std::int64_t batches_;
  std::optional<gemm::Repacking> copy_;
};

/// Weights for a Hopper kernel that brings a stage's in `parts` boxes. They are readable by TMA.
class BoxedWeights {
 public:
  BoxedWeights(const Quantized& weights, const ck_tile::QuantizedView& view, int parts,
               Workspace& workspace);

  Draft copies() const;
  /// Only a build for Hopper defines this.
  ck_tile::HopperWeights describe(const ck_tile::GemmSpec& spec) const;

 private:
  ck_tile::QuantizedView view_;
  std::int64_t batches_;
  int parts_;
  std::optional<BoxedGroups> scales_;
  std::optional<BoxedGroups> zeros_;
};

/// For a swapped Hopper tile of this C. Only a build for Hopper defines this.
ck_tile::TensorMap transposed_output_map(const ck_tile::OutputView& c, DataType type);

}  // namespace ck::quant
