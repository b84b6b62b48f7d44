// Attention's backward: the totals of each query, one or two passes, and what finishes their
// results.
#include <fmt/core.h>

#include <array>
#include <cstdlib>

#include "ops/attention/backward_schedule.hpp"
#include "ops/attention/hopper_args.hpp"
#include "ops/attention/plan.hpp"
#include "ops/attention/schedule.hpp"
#include "ops/attention/shapes.hpp"
#include "ops/built.hpp"
#include "ops/copies.hpp"

namespace ck::attention {
namespace {

using ck_tile::AttentionSpec;
using ck_tile::Divisor;
using ck_tile::GradientArgs;
using ck_tile::GradientPass;
using ck_tile::GradientRowsArgs;
using ck_tile::kChunkBytes;
using std::int64_t;
using Backward = AttentionBackwardProblem;
using Tensors = std::vector<InputTensor>;

bool is_made_of_vectors(const InputTensor& tensor) {
  const HeadTensor view = view_of(tensor);
  return is_aligned(view, kChunkBytes) &&
         is_made_of(view, size_of(tensor.type), static_cast<int>(tensor.lengths[3]), kChunkBytes);
}

std::string why_unsuited(const Backward& p, const Kernel& kernel) {
  const DataType type = kernel.spec.type;
  const ck_tile::AttentionConfig& config = kernel.spec.config;
  if (p.query.type != type) return fmt::format("its queries hold {}", name_of(type));
  if (kernel.is_general()) return {};
  if (kernel.spec.scoring == ck_tile::Scoring::plain && call_of(forward_of(p)).is_adjusted)
    return "it takes a positive scale, and no bias, ALiBi, soft cap or dropout";
  if (is_empty(p.query) || is_empty(p.key) || is_empty(p.value)) return "it takes no empty tensor";
  const int64_t head = p.key.lengths[3];
  const int64_t value = p.value.lengths[3];
  if ((head | value) * size_of(type) % kChunkBytes != 0)
    return "it needs head dimensions that are multiples of 16 bytes";
  if (kernel.is_for_hopper() && std::max(head, value) > config.head)
    return fmt::format("its head dimension is at most {}", config.head);
  return {};
}

/// The arguments of a kernel that visits each row of `like`.
GradientRowsArgs rows_args(const InputTensor& like, const Tensors& from, const Tensors& to) {
  GradientRowsArgs args{};
  args.heads_are_inner = std::abs(like.strides[1]) < std::abs(like.strides[2]);
  args.inner = Divisor::of(like.lengths[args.heads_are_inner ? 1 : 2]);
  args.outer = Divisor::of(like.lengths[args.heads_are_inner ? 2 : 1]);
  args.count = static_cast<int>(like.lengths[0] * like.lengths[1] * like.lengths[2]);
  args.type = like.type;
  args.is_packed = true;
  const auto add = [&](const Tensors& tensors, auto& views) {
    for (int i = 0; i < std::ssize(tensors); ++i) {
      views[i] = view_of(tensors[i]);
      args.features[i] = static_cast<int>(tensors[i].lengths[3]);
      args.is_packed = args.is_packed && is_made_of_vectors(tensors[i]);
    }
  };
  add(from, args.from);
  add(to, args.to);
  return args;
}

Draft launch_on_rows(const ck_tile::KernelImage& kernel, const GradientRowsArgs& args,
                     double bytes) {
  constexpr int kBlocksPerUnit = 32;
  const int blocks = std::min(ck_tile::ceil_div(args.count, args.kThreads / args.kRowLanes),
                              kBlocksPerUnit * current_device().compute_units);
  return {.microseconds = estimate_microseconds(1, bytes, 0.85, blocks, 1),
          .record = one_launch(kernel, args, blocks)};
}

/// Replaces the keys by a finite copy if the kernels may load some that no query sees. A score step
/// ignores the values that a bias hides, and the kernels skip the keys after a window.
Draft copy_finite_keys(Backward& p, Workspace& workspace) {
  const Sequences& s = p.sequences;
  const bool is_ragged = has_ragged_queries(s) || s.key_starts;
  const bool hides_first_keys =
      p.mask.bottom_right && p.mask.left >= 0 &&
      p.key.lengths[2] - (is_ragged ? 1 : p.query.lengths[2]) > p.mask.left;
  if (!p.bias && !hides_first_keys) return {};
  Tensors from;
  Tensors to;
  double bytes = 0;
  for (InputTensor* tensor : {&p.key, &p.value}) {
    if (tensor == &p.value && !hides_first_keys) break;
    from.push_back(*tensor);
    *tensor = to.emplace_back(as_input(workspace.take(tensor->type, tensor->lengths)));
    bytes += 2 * bytes_of(*tensor);
  }
  return launch_on_rows(backward_helpers().copy_finite_keys, rows_args(from[0], from, to), bytes);
}

/// Replaces the tensors that the kernel cannot take as they lie, such as a broadcast gradient.
Copies repack(Backward& p, const Kernel& kernel, Workspace& workspace) {
  Copies copies;
  if (kernel.is_general()) return copies;
  for (InputTensor* each : {&p.query, &p.key, &p.value, &p.dout}) {
    const auto length = [&](int dim) { return static_cast<int>(each->lengths[dim]); };
    if (!is_made_of_vectors(*each) ||
        (kernel.is_for_hopper() && !has_strides_for_tma(view_of(*each), length(1), length(0))))
      copies.read(*each, workspace.take(each->type, each->lengths));
  }
  for (OutputTensor* each : {&p.dquery, &p.dkey, &p.dvalue}) {
    if (!is_made_of_vectors(as_input(*each)))
      copies.write(*each, workspace.take(each->type, each->lengths));
  }
  return copies;
}

class BackwardPlanner {
 public:
  BackwardPlanner(const Backward& p, const Kernel& kernel, Workspace& workspace)
      : p_(p), kernel_(kernel), workspace_(workspace), call_(call_of(forward_of(p))) {
    const auto& queries = p.query.lengths;
    // Each total has a plane of its own.
    totals_ = view_of(as_input(workspace.take(
        DataType::f32, {ck_tile::kQueryTotals, queries[0], queries[1], queries[2]})));
    totals_ = {totals_.data, totals_.head_stride, totals_.token_stride, totals_.feature_stride,
               totals_.batch_stride};
    if (kernel_.is_fused()) {
      const ck_tile::AttentionConfig& config = kernel.spec.config;
      sums_.partition = tiled(call_.args.partition, call_.heads, call_.key_heads, {config.keys});
      sum_bytes_ = sizeof(float) * sums_.partition.count * config.keys * config.head;
      sums_.tiles = workspace.take(sum_bytes_);
    }
    if (kernel.is_for_hopper())
      counter_count_ = GradientRowsArgs::kTicketCounters + sums_.partition.count;
    counters_ = reinterpret_cast<int*>(workspace.take(counter_count_ * sizeof(int)));
    sums_.turns = counters_ + GradientRowsArgs::kTicketCounters;
  }

