#include "profiler/reference/sequences.hpp"

#include <algorithm>
#include <cstring>

#include "ck_tile/core/with_type.hpp"
#include "ck_tile/host/device_memory.hpp"
#include "ops/attention/shapes.hpp"
#include "profiler/lengths.hpp"

namespace ck::profiler {
namespace {

using std::int64_t;
using Given = std::optional<InputTensor>;

void decode(DataType type, const std::byte* bytes, int64_t first, int64_t stride, int64_t count,
            double* values) {
  ck_tile::with_type(type, [&](auto element) {
    for (int64_t i = 0; i < count; ++i) {
      std::memcpy(&element, bytes + (first + i * stride) * sizeof(element), sizeof(element));
      values[i] = ck_tile::type_convert<double>(element);
    }
  });
}

struct Span {
  int64_t first;
  int64_t length;
  bool is_broken;
};

std::vector<Span> spans_of(int64_t count, int64_t tokens, const Given& starts, const Given& lengths,
                           const Given& cumulative_lengths) {
  const Mirror start(starts);
  const Mirror length(lengths);
  const Mirror sum(cumulative_lengths);
  std::vector<Span> spans;
  for (int64_t s = 0; s < count; ++s) {
    const int64_t first = std::clamp<int64_t>(start.integer(s), 0, tokens);
    const int64_t room =
        (starts ? std::clamp(start.integer(s + 1), first, tokens) : tokens) - first;
    int64_t wanted = cumulative_lengths ? sum.integer(s + 1) - sum.integer(s) : room;
    if (lengths) wanted = length.integer(s);
    const bool is_clamped =
        starts && (start.integer(s) != first || start.integer(s + 1) != first + room);
    spans.push_back(
        {first, std::clamp<int64_t>(wanted, 0, room), is_clamped || wanted < 0 || wanted > room});
  }
  return spans;
}

}  // namespace

Mirror::Mirror(const Given& tensor) {
  if (!tensor) return;
  row_length_ = tensor->lengths.back();
  row_stride_ = tensor->strides.back();
  if (std::ranges::count(tensor->lengths, 0) > 0) return;
  type_ = tensor->type;
  for (std::size_t d = 0; d < tensor->lengths.size(); ++d)
    strides_.at(d) = tensor->lengths[d] == 1 ? 0 : tensor->strides[d];
  const Reach reach(tensor->lengths, tensor->strides);
  origin_ = reach.below;
  bytes_.resize((reach.below + 1 + reach.above) * size_of(type_));
  HIP_CHECK_ERROR(hipMemcpy(bytes_.data(),
                            static_cast<const std::byte*>(tensor->data) - origin_ * size_of(type_),
                            bytes_.size(), hipMemcpyDeviceToHost));
}

double Mirror::operator()(int64_t i, int64_t j, int64_t k, int64_t l) const {
  double value = 0;
  decode(type_, bytes_.data(), offset_of(i, j, k, l), 0, 1, &value);
  return value;
}

std::vector<double> Mirror::row(int64_t i, int64_t j, int64_t k) const {
  std::vector<double> values(row_length_);
  decode(type_, bytes_.data(), offset_of(i, j, k, 0), row_stride_, row_length_, values.data());
  return values;
}

Cache::Cache(const CacheMap& map, const std::vector<int64_t>& lengths)
    : entries_(lengths[0]), entry_tokens_(lengths[2]), capacity_(capacity(map, lengths)) {
  if (map.page_table) table_.emplace(map.page_table);
  if (map.cache_batches) table_.emplace(map.cache_batches);
}

std::optional<Place> Cache::find(int64_t sequence, int64_t token) const {
  if (token >= capacity_) return {};
  const int64_t entry = table_ ? table_->integer(sequence, token / entry_tokens_) : sequence;
  if (entry < 0 || entry >= entries_) return {};
  return Place{entry, token % entry_tokens_};
}

std::vector<Sequence> sequences_of(const AttentionProblem& p) {
  const Sequences& given = p.sequences;
  const int64_t count = attention::count_of(given, p.query);
  const auto queries = spans_of(count, p.query.lengths[2], given.query_starts, given.query_lengths,
                                given.cumulative_query_lengths);
  const auto keys = spans_of(count, Cache::capacity(p.cache, p.key.lengths), given.key_starts,
                             given.key_lengths, given.cumulative_key_lengths);
  const Cache cache(p.cache, p.key.lengths);
  const bool has_lengths = given.key_lengths || given.cumulative_key_lengths;
  std::vector<Sequence> sequences;
  for (int64_t s = 0; s < count; ++s) {
    const bool is_too_long =
        given.max_query_length > 0 && queries[s].length > given.max_query_length;
    if (queries[s].length <= given.min_query_length || is_too_long) continue;
    int64_t length = keys[s].length;
    while (!has_lengths && length > 0 && cache.is_absent(s, length - 1)) --length;
    const bool lacks_bias = p.bias && p.bias->lengths[3] != 1 && p.bias->lengths[3] < length;
    Sequence& sequence =
        sequences.emplace_back(Sequence{s,
                                        {given.query_starts ? 0 : s, queries[s].first},
                                        queries[s].length,
                                        p.mask,
                                        queries[s].is_broken || keys[s].is_broken || lacks_bias});
    for (int64_t j = 0; j < length; ++j) {
      const std::optional<Place> place = cache.find(given.key_starts ? 0 : s, keys[s].first + j);
      sequence.keys.push_back(place);
      sequence.lost.push_back(!place &&
                              (!cache.is_absent(s, j) || cache.share_a_page(j, length - 1)));
    }
  }
  return sequences;
}

}  // namespace ck::profiler
