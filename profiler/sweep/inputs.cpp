#include "profiler/sweep/inputs.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>
#include <tuple>

#include "ck/select.hpp"
#include "ops/attention/shapes.hpp"
#include "profiler/reference/sequences.hpp"
#include "profiler/reference/windows.hpp"
#include "profiler/verify/verify.hpp"
#include "profiler/work.hpp"

namespace ck::profiler {
namespace {

class Rewriter {
 public:
  void operator()(const auto& /*problem*/) {}
  void operator()(const NormProblem& p) { make_above(p.old_variance, 0); }
  void operator()(const NormBackwardProblem& p) { make_above(p.inv_std, 0.5); }
  void operator()(const QuantizeProblem& p) { make_above(p.given_scale, 0.01); }
  void operator()(const ElementwiseProblem& p) {
    if (p.op == ElementwiseOp::sqrt) make_above(p.inputs[0], 0);
    if (p.op == ElementwiseOp::normalize) make_above(p.inputs[2], 0.5);
    // More than the square of any mean that is drawn.
    if (p.op == ElementwiseOp::normalize_by_squares) make_above(p.inputs[2], 64);
  }

  void operator()(const ConvProblem& p) {
    for (const EpilogueStep& step : p.options.epilogue) {
      if (step.kind == StepKind::divide_by_std) make_above(p.options.ds[step.d], 0);
    }
  }

  void operator()(const PoolBackwardProblem& p) {
    const Windows windows(p.window, as_input(p.dx), p.dy.lengths);
    rewrite(p.indices, [&](std::size_t position, double /*value*/) {
      const std::optional<std::size_t> place = windows.place_of(position, random_() % windows.taps);
      return place ? windows.index_of(*place, p.indices_per_image) : -1;
    });
  }

  void operator()(const CrossEntropyProblem& p) {
    draw_targets(p.targets, p.logits.lengths[p.dim]);
  }
  void operator()(const CrossEntropyBackwardProblem& p) {
    draw_targets(p.targets, p.logits.lengths[p.dim]);
    // No power then overflows.
    make_above(p.largest,
               p.logits.type == DataType::i8 || p.logits.type == DataType::i32 ? 120 : 1);
    make_above(p.log_sum, 0);
    make_above(p.count, 1);
  }

  void operator()(const ScatterAddProblem& p) {
    const std::vector<double> places = shuffled(std::max(p.x.lengths[0], p.y.lengths[0]));
    rewrite(p.indices, [&](std::size_t i, double /*value*/) {
      return p.unique_indices ? places[i] : below(p.y.lengths[0]);
    });
  }

  void operator()(const MoeSortingProblem& p) {
    rewrite(p.topk_ids, [&](std::size_t /*i*/, double /*value*/) { return below(p.experts); });
    rewrite(p.expert_mask, [&](std::size_t /*i*/, double /*value*/) { return below(2); });
    rewrite(p.local_tokens,
            [&](std::size_t /*i*/, double /*value*/) { return below(p.topk_ids.lengths[0] + 1); });
  }

  void operator()(const AttentionProblem& p) {
    const EvenSequences even(p);
    const Sequences& s = p.sequences;
    count_up(s.query_starts, 0, even.queries);
    count_up(s.query_lengths, even.queries, 0);
    count_up(s.cumulative_query_lengths, 0, even.queries);
    count_up(s.key_starts, 0, even.keys);
    count_up(s.key_lengths, even.keys, 0);
    count_up(s.cumulative_key_lengths, 0, even.keys);
    shuffle_entries(p.cache, p.key.lengths[0]);
    draw_scales(p.cache_scales);
    rewrite(p.alibi_slopes,
            [&](std::size_t /*i*/, double /*value*/) { return std::exp2(-1 - below(64) / 8); });
  }

  void operator()(const AttentionBackwardProblem& p) {
    (*this)(attention::forward_of(p));
    run_forward_pass(p);
  }

