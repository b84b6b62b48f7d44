// What the plans of scaled GEMMs, sparse GEMMs and MoE layers share.
#pragma once

#include <cstdint>

#include "ck_tile/ops/gemm/args.hpp"
#include "gemm/repack.hpp"
#include "quant/plan.hpp"

namespace ck::quant {

using ck_tile::Access;
using ck_tile::ceil_div;
using std::int64_t;
using sweep::blocks_for;
using sweep::Kernel;
using sweep::Plan;

/// The bytes of weights with either kind of `packed_lengths`.
ck_tile::OperandView packed_view(const InputTensor& packed, int64_t k, int64_t n,
                                 WeightFormat format);

/// A rough time of so many tiles of that depth, which move `bytes`.
double product_microseconds(const Kernel& kernel, double tiles, int64_t depth, double bytes);

/// One GEMM, as a kernel would run it.
struct Product {
  const Kernel& kernel;
  gemm::Readable a;
  gemm::Readable b;
  ck_tile::OutputView c;
  int64_t depth;

  /// Completes a plan that has only its `enqueue`, and a workspace for what precedes the copies.
  /// If it would need a workspace that it lacks, it is that of the general kernel instead.
  Plan complete(Plan plan, const Problem& problem, double bytes, bool has_workspace) const;

  ck_tile::TilePartition partition() const;
  /// For a `HopperGemm`, on the placed operands.
  ck_tile::HopperArgs<1> hopper_args(const gemm::Operand& placed_a,
                                     const gemm::Operand& placed_b) const;
  void launch(const void* args, hipStream_t stream) const;
};

}  // namespace ck::quant
