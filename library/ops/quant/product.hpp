// What the plans of scaled GEMMs, sparse GEMMs and MoE layers share.
#pragma once

#include <cstdint>

#include "ck_tile/ops/gemm/hopper/args.hpp"
#include "ops/gemm/repack.hpp"
#include "ops/quant/plan.hpp"

namespace ck::quant {

using ck_tile::Access;
using ck_tile::ceil_div;
using std::int64_t;

/// The bytes of weights with either kind of `packed_lengths`.
ck_tile::OperandView packed_view(const InputTensor& packed, int64_t k, int64_t n,
                                 WeightFormat format);

/// Its rows are padded to whole chunks.
OutputTensor take_rows(Workspace& workspace, DataType type, int64_t rows, int64_t cols);

inline ck_tile::DView matrix_view(const InputTensor& matrix) {
  return {matrix.data, stride_of(matrix, 0), stride_of(matrix, 1), 0, matrix.type};
}
inline ck_tile::DView bias_view(const std::optional<InputTensor>& bias) {
  return bias ? matrix_view(make_batch(*bias, 1, 0)) : ck_tile::DView{};
}

/// A rough time of so many tiles of that depth, which move `bytes`.
double product_microseconds(const Kernel& kernel, double tiles, int64_t depth, double bytes);

/// One GEMM, as a kernel would run it.
struct Product {
  const Kernel& kernel;
  gemm::Readable a;
  gemm::Readable b;
  ck_tile::OutputView c;
  int64_t depth;

  /// The copies of A and B.
  Draft copy_operands(Workspace& workspace);
  /// The same, at the price of the whole product, which moves `bytes`.
  Draft copy_operands(double bytes, Workspace& workspace);

  ck_tile::TilePartition partition() const;
  ck_tile::HopperProblem hopper_problem() const;
  int clusters() const;
  void launch(const auto& args, Launches& launches) const {
    launches.add(kernel.image, args, clusters(), kernel.product.gemm.config.cluster.size());
  }
};

}  // namespace ck::quant