  /// Restored queries and keys have a deviation of about 1, and so do the logits.
  void operator()(const SageAttentionProblem& p) {
    const AttentionProblem shared = as_attention(p);
    (*this)(shared);
    const bool is_int4 = p.precision == SagePrecision::int4;
    const double deviation = p.query.type != DataType::i8 ? 1 : is_int4 ? 4 : 32;
    const auto around = [&](double middle) {
      return [this, middle](std::size_t /*i*/, double /*value*/) {
        return middle * (0.5 + below(1024) / 1024);
      };
    };
    rewrite(p.query_scale, around(1 / deviation));
    rewrite(p.key_scale, around(1 / deviation));
    rewrite(p.value_scale, around(1));
    if (p.query.type == DataType::i8 && !p.query_scale) {
      const auto shrink = [&](std::size_t /*i*/, double value) {
        return is_int4 ? 16 * std::round(value / 32) + ((std::lround(below(3)) - 1) & 15)
                       : std::round(value / 32);
      };
      rewrite(p.query, shrink);
      rewrite(p.key, shrink);
    }
    const attention::ScaleBlocks blocks = attention::blocks_of(p.scale_mode);
    if (blocks.query == 0) return;
    const EvenSequences even(shared);
    count_up(p.query_scale_starts, 0, ck_tile::ceil_div(even.queries, blocks.query));
    count_up(p.key_scale_starts, 0, ck_tile::ceil_div(even.keys, blocks.key));
  }

  void operator()(const AppendKvProblem& p) {
    const std::int64_t added =
        p.key.lengths[2] /
        (p.query_starts ? std::max<std::int64_t>(p.cached_lengths.lengths[0], 1) : 1);
    count_up(p.query_starts, 0, added);
    draw_scales(p.cache_scales);
    const std::int64_t spare = Cache::capacity(p.cache, p.key_cache.lengths) - added;
    rewrite(p.cached_lengths,
            [&](std::size_t /*i*/, double /*value*/) { return below(spare + 1); });
    shuffle_entries(p.cache, p.key_cache.lengths[0], false);
  }

  void operator()(const ScaledGemmProblem& p) {
    draw_weights(p.a, WeightFormat::plain, p.a_scale, {}, {}, 1);
    draw_weights(p.b, p.b_format, p.b_scale, p.b_zero, p.b_factor, 1);
  }
  void operator()(const UnpackWeightsProblem& p) {
    draw_weights(p.b, p.b_format, p.b_scale, p.b_zero, p.b_factor, 1);
  }

  void operator()(const SparseGemmProblem& p) {
    if (!p.positions) prune(p.a);
    rewrite(p.positions, [&](std::size_t /*i*/, double /*value*/) {
      constexpr std::array kAscending{0x4U, 0x8U, 0x9U, 0xcU, 0xdU, 0xeU};
      std::uint32_t word = 0;
      for (int run = 0; run < 8; ++run) word = word << 4 | kAscending.at(random_() % 6);
      return static_cast<std::int32_t>(word);
    });
  }
  void operator()(const CompressProblem& p) { prune(p.a); }

  /// Each GEMM's results have a deviation of about 1.
  void operator()(const MoeProblem& p) {
    for (const auto& [weights, scale] : {std::tie(p.gate, p.gate_scale), std::tie(p.up, p.up_scale),
                                         std::tie(p.down, p.down_scale)}) {
      const double factor = 1 / std::sqrt(static_cast<double>(weights.lengths[2] + 1));
      make_above(scale, 0.5, factor);
      if (!scale) rewrite(weights, [&](std::size_t /*i*/, double value) { return value * factor; });
    }
  }

  void operator()(const ExpertsProblem& p) {
    const std::int64_t experts = p.w1.lengths[0];
    rewrite(p.ids, [&](std::size_t i, double /*value*/) {
      return i % 16 == 5 ? below(experts + 2) - 1 : below(experts);
    });
    rewrite(p.ids_high, [&](std::size_t i, double /*value*/) { return i % 32 == 9 ? 1 : 0; });
    const auto inverse_root = [](std::int64_t k) {
      return 1 / std::sqrt(static_cast<double>(k + 1));
    };
    draw_weights(p.w1, p.format, p.w1_scale, p.w1_zero, p.w1_factor, inverse_root(p.x.lengths[1]));
    draw_weights(p.w2, p.format, p.w2_scale, p.w2_zero, p.w2_factor, inverse_root(p.inner));
  }