  Draft draft() {
    Draft draft = prepare().then(sink_gradient());
    if (!kernel_.is_fused()) draft.then(over_queries());
    draft.then(over_keys());
    if (kernel_.is_fused()) draft.then(store_query_sums());
    return draft.then(clear_unused({as_input(p_.dquery)}, false))
        .then(clear_unused({as_input(p_.dkey), as_input(p_.dvalue)}, true));
  }

 private:
  void set_sides(GradientRowsArgs& args, bool keys_first) const {
    args.sides[int{keys_first}] = call_.args.partition.rows;
    args.sides[int{!keys_first}] = call_.args.keys;
    args.sequences = call_.args.partition.sequences;
  }

  Draft prepare() const {
    GradientRowsArgs args = rows_args(p_.out, {p_.out, p_.dout}, {});
    args.to[0] = totals_;
    args.log_sum_exp = call_.args.log_sum_exp;
    if (p_.dlog_sum_exp) args.dlog_sum_exp = view_of(*p_.dlog_sum_exp, kAll & ~kFeatures);
    args.is_adjusted = kernel_.spec.scoring == ck_tile::Scoring::adjusted;
    args.counters = counters_;
    args.counter_count = counter_count_;
    set_sides(args, false);
    return launch_on_rows(backward_helpers().prepare, args, 2 * bytes_of(p_.out));
  }

  Draft sink_gradient() const {
    if (!p_.dsinks) return {};
    const ck_tile::SinkGradientArgs args{call_.args, totals_, view_of(as_input(*p_.dsinks), kHeads),
                                         call_.batch, 0};
    return {.microseconds = estimate_microseconds(1, 0, 1, call_.heads, 4),
            .record = [args, heads = call_.heads](Launches& launches) {
              launch_tiles(backward_helpers().sink_gradient, args, heads, launches);
            }};
  }

  Draft over_queries() const {
    AttentionSpec spec = kernel_.spec;
    spec.config = kernel_.query_config.value_or(spec.config);
    GradientArgs args{};
    args.gradients[0] = view_of(as_input(p_.dquery));
    args.column_heads = Divisor::of(1);
    return launch(kernel_.query_image, spec.config, args, {p_.query, p_.dout}, {p_.key, p_.value},
                  schedule_of(call_, spec, GradientPass::queries, 1), counters_);
  }

