// GEMMs whose weights are dequantized in registers.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "ops/built.hpp"
#include "ops/gemm/compiled.hpp"
#include "ops/gemm/fusion.hpp"
#include "ops/gemm/hopper_args.hpp"
#include "ops/gemm/schedule.hpp"
#include "ops/quant/product.hpp"
#include "ops/quant/quantized.hpp"
#include "ops/quant/shapes.hpp"
#include "runtime/fields.hpp"
#include "runtime/tensors.hpp"

namespace ck::quant {
namespace {

using ck_tile::CommonEpilogueArgs;
using ck_tile::Fused;
using ck_tile::GemmSpec;
using enum DataType;

UnpackWeightsProblem unpacking_of_a(const ScaledGemmProblem& p, OutputTensor transpose) {
  return {.b = transposed(p.a),
          .weights = std::move(transpose),
          .b_scale = transposed(p.a_scale),
          .block_n = p.block_m,
          .block_k = p.block_k};
}

Quantized b_of(const ScaledGemmProblem& p) {
  return Quantized::of({p.b,
                        {.lengths = {depth_of(p), columns_of(p)}},
                        p.b_format,
                        p.b_scale,
                        p.b_zero,
                        p.b_factor,
                        p.block_n,
                        p.block_k});
}

/// Shuffled scales as the matrix of [rows, blocks] that their bytes would be in order.
InputTensor as_if_in_order(const InputTensor& scale) {
  return make_packed(scale.data, scale.type, {32 * scale.lengths[0], 8 * scale.lengths[1]});
}

ck_tile::QuantizedView view_of_a(ScaledGemmProblem p) {
  const bool shuffled = is_shuffled(p.a_scale);
  if (p.a_scale && shuffled) p.a_scale = as_if_in_order(*p.a_scale);
  auto view = Quantized::of(unpacking_of_a(p, {.lengths = {depth_of(p), p.c.lengths[0]}})).view();
  view.scales.shuffled = shuffled && view.scales.data != nullptr;
  return view;
}

ck_tile::QuantizedView view_of_b(ScaledGemmProblem p) {
  const bool shuffled = is_shuffled(p.b_scale);
  if (p.b_scale && shuffled) p.b_scale = transposed(as_if_in_order(*p.b_scale));
  auto view = b_of(p).view();
  view.scales.shuffled = shuffled && view.scales.data != nullptr;
  return view;
}

/// Whether the tensor cores can take A as it is, and an epilogue its scales.
bool is_a_plain(const ScaledGemmProblem& p) {
  if (size_of(p.a.type) == 1) return false;
  return !p.a_scale || (p.a_scale->type == f32 && p.a_scale->lengths[1] == 1 &&
                        (p.block_m == 1 || p.a_scale->lengths[0] == 1));
}

/// The steps, and except in the general kernel the scales of A's rows and the bias before them.
std::optional<CommonEpilogueArgs> common_epilogue(const ScaledGemmProblem& p,
                                                  const Kernel& kernel) {
  GemmProblem fused{.c = p.c, .ds = p.ds};
  const auto add = [&](StepKind kind, const InputTensor& d) {
    fused.epilogue.push_back({kind, static_cast<int>(fused.ds.size())});
    fused.ds.push_back(d);
  };
  if (!kernel.general && p.a_scale && is_a_plain(p)) add(StepKind::multiply, *p.a_scale);
  if (!kernel.general && p.bias) add(StepKind::add, make_batch(*p.bias, 1, 0));
  fused.epilogue.insert(fused.epilogue.end(), p.epilogue.begin(), p.epilogue.end());
  if (p.gate || fused.ds.size() > ck_tile::kMaxDs || fused.epilogue.size() > ck_tile::kMaxSteps)
    return {};
  GemmSpec spec = kernel.product.gemm;
  spec.types.c = p.c.type;
  return gemm::as_common_epilogue(fused, spec);
}

/// One product, whose A is plain unless the kernel is the general one.
class MixedProduct {
 public:
  MixedProduct(const ScaledGemmProblem& p, const Kernel& kernel, const CommonEpilogueArgs& epilogue)
      : kernel_(kernel),
        epilogue_(epilogue),
        args_{.a = view_of_a(p),
              .b = view_of_b(p),
              .bias = kernel.general ? bias_view(p.bias) : ck_tile::DView{},
              .c = gemm::output_view(p.c),
              .c_type = p.c.type,
              .partition = {},
              .partial_sums = nullptr} {}

