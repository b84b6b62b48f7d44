// An MoE layer, as a series of launches whose sizes the host knows without asking the device.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "ops/built.hpp"
#include "ops/moe/hopper_args.hpp"
#include "ops/moe/layer.hpp"
#include "ops/moe/plan.hpp"
#include "ops/quant/product.hpp"
#include "runtime/tensors.hpp"

namespace ck::moe {
namespace {

using enum DataType;

/// The tensors between the steps.
struct Buffers {
  Buffers(const Experts& p, const Kernel& kernel, Workspace& workspace) {
    const ck_tile::GemmSpec& spec = kernel.product.gemm;
    const int64_t tokens = p.x.lengths[0];
    // The same for every instance, since the general one takes over misaligned runs.
    constexpr int kSmallestUnit = 16;
    constexpr int kLargestUnit = 128;
    const int64_t capacity = moe_sorting_capacity(tokens, p.topk(), p.count(), kLargestUnit);
    // Nothing reads the sorted weights, so the ids stand in for them.
    sorting = {p.ids,
               {p.ids.data, f32, p.ids.lengths, p.ids.strides},
               static_cast<int>(p.count()),
               spec.config.tile.m,
               workspace.take(i32, {capacity}),
               workspace.take(f32, {capacity}),
               workspace.take(i32, {ceil_div(capacity, kSmallestUnit)}),
               workspace.take(i32, {1})};
    inner = take_rows(workspace, p.x.type, tokens * p.topk(), p.inner());
    pairs = take_rows(workspace, p.x.type, tokens * p.topk(), p.x.lengths[1]);
    if (!is_float8(spec.types.a)) return;
    for (const InputTensor& x : {p.x, as_input(inner)}) {
      quantizing.push_back({.x = x,
                            .reduce_dims = {1},
                            .q = take_rows(workspace, spec.types.a, x.lengths[0], x.lengths[1]),
                            .scale = workspace.take(f32, {x.lengths[0], 1})});
    }
  }

  MoeSortingProblem sorting;
  /// The results of the two GEMMs.
  OutputTensor inner;
  OutputTensor pairs;
  /// Of their inputs, if they multiply in 8 bits.
  std::vector<QuantizeProblem> quantizing;
};

class Layer {
 public:
  Layer(const Experts& p, const Kernel& kernel, Workspace& workspace)
      : p_(p), kernel_(kernel), workspace_(workspace), buffers_(p, kernel, workspace) {}

  Draft draft() const {
    return inner_plan(buffers_.sorting, workspace_)
        .then(multiply(true, p_.x, buffers_.inner))
        .then(multiply(false, as_input(buffers_.inner), buffers_.pairs))
        .then(combine());
  }

 private:
  const ck_tile::GemmSpec& spec() const { return kernel_.product.gemm; }

  Draft combine() const {
    ck_tile::CombineArgs args{gemm::output_view(buffers_.pairs),
                              matrix_view(p_.weights),
                              matrix_view(p_.ids),
                              p_.ids_high ? matrix_view(*p_.ids_high) : ck_tile::DView{},
                              static_cast<int>(p_.count()),
                              gemm::output_view(p_.out),
                              static_cast<int>(p_.topk()),
                              p_.renormalize};
    args.pairs.row_stride = buffers_.pairs.strides[0];
    const int64_t runs = args.out.rows * args.pairs.row_stride / 8;
    return {.record =
                one_launch(combiner(p_.x.type), args, blocks_for(ceil_div(runs, args.kThreads)))};
  }

