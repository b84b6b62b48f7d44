#include "profiler/attention/work.hpp"

#include <algorithm>

#include "attention/shapes.hpp"
#include "profiler/reference/sequences.hpp"

namespace ck::profiler {
namespace {

using std::int64_t;

double product(auto... factors) { return (static_cast<double>(factors) * ...); }

double bytes_of(const auto& tensor) {
  const auto& lengths = tensor.lengths;
  return product(lengths[0], lengths[1], lengths[2], lengths[3], size_of(tensor.type));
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

Work work_of(const AttentionProblem& p, int64_t features) {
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

}  // namespace

EvenSequences::EvenSequences(const AttentionProblem& p)
    : count(attention::count_of(p.sequences, p.query)),
      queries(p.query.lengths[2]),
      keys(Cache::capacity(p.cache, p.key.lengths)) {
  if (p.sequences.query_starts && count > 0) queries /= count;
  if (p.sequences.key_starts && count > 0) keys /= count;
}

Work attention_work(const Problem& problem) {
  if (const auto* p = std::get_if<AttentionProblem>(&problem))
    return work_of(*p, p->query.lengths[3]);
  if (const auto* p = std::get_if<SageAttentionProblem>(&problem))
    return work_of(as_attention(*p), attention::features_of(*p));
  if (const auto* p = std::get_if<GemmGemmProblem>(&problem)) {
    const auto& a = p->a.lengths;
    return {.flop = product(2, a[0], a[1], p->b1.lengths[1], a[2] + p->b1.lengths[2])};
  }
  const auto& p = std::get<AppendKvProblem>(problem);
  const double table_bytes =
      p.cos ? product(2, p.cos->lengths[0], p.cos->lengths[1], size_of(p.cos->type)) : 0;
  const double rows_read = product(p.key.lengths[0], p.key.lengths[2]);
  return {.unread_bytes =
              p.cos ? table_bytes * std::max(1 - rows_read / product(p.cos->lengths[0]), 0.0) : 0,
          .unwritten_bytes = std::max(
              bytes_of(p.key_cache) + bytes_of(p.value_cache) - bytes_of(p.key) - bytes_of(p.value),
              0.0)};
}

}  // namespace ck::profiler