  Draft place(const ScaledGemmProblem& p, Workspace& workspace) {
    Draft draft = kernel_.general ? Draft{} : copy_operands(workspace);
    if (is_hopper(config()) && draft.refusal.empty())
      draft.then(boxed_.emplace(b_of(p), args_.b, 1, workspace).copies());
    partition(p.hints, workspace);
    return draft.then({.microseconds = microseconds()});
  }

  void record(Launches& launches) const {
    const ck_tile::TilePartition& partition = args_.partition;
    if (!is_hopper(config())) {
      launches.add(kernel_.image,
                   Fused<ck_tile::MixedGemmArgs, CommonEpilogueArgs>{args_, epilogue_},
                   blocks_for(partition.items()));
    } else if constexpr (kBuildsHopper) {
      const int size = config().cluster.size();
      launches.add(kernel_.image, hopper_problem(),
                   gemm::workers_needed(partition, resident_clusters(kernel_.image, size)), size);
    }
    if (partition.runs == 0) return;
    const ck_tile::TileShape tile = computed().config.tile;
    const Fused<ck_tile::SumPartialsArgs, CommonEpilogueArgs> summing{
        {computed_c(), partition, tile, args_.partial_sums, config().swap}, epilogue_};
    launches.add(gemm::sum_partials_kernel(f32, args_.c_type), summing,
                 gemm::summing_blocks(partition, tile, current_device().compute_units));
  }

 private:
  const ck_tile::GemmConfig& config() const { return kernel_.product.gemm.config; }
  GemmSpec computed() const { return as_computed(kernel_.product.gemm); }
  ck_tile::OutputView computed_c() const {
    const ck_tile::OutputView& c = args_.c;
    return config().swap ? ck_tile::OutputView{c.data, c.cols, c.rows, c.col_stride, c.row_stride}
                         : c;
  }

  Draft copy_operands(Workspace& workspace) {
    // The weights are copied as bytes. Preshuffled ones suit either family.
    const bool is_preshuffled = args_.b.preshuffled;
    const GemmSpec of_bytes{{i8}, {}, {}, is_preshuffled ? ck_tile::GemmConfig{} : config()};
    Product product{
        kernel_,
        {computed(), {"A", args_.a, args_.a.type}, Access::k_major},
        {of_bytes, {"B", args_.b, i8}, is_preshuffled ? Access::preshuffled : Access::k_major},
        args_.c,
        args_.b.length};
    Draft draft = product.copy_operands(workspace);
    static_cast<ck_tile::OperandView&>(args_.a) = product.a.operand().view;
    static_cast<ck_tile::OperandView&>(args_.b) = product.b.operand().view;
    return draft;
  }

  void partition(const GemmHints& hints, Workspace& workspace) {
    const ck_tile::TileShape tile = computed().config.tile;
    ck_tile::TilePartition& whole = args_.partition;
    whole = ck_tile::TilePartition::whole(tile, 1, computed_c().rows, computed_c().cols,
                                          args_.b.length);
    whole.band_rows = std::max(1, 2048 / tile.m);
    if (kernel_.general || kernel_.product.few_rows || !workspace.is_ample() ||
        workspace.is_batch_invariant())
      return;
    const int size = config().cluster.size();
    workers_ = resident_clusters(kernel_.image, size);
    if (is_hopper(config())) workers_ = std::min(workers_, current_device().compute_units / size);
    const ck_tile::TilePartition cut = gemm::cut_tiles(whole, computed(), hints, workers_);
    const std::size_t bytes = gemm::partial_sum_bytes(cut, computed());
    if (bytes > workspace.room()) return;
    whole = cut;
    args_.partial_sums = workspace.take(bytes);
  }