  Draft multiply(bool gated, InputTensor a, const OutputTensor& c) const {
    Draft draft;
    const void* a_scales = nullptr;
    if (!buffers_.quantizing.empty()) {
      const QuantizeProblem& quantizing = buffers_.quantizing.at(gated ? 0 : 1);
      draft = inner_plan(quantizing, workspace_);
      a = as_input(quantizing.q);
      a_scales = quantizing.scale.value_or(OutputTensor{}).data;
    }
    const MoeSortingProblem& sorting = buffers_.sorting;
    const Projection& first = gated ? p_.gate : p_.down;
    ck_tile::ExpertGemmArgs args{
        .gated = gated,
        .gate = p_.kind,
        .limit = static_cast<float>(p_.limit),
        .a = Quantized{make_batch(a, 1, 0), a.lengths[0], a.lengths[1]}.view(),
        .a_scales = static_cast<const float*>(a_scales),
        .weights = {first.weights(), (gated ? p_.up : p_.down).weights()},
        .c = gemm::output_view(c),
        .tile_cols = 0,
        .ids = static_cast<const int*>(sorting.token_ids.data),
        .experts = static_cast<const int*>(sorting.expert_ids.data),
        .total = static_cast<const int*>(sorting.total.data),
        .tokens = static_cast<int>(p_.x.lengths[0]),
        .topk = static_cast<int>(p_.topk())};
    args.tile_cols = static_cast<int>(ceil_div(args.c.cols, args.width(spec().config.tile.n)));
    // No unit is empty.
    const int64_t units = std::min(args.c.rows / sorting.unit_size + sorting.experts, args.c.rows);
    const int most = blocks_for(units * args.tile_cols);
    if (!is_hopper(spec().config))
      return draft.then({.record = one_launch(kernel_.image, args, most)});

    std::optional<BoxedWeights> boxed;
    if (kernel_.product.is_mixed())
      draft.then(boxed.emplace(first.matrices, args.weights[0].view, 2, workspace_).copies());
    const auto record = [&kernel = kernel_, args, boxed, most,
                         experts = sorting.experts](Launches& launches) {
      if constexpr (kBuildsHopper) {
        const ck_tile::GemmSpec& spec = kernel.product.gemm;
        const int blocks = std::min(most, resident_clusters(kernel.image, 1));
        if (boxed) {
          launches.add(kernel.image, ck_tile::HopperMixedExpertArgs{boxed->describe(spec), args},
                       blocks);
        } else {
          launches.add(kernel.image, make_hopper_args(args, spec, experts), blocks);
        }
      }
    };
    return draft.then({.record = record});
  }

