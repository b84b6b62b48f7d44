// Scaled GEMMs of two 8-bit operands, and the steps that no quantised kernel has built in.
#include <fmt/core.h>

#include "ops/built.hpp"
#include "ops/quant/product.hpp"
#include "ops/quant/quantized.hpp"
#include "ops/quant/require.hpp"
#include "ops/quant/shapes.hpp"
#include "runtime/fields.hpp"
#include "runtime/tensors.hpp"

namespace ck::quant {
namespace {

using ck_tile::Divisor;
using ck_tile::ScaleView;

struct Scaling {
  explicit Scaling(const ScaledGemmProblem& p)
      : a(view_of(p.a_scale, 0, p.block_m)),
        b(view_of(p.b_scale, 1, p.block_n)),
        varies(a.block_stride != 0 || b.block_stride != 0),
        block_depth(varies ? p.block_k : kLongestRun),
        bias(bias_view(p.bias)) {}

  static ScaleView view_of(const std::optional<InputTensor>& scale, int row_dim, int block) {
    if (!scale) return {};
    return {static_cast<const float*>(scale->data), stride_of(*scale, row_dim),
            stride_of(*scale, 1 - row_dim),
            Divisor::of(scale->lengths[row_dim] > 1 ? block : kLargestSize)};
  }

  ScaleView a;
  ScaleView b;
  /// Along K.
  bool varies;
  int block_depth;
  ck_tile::DView bias;
};

std::string why_unsuited(const ScaledGemmProblem& p, const Kernel& kernel, const Scaling& scaling) {
  const ck_tile::GemmSpec& spec = kernel.product.gemm;
  const bool blocks = kernel.product.blocks;
  const ck_tile::TileShape tile = block_tile(spec.config);
  if (scaling.block_depth % tile.k != 0)
    return fmt::format("its blocks along K are multiples of {}", tile.k);
  if (!is_hopper(spec.config)) return {};

  if (p.c.type != spec.types.c) return fmt::format("its C holds {}", ck::name_of(spec.types.c));
  if (!blocks && scaling.varies) return "its scales do not vary along K";
  if (!blocks && p.a.type == DataType::i8 && p.a.lengths[1] > kLongestRun)
    return "it takes a K of up to 2^16";
  if (scaling.b.block_stride != 0 && scaling.b.row_stride != 0 && p.block_n % tile.n != 0)
    return fmt::format("scales of B that vary along K are for multiples of {} columns", tile.n);
  return {};
}

Draft plan_8_bits(const ScaledGemmProblem& p, const Kernel& kernel, Workspace& workspace) {
  const Scaling scaling(p);
  if (std::string why = why_unsuited(p, kernel, scaling); !why.empty()) return {std::move(why)};
  if (has_steps(p)) return plan_steps_apart(p, kernel, workspace);
  if (is_empty(p.c)) return {};
  const ck_tile::GemmSpec& spec = kernel.product.gemm;
  const ck_tile::OutputView c = gemm::output_view(p.c);
  const int64_t k = p.a.lengths[1];
  Product product{kernel,
                  {spec, {"A", gemm::activations_view(p.a), p.a.type}, spec.a},
                  {spec, {"B", packed_view(p.b, k, c.cols, p.b_format), p.b.type}, spec.b},
                  c,
                  k};
  const int64_t bytes = c.rows * k + c.cols * (c.rows * size_of(p.c.type) + k);
  Draft draft = product.copy_operands(static_cast<double>(bytes), workspace);
  std::optional<BoxedGroups> boxed;
  if (kernel.product.blocks && p.a_scale && k > 0) {
    const Lengths& lengths = p.a_scale->lengths;
    draft.then(
        boxed.emplace(make_batch(*p.a_scale, 1, 0), lengths[0], lengths[1], workspace).copy());
  }

  const auto multiply = [product, scaling, boxed, c_type = p.c.type](Launches& launches) {
    const ck_tile::GemmConfig& config = product.kernel.product.gemm.config;
    const Divisor block_steps = Divisor::of(scaling.block_depth / config.tile.k);
    if (!is_hopper(config)) {
      product.launch(ck_tile::ScaledGemmArgs{product.a.operand().view, product.b.operand().view,
                                             product.c, c_type, product.partition(), scaling.a,
                                             scaling.b, block_steps, scaling.bias},
                     launches);
    } else if constexpr (kBuildsHopper) {
      const bool in_loop = scaling.b.block_stride != 0;
      const ck_tile::HopperScaledProblem args{
          product.hopper_problem(),
          {boxed ? boxed->map(block_tile(config).m, 1) : ck_tile::TensorMap{}, scaling.a,
           in_loop ? scaling.b : ScaleView{}, in_loop ? ScaleView{} : scaling.b, block_steps,
           scaling.bias}};
      product.launch(args, launches);
    }
  };
  return draft.then({.record = multiply});
}

Draft plan_one(const ScaledGemmProblem& p, const Kernel& kernel, Workspace& workspace) {
  if (!kernel.general && (is_shuffled(p.a_scale) || is_shuffled(p.b_scale)))
    return plan_unshuffled(p, kernel, workspace);
  return is_mixed(p) ? plan_mixed(p, kernel, workspace) : plan_8_bits(p, kernel, workspace);
}

/// At a usual number of rows, so that all batches select the same kernel.
double invariant_microseconds(const ScaledGemmProblem& p, const Kernel& kernel) {
  constexpr int64_t kUsualRows = 128;
  const ck_tile::TileShape tile = kernel.product.gemm.config.tile;
  const int64_t columns = columns_of(p);
  const auto tiles = static_cast<double>(ceil_div(kUsualRows, tile.m) * ceil_div(columns, tile.n));
  return product_microseconds(kernel, tiles, depth_of(p),
                              static_cast<double>(columns) * static_cast<double>(depth_of(p)));
}

}  // namespace

Draft plan_steps_apart(const ScaledGemmProblem& p, const Kernel& kernel, Workspace& workspace) {
  ScaledGemmProblem product = p;
  // Sums of 8-bit products easily exceed f16, though the steps may bring them back.
  const bool may_overflow = size_of(p.a.type) == 1 && p.c.type == DataType::f16;
  product.c =
      take_rows(workspace, may_overflow ? DataType::f32 : p.c.type, p.c.lengths[0], columns_of(p));
  product.ds.clear();
  product.epilogue.clear();
  product.gate.reset();
  Draft draft = plan(product, kernel, workspace);
  if (!draft.refusal.empty() || is_empty(p.c)) return draft;
  return draft.then(inner_plan(steps_of(p, as_input(product.c)), workspace));
}

Draft plan(const ScaledGemmProblem& p, const Kernel& kernel, Workspace& workspace) {
  const DataType type = kernel.product.gemm.types.a;
  if (list_key_of(p).type != type) return {fmt::format("it multiplies {}", ck::name_of(type))};
  if (is_batch(p)) return plan_batch(p, kernel, workspace);
  Draft draft = plan_one(p, kernel, workspace);
  if (workspace.is_batch_invariant()) draft.microseconds = invariant_microseconds(p, kernel);
  return draft;
}

}  // namespace ck::quant