  double microseconds() const {
    const ck_tile::TilePartition& partition = args_.partition;
    const ck_tile::OutputView& c = args_.c;
    // Each block of few rows reads them again, but from a cache that is some eight times as fast.
    const int64_t reads = kernel_.product.few_rows ? 1 + c.cols / config().tile.n / 8 : 1;
    const double bytes =
        2.0 * static_cast<double>(c.rows * args_.b.length) * static_cast<double>(reads) +
        static_cast<double>(c.cols * (c.rows * size_of(args_.c_type) + args_.b.depth));
    if (partition.runs == 0)
      return product_microseconds(kernel_, partition.whole_tiles, args_.b.length, bytes);
    const int64_t tiles = partition.whole_tiles + partition.cut_tiles;
    const int64_t workers = partition.whole_tiles > 0 ? workers_ : partition.runs;
    const auto sums = static_cast<double>(gemm::partial_sum_bytes(partition, computed()));
    return product_microseconds(kernel_, static_cast<double>(workers),
                                args_.b.length * tiles / workers, bytes) +
           estimate_microseconds(1, sums, 0.9, kMaxBlocks, 0);
  }

  ck_tile::HopperMixedProblem hopper_problem() const {
    if constexpr (kBuildsHopper) {
      const ck_tile::HopperLayout layout(computed());
      ck_tile::HopperMixedProblem problem{};
      problem.extra = boxed_->describe(kernel_.product.gemm);
      problem.a = {problem.extra.data, problem.extra.data};
      problem.b = gemm::maps_of(args_.a, 1, args_.a.type, layout.b, false);
      problem.output = computed_c();
      problem.partition = args_.partition;
      problem.partial_sums = args_.partial_sums;
      problem.store_with_tma =
          layout.stores_transposed() && gemm::stores_in_vectors(args_.c, 1, args_.c_type);
      if (problem.store_with_tma) problem.c = transposed_output_map(args_.c, args_.c_type);
      problem.prefetch_steps = layout.stages;
      problem.common = epilogue_;
      return problem;
    }
    return {};
  }

  const Kernel& kernel_;
  CommonEpilogueArgs epilogue_;
  ck_tile::MixedGemmArgs args_;
  std::optional<BoxedWeights> boxed_;
  int workers_ = 1;
};

std::string why_unsuited(const ScaledGemmProblem& p, const Kernel& kernel) {
  const GemmSpec& spec = kernel.product.gemm;
  if (std::string why = b_of(p).why_unsuited(kernel); !why.empty()) return why;
  if (spec.types.a == f16 && !is_a_plain(p)) return "it takes one scale of f32 for a row of A";
  if (is_hopper(spec.config) && p.c.type != spec.types.c)
    return fmt::format("its C holds {}", ck::name_of(spec.types.c));
  const ck_tile::TileShape tile = spec.config.tile;
  if (kernel.product.few_rows &&
      ceil_div(p.c.lengths[0], tile.m) * ceil_div(p.c.lengths[1], tile.n) > kMaxBlocks)
    return "it takes fewer than 2^22 tiles";
  return {};
}

}  // namespace

Draft plan_mixed(ScaledGemmProblem p, const Kernel& kernel, Workspace& workspace) {
  if (std::string why = kernel.general ? "" : why_unsuited(p, kernel); !why.empty()) return {why};
  const std::optional<CommonEpilogueArgs> epilogue = common_epilogue(p, kernel);
  // A D of one row would be fused as a vector, where one of more rows may not be.
  if (!epilogue || (workspace.is_batch_invariant() && !p.ds.empty())) {
    return has_steps(p) ? plan_steps_apart(p, kernel, workspace)
                        : Draft{"its bias holds f32 or C's type"};
  }
  if (is_empty(p.c)) return {};

  Draft draft;
  if (!kernel.general && !is_a_plain(p)) {
    OutputTensor wide = take_rows(workspace, bf16, p.c.lengths[0], depth_of(p));
    const InputTensor transpose = transposed(as_input(wide));
    draft = inner_plan(unpacking_of_a(p, {wide.data, bf16, transpose.lengths, transpose.strides}),
                       workspace);
    p.a = as_input(wide);
  }
  MixedProduct product(p, kernel, *epilogue);
  draft.then(product.place(p, workspace));
  return draft.then({.record = [product](Launches& launches) { product.record(launches); }});
}

}  // namespace ck::quant