  const Experts& p_;
  const Kernel& kernel_;
  Workspace& workspace_;
  Buffers buffers_;
};

bool is_in_chunks(const InputTensor& tensor) {
  const auto is_whole = [&](int64_t count) { return gemm::is_tma_stride(count, tensor.type); };
  if (tensor.lengths.size() > 3) return is_whole(stride_of(tensor, 0));
  return tensor.strides.back() == 1 && tensor.lengths.back() > 0 &&
         is_whole(tensor.lengths.back()) && is_whole(stride_of(tensor, 0)) &&
         (tensor.lengths.size() == 2 || is_whole(stride_of(tensor, 1)));
}

/// Of a kernel that is not the general one. It copies no weights.
std::string why_unsuited(const Experts& p, const Kernel& kernel) {
  const ck_tile::GemmSpec& spec = kernel.product.gemm;
  std::vector<const InputTensor*> operands;
  for (const Projection* each : {&p.gate, &p.up, &p.down}) {
    const Quantized& matrices = each->matrices;
    if (kernel.product.is_mixed()) {
      if (std::string why = matrices.why_unsuited(kernel); !why.empty()) return why;
    } else if (matrices.type() != spec.types.b) {
      return fmt::format("its weights hold {}", ck::name_of(spec.types.b));
    }
    operands.push_back(&matrices.data);
  }
  if (!is_float8(spec.types.a)) operands.push_back(&p.x);
  if (p.inner() % 8 != 0 ||
      !std::ranges::all_of(operands, [](auto* x) { return is_in_chunks(*x); }))
    return "it needs contiguous rows, whose lengths and strides are multiples of 16 bytes";
  if (kernel.product.is_mixed() && is_hopper(spec.config) &&
      p.inner() % ck_tile::kPreshuffledRows != 0)
    return "its inner length is a multiple of 16";
  const auto is_aligned = [](const InputTensor* tensor) {
    return ck_tile::is_aligned(tensor->data, ck_tile::kChunkBytes);
  };
  return std::ranges::all_of(operands, is_aligned) ? "" : kMisaligned;
}

double microseconds_of(const Experts& p, const Kernel& kernel) {
  const ck_tile::TileShape tile = kernel.product.gemm.config.tile;
  const auto pairs = static_cast<double>(p.x.lengths[0] * p.topk());
  const auto experts = static_cast<double>(std::max<int64_t>(p.count(), 1));
  const double busy = std::min(pairs, experts);
  // An expert's last unit is half empty, on average.
  const double units = std::max(busy, pairs / tile.m + busy / 2);
  const auto of_gemm = [&](int64_t cols, int64_t depth) {
    return product_microseconds(
        kernel, units * static_cast<double>(ceil_div(cols, tile.n)), depth,
        busy * static_cast<double>(cols * depth * bits_of(p.down.matrices.type())) / 8);
  };
  return of_gemm(2 * p.inner(), p.x.lengths[1]) + of_gemm(p.x.lengths[1], p.inner());
}

Experts some_tokens(Experts p, int64_t first, int64_t count) {
  for (InputTensor* tensor : {&p.x, &p.ids, &p.weights}) narrow(*tensor, 0, first, count);
  if (p.ids_high) narrow(*p.ids_high, 0, first, count);
  narrow(p.out, 0, first, count);
  return p;
}

/// As many as the workspace has room for, unless so few would waste the reading of the weights.
int64_t tokens_at_once(const Experts& p, const Kernel& kernel, const Workspace& workspace) {
  constexpr int64_t kFewest = 4096;
  const auto fits = [&](int64_t tokens) {
    Workspace trial = workspace;
    const Buffers buffers(some_tokens(p, 0, tokens), kernel, trial);
    return trial.room() > 0;
  };
  int64_t tokens = p.x.lengths[0];
  while (tokens >= 2 * kFewest && !fits(tokens)) tokens = ceil_div(tokens, 2);
  return tokens;
}

Draft plan_slices(const Experts& p, const Kernel& kernel, Workspace& workspace) {
  if (p.x.type != kernel.type)
    return {fmt::format("its x holds {}", ck::name_of(kernel.product.gemm.types.c))};
  if (is_empty(p.x)) return {};
  if (std::string why = kernel.general ? "" : why_unsuited(p, kernel); !why.empty()) return {why};

  Draft draft;
  const int64_t count = tokens_at_once(p, kernel, workspace);
  for (int64_t first = 0; first < p.x.lengths[0]; first += count) {
    const Experts slice = some_tokens(p, first, count);
    Draft layer = workspace.briefly([&] { return Layer(slice, kernel, workspace).draft(); });
    layer.microseconds += microseconds_of(slice, kernel);
    draft.then(std::move(layer));
  }
  return draft;
}

}  // namespace

Draft plan_experts(const ExpertsProblem& p, const Kernel& kernel, Workspace& workspace) {
  return plan_slices(experts_of(p), kernel, workspace);
}

Draft plan_layer(const MoeProblem& p, const Kernel& kernel, Workspace& workspace) {
  const std::vector<int64_t> pairs{is_empty(p.x) ? 0 : p.x.lengths[0], p.topk};
  const TopkProblem routing{.x = p.logits,
                            .dim = 1,
                            .values = workspace.take(f32, pairs),
                            .indices = workspace.take(i32, pairs),
                            .softmax = true};
  Draft draft = is_empty(p.x) ? Draft{} : inner_plan(routing, workspace);
  return draft.then(plan_slices(experts_of(p, routing), kernel, workspace));
}

}  // namespace ck::moe