  Draft over_keys() {
    const PassSchedule schedule = schedule_of(
        call_, kernel_.spec, kernel_.is_fused() ? GradientPass::fused : GradientPass::keys,
        workspace_.is_ample() ? p_.splits : 1);
    const Tensors gradients{as_input(p_.dkey), as_input(p_.dvalue)};
    GradientRowsArgs summing = rows_args(p_.key, {}, gradients);
    summing.splits = static_cast<int>(schedule.partition.splits.value);
    GradientArgs args{};
    args.gradients = summing.to;
    args.column_heads = Divisor::of(call_.heads / std::max(call_.key_heads, 1));
    if (call_.heads == 0) args.column_heads.value = 0;  // `of` would make it 1.
    for (int i = 0; i < 2 && summing.splits > 1; ++i) {
      std::vector<int64_t> lengths = gradients[i].lengths;
      lengths[3] = ck_tile::round_up(lengths[3], 8);
      const OutputTensor first = make_packed<void>(nullptr, DataType::f32, lengths);
      args.split_strides[i] = summing.split_strides[i] =
          lengths[0] * first.strides[0] * sizeof(float);
      args.gradients[i] = view_of(as_input(first));
      args.gradients[i].data = workspace_.take(summing.splits * args.split_strides[i]);
      summing.from[i] = args.gradients[i];
    }
    Draft draft = launch(kernel_.image, kernel_.spec.config, args, {p_.key, p_.value},
                         {p_.query, p_.dout}, schedule, counters_ + 1);
    // The schedule has counted its time.
    if (summing.splits > 1)
      draft.then({.record = launch_on_rows(backward_helpers().sum_splits, summing, 0).record});
    return draft;
  }

  Draft launch(const ck_tile::KernelImage& image, const ck_tile::AttentionConfig& config,
               GradientArgs args, const Tensors& rows, const Tensors& columns,
               const PassSchedule& schedule, int* tickets) const {
    args.forward = call_.args;
    args.totals = totals_;
    args.partition = schedule.partition;
    for (int i = 0; i < 2; ++i) {
      args.rows[i] = view_of(rows[i]);
      args.columns[i] = view_of(columns[i]);
      args.features[i] = static_cast<int>(rows[i].lengths[3]);
    }
    const auto record = [=, sums = sums_](Launches& launches) {
      const ck_tile::RowPartition& tiles = args.partition;
      if (config.pipeline != ck_tile::AttentionPipeline::hopper) {
        launch_tiles(image, args, tiles.count, launches);
      } else if constexpr (kBuildsHopper) {
        const int64_t round = schedule.interleaved_heads * tiles.slots.value *
                              tiles.value_parts.value * tiles.splits.value;
        launches.add(image,
                     ck_tile::HopperGradientArgs{
                         {map_of(rows[0], config.rows), map_of(rows[1], config.rows)},
                         {map_of(columns[0], config.keys), map_of(columns[1], config.keys)},
                         args,
                         sums,
                         tickets,
                         static_cast<int>(ck_tile::round_up<int64_t>(tiles.count, round)),
                         Divisor::of(schedule.interleaved_heads)},
                     std::min(tiles.count, current_device().compute_units));
      }
    };
    return {.microseconds = schedule.microseconds, .record = record};
  }

  Draft store_query_sums() const {
    const ck_tile::StoreQuerySumsArgs args{call_.args, sums_, view_of(as_input(p_.dquery)), 0};
    const double bytes = 1.5 * static_cast<double>(sum_bytes_);
    return {.microseconds = estimate_microseconds(1, bytes, 0.85, sums_.partition.count, 2),
            .record = [args, image = kernel_.query_image](Launches& launches) {
              launch_tiles(image, args, args.sums.partition.count, launches);
            }};
  }

  Draft clear_unused(const Tensors& gradients, bool of_keys) const {
    InputTensor tokens = gradients[0];
    tokens.lengths[1] = 1;
    GradientRowsArgs args = rows_args(tokens, {}, gradients);
    args.heads = static_cast<int>(gradients[0].lengths[1]);
    set_sides(args, of_keys);
    if (!args.sides[0].starts && !args.sides[0].has_lengths() && !args.sides[1].starts) return {};
    return launch_on_rows(backward_helpers().clear_unused, args, 0);
  }

  const Backward& p_;
  const Kernel& kernel_;
  Workspace& workspace_;
  Call call_;
  HeadTensor totals_{};
  ck_tile::QuerySums sums_{};
  std::size_t sum_bytes_ = 0;
  int* counters_ = nullptr;
  int counter_count_ = 0;
};

}  // namespace

Draft plan(const Backward& problem, const Kernel& kernel, Workspace& workspace) {
  if (std::string why = why_unsuited(problem, kernel); !why.empty()) return {why};
  Backward p = problem;
  Draft draft = copy_finite_keys(p, workspace);
  const Copies copies = repack(p, kernel, workspace);
  return draft.then(copies.around(BackwardPlanner(p, kernel, workspace).draft(), workspace));
}

}  // namespace ck::attention
