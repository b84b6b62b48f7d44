// 2:4 sparse GEMMs.
#include <fmt/core.h>

#include <algorithm>

#include "ck_tile/ops/sparse/args.hpp"
#include "ops/quant/product.hpp"

namespace ck::quant {
namespace {

using ck_tile::SparsePositions;

const Kernel& general_kernel(DataType type) {
  static const Kernels& kernels = *[] {
    auto* made = new Kernels;
    add_sparse_kernels(*made);
    return made;
  }();
  return *std::ranges::find(kernels, type, &Kernel::type);
}

/// Puts a dense A into the workspace for a fast kernel: its values, its positions, and the first
/// row that is not 2:4 sparse.
CompressProblem compression_of(const InputTensor& a, Workspace& workspace) {
  const int64_t m = a.lengths[0];
  const int64_t k = a.lengths[1];
  // The kernel fills a row's last chunk with zeros.
  return {a, workspace.take(a.type, sparse_value_lengths(m, ck_tile::round_up(k, 16))),
          workspace.take(DataType::i32, sparse_position_lengths(m, k)),
          workspace.take(DataType::i32, {1})};
}

/// Only the device knows whether compression lost an element. If so, this computes C again.
Draft multiply_densely_if_lossy(const SparseGemmProblem& p, const OutputTensor& violation) {
  const Kernel& general = general_kernel(p.a.type);
  ck_tile::SparseGemmArgs args{
      {gemm::activations_view(p.a), {}},
      gemm::weights_view(p.b),
      gemm::output_view(p.c),
      p.c.type,
      ck_tile::TilePartition::whole(general.product.gemm.config.tile, 1, p.c.lengths[0],
                                    p.c.lengths[1], p.a.lengths[1])};
  args.only_after_violation = static_cast<const std::uint32_t*>(violation.data);
  const int blocks = std::min(args.partition.items(), 4 * current_device().compute_units);
  return {.record = one_launch(general.image, args, blocks)};
}

Draft multiply(const Product& product, const void* words, DataType c_type) {
  return {.record = [=](Launches& launches) {
    const SparsePositions positions{static_cast<const std::uint32_t*>(words),
                                    ceil_div(product.depth, SparsePositions::kDepth)};
    if (is_hopper(product.kernel.product.gemm.config)) {
      product.launch(ck_tile::HopperSparseProblem{product.hopper_problem(), positions}, launches);
      return;
    }
    ck_tile::OperandView a = product.a.operand().view;
    a.depth = product.depth;
    product.launch(
        ck_tile::SparseGemmArgs{
            {a, positions}, product.b.operand().view, product.c, c_type, product.partition()},
        launches);
  }};
}

}  // namespace

Draft plan(const SparseGemmProblem& p, const Kernel& kernel, Workspace& workspace) {
  const ck_tile::GemmSpec& spec = kernel.product.gemm;
  if (p.a.type != spec.types.a) return {fmt::format("its A holds {}", ck::name_of(spec.types.a))};
  if (is_hopper(spec.config) && p.c.type != spec.types.c)
    return {fmt::format("its C holds {}", ck::name_of(spec.types.c))};
  if (is_empty(p.c)) return {};
  std::optional<CompressProblem> compression;
  if (!p.positions && !kernel.general) compression = compression_of(p.a, workspace);
  const InputTensor values = compression ? as_input(compression->values) : p.a;
  const int64_t k = p.b.lengths[0];
  Product product{kernel,
                  {spec, {"A", gemm::activations_view(values), p.a.type}, spec.a},
                  {spec, {"B", gemm::weights_view(p.b), p.b.type}, spec.b},
                  gemm::output_view(p.c),
                  k};
  const ck_tile::OutputView& c = product.c;
  const int64_t elements = c.rows * (p.a.lengths[1] + c.cols) + c.cols * k;
  Draft draft = product.copy_operands(2 * static_cast<double>(elements), workspace);
  if (!compression || !compression->violation)
    return draft.then(multiply(product, p.positions ? p.positions->data : nullptr, p.c.type));
  return draft.then(plan(*compression, compressor(), workspace))
      .then(multiply(product, compression->positions.data, p.c.type))
      .then(multiply_densely_if_lossy(p, *compression->violation));
}

}  // namespace ck::quant
