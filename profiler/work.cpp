#include "profiler/work.hpp"

#include <algorithm>

#include "ops/attention/shapes.hpp"
#include "ops/quant/shapes.hpp"
#include "profiler/lengths.hpp"
#include "profiler/reference/sequences.hpp"

namespace ck::profiler {
namespace {

using std::int64_t;

double product(auto... factors) { return (static_cast<double>(factors) * ...); }

double bytes_of(const auto& tensor) {
  return count_of<double>(tensor.lengths) * size_of(tensor.type);
}

/// The pairs of a query i and a key j with j <= i + distance.
double scores_up_to(int64_t distance, const EvenSequences& sequences) {
  const auto first_rows = [&](int64_t rows) {
    const int64_t triangle = std::clamp<int64_t>(rows, 0, sequences.keys);
    return product(triangle, triangle + 1) / 2 +
           product(std::max<int64_t>(rows - triangle, 0), sequences.keys);
  };
  return first_rows(sequences.queries + distance) - first_rows(distance);
}

/// It leaves out masked scores, and keys that no query sees.
Work attention_work(const AttentionProblem& p, int64_t features) {
  const EvenSequences even(p);
  const int64_t count = even.queries > p.sequences.min_query_length ? even.count : 0;
  const int64_t offset = p.mask.bottom_right ? even.keys - even.queries : 0;
  const int64_t nearest = p.mask.left < 0 ? -even.queries : offset - p.mask.left;
  const int64_t farthest = p.mask.right < 0 ? even.keys : offset + p.mask.right;
  const double scores = scores_up_to(farthest, even) - scores_up_to(nearest - 1, even);
  const int64_t seen = std::clamp<int64_t>(even.queries + farthest, 0, even.keys) -
                       std::clamp<int64_t>(nearest, 0, even.keys);
  const double read = product(count, p.key.lengths[1], seen, p.key.lengths[3] + p.value.lengths[3],
                              size_of(p.key.type));
  return {.flop = product(2, count, p.query.lengths[1], scores, features + p.value.lengths[3]),
          .unread_bytes = std::max(bytes_of(p.key) + bytes_of(p.value) - read, 0.0)};
}

/// Taps in the padding count too, as in CK.
Work convolution_work(const Lengths& y, const Lengths& w) {
  return {2 * count_of<double>(y) * count_of<double>(std::span(w).subspan(2))};
}

Work work_in(const auto& /*sweep*/) { return {}; }

Work work_in(const AttentionProblem& p) { return attention_work(p, p.query.lengths[3]); }
/// The five products that it needs, whatever an instance repeats.
Work work_in(const AttentionBackwardProblem& p) {
  const int64_t features = 3 * p.query.lengths[3] + p.value.lengths[3];
  return attention_work(attention::forward_of(p), features);
}
Work work_in(const SageAttentionProblem& p) {
  return attention_work(as_attention(p), attention::features_of(p));
}
Work work_in(const GemmGemmProblem& p) {
  const Lengths& a = p.a.lengths;
  return {product(2, a[0], a[1], p.b1.lengths[1], a[2] + p.b1.lengths[2])};
}
Work work_in(const AppendKvProblem& p) {
  Work work{.unwritten_bytes = std::max(bytes_of(p.key_cache) + bytes_of(p.value_cache) -
                                            bytes_of(p.key) - bytes_of(p.value),
                                        0.0)};
  if (!p.cos) return work;
  const double rows_read = product(p.key.lengths[0], p.key.lengths[2]);
  work.unread_bytes =
      2 * bytes_of(*p.cos) * std::max(1 - rows_read / product(p.cos->lengths[0]), 0.0);
  return work;
}

Work work_in(const ScaledGemmProblem& p) {
  const ScaledGemmProblem one = quant::is_batch(p) ? quant::entry_of(p, 0) : p;
  return {product(2, count_of<double>(p.c.lengths), p.gate ? 2 : 1, quant::depth_of(one))};
}
/// The zeros count too.
Work work_in(const SparseGemmProblem& p) {
  return {product(2, p.c.lengths[0], p.c.lengths[1], p.b.lengths[0])};
}
Work work_in(const MoeProblem& p) {
  return {product(2, 3, p.x.lengths[0], p.topk, p.gate.lengths[1], p.gate.lengths[2])};
}

Work work_in(const ExpertsProblem& p) {
  return {product(2, 3, p.x.lengths[0], p.ids.lengths[1], p.inner, p.x.lengths[1])};
}

Work work_in(const ConvProblem& p) { return convolution_work(p.y.lengths, p.w.lengths); }
Work work_in(const ConvBackwardDataProblem& p) {
  return convolution_work(p.dy.lengths, p.w.lengths);
}
Work work_in(const ConvBackwardWeightProblem& p) {
  return convolution_work(p.dy.lengths, p.dw.lengths);
}
Work work_in(const ContractionProblem& p) {
  return {2 * count_of<double>(p.c.lengths) * count_of<double>(ContractionLengths(p).ks)};
}

}  // namespace

EvenSequences::EvenSequences(const AttentionProblem& p)
    : count(attention::count_of(p.sequences, p.query)),
      queries(p.query.lengths[2]),
      keys(Cache::capacity(p.cache, p.key.lengths)) {
  if (p.sequences.query_starts && count > 0) queries /= count;
  if (p.sequences.key_starts && count > 0) keys /= count;
}

Work work_of(const Problem& problem) {
  return std::visit([](const auto& p) { return work_in(p); }, problem);
}

}  // namespace ck::profiler