 private:
  /// With scales, or else as floats, they have about this deviation.
  void draw_weights(const InputTensor& weights, WeightFormat format,
                    const std::optional<InputTensor>& scale, const std::optional<InputTensor>& zero,
                    const std::optional<InputTensor>& factor, double deviation) {
    const DataType type = weight_type(weights.type, format);
    if (bits_of(type) == 4) {
      rewrite(weights, [&](std::size_t /*i*/, double /*value*/) { return below(256) - 128; });
    } else if (!scale && type != DataType::i8 && deviation != 1) {
      rewrite(weights, [&](std::size_t /*i*/, double value) { return value * deviation; });
    }
    if (type == DataType::i8 || bits_of(type) == 4) deviation /= type == DataType::i8 ? 32 : 4;
    if (scale && scale->type == DataType::e8m0) {
      rewrite(scale, [&](std::size_t /*i*/, double /*value*/) {
        return static_cast<std::int8_t>(std::lround(126 + std::log2(deviation) + below(3)));
      });
    } else {
      make_above(scale, 0.5, deviation);
    }
    if (type == DataType::i4)
      rewrite(zero, [&](std::size_t /*i*/, double /*value*/) { return below(16) - 8; });
    make_above(factor, 0.5);
  }

  static void draw_scales(const CacheScales& scales) {
    make_above(scales.device_key_scale, 0.5, 0.5);
    make_above(scales.device_value_scale, 0.5, 0.5);
  }

  void draw_targets(const Targets& targets, std::int64_t classes) {
    const auto is_ignored = [](std::size_t row) { return row % 16 == 5; };
    const std::int64_t ignored = targets.ignore_index;
    rewrite(targets.target, [&](std::size_t row, double /*value*/) {
      return is_ignored(row) ? static_cast<std::int32_t>(ignored) : below(classes);
    });
    rewrite(targets.target_high, [&](std::size_t row, double /*value*/) {
      return is_ignored(row) ? static_cast<std::int32_t>(ignored >> 32) : 0;
    });
  }

  /// Zeroes at least two of each run of four.
  void prune(const InputTensor& matrix) {
    std::array<bool, 4> is_kept{};
    rewrite(matrix, [&](std::size_t i, double value) {
      const std::size_t place = i % matrix.lengths[1] % 4;
      if (place == 0) {
        is_kept = {};
        for (int kept = 0; kept < 2; ++kept) is_kept.at(random_() % 4) = true;
      }
      return is_kept.at(place) ? value : std::copysign(0.0, value);
    });
  }

  std::vector<double> shuffled(std::int64_t count) {
    std::vector<double> numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0);
    std::ranges::shuffle(numbers, random_);
    return numbers;
  }

  /// They are distinct while they last. The rest repeat, or else are out of range.
  void shuffle_entries(const CacheMap& map, std::int64_t entries, bool may_repeat = true) {
    const auto& table = map.page_table ? map.page_table : map.cache_batches;
    if (!table) return;
    const std::vector<double> order = shuffled(std::max<std::int64_t>(entries, 1));
    rewrite(table, [&](std::size_t i, double /*value*/) {
      return i < order.size() || may_repeat ? order[i % order.size()] : -1;
    });
  }

  static void count_up(const std::optional<InputTensor>& tensor, std::int64_t first,
                       std::int64_t step) {
    rewrite(tensor, [&](std::int64_t i, double /*value*/) {
      return static_cast<double>(std::min<std::int64_t>(first + i * step, INT32_MAX));
    });
  }

  double below(std::int64_t limit) {
    return static_cast<double>(random_() % std::max<std::int64_t>(limit, 1));
  }

  static void rewrite(const std::optional<InputTensor>& tensor, auto function) {
    if (!tensor) return;
    std::vector<double> values = download(*tensor);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = function(i, values[i]);
    upload(values, *tensor);
  }

  static void make_above(const std::optional<InputTensor>& tensor, double least,
                         double factor = 1) {
    rewrite(tensor,
            [&](std::size_t /*i*/, double value) { return (least + std::abs(value)) * factor; });
  }

  std::minstd_rand random_;
};

}  // namespace

void run_forward_pass(const AttentionBackwardProblem& problem) {
  ck::run(attention::forward_of(problem));
}

void make_inputs_plausible(const Problem& problem) { std::visit(Rewriter{}, problem); }

}  // namespace ck::profiler
