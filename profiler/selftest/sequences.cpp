#include "profiler/selftest/sequences.hpp"

#include <algorithm>
#include <cmath>

#include "ops/attention/shapes.hpp"
#include "profiler/reference/sequences.hpp"

namespace ck::selftest {
namespace {

using profiler::Place;
using profiler::Sequence;
using std::int64_t;
using Values = std::vector<double>;

/// Poisons a tensor of [batch, heads, tokens] or [batch, heads, tokens, columns], but for what is
/// kept.
class Poisoner {
 public:
  explicit Poisoner(const std::optional<InputTensor>& tensor) : tensor_(tensor) {
    if (tensor) std::ranges::copy(tensor->lengths, lengths_.begin());
    kept_.resize(lengths_[0] * lengths_[2]);
  }

  void keep(Place place, int64_t columns = INT64_MAX) {
    int64_t& kept = kept_.at(place.entry % lengths_[0] * lengths_[2] + place.token % lengths_[2]);
    kept = std::max(kept, columns);
  }

  void poison() const {
    if (!tensor_ || std::ranges::all_of(kept_, [&](int64_t kept) { return kept >= lengths_[3]; }))
      return;
    Values values = profiler::download(*tensor_);
    for (int64_t row = 0; row < lengths_[0] * lengths_[1] * lengths_[2]; ++row) {
      const int64_t kept =
          kept_[row / (lengths_[1] * lengths_[2]) * lengths_[2] + row % lengths_[2]];
      for (int64_t c = kept; c < lengths_[3]; ++c)
        values[row * lengths_[3] + c] = tensor_->type == DataType::i8 ? -128 : std::nan("");
    }
    profiler::upload(values, *tensor_);
  }

 private:
  std::optional<InputTensor> tensor_;
  std::array<int64_t, 4> lengths_{1, 1, 1, 1};
  /// The columns of each place.
  std::vector<int64_t> kept_;
};

/// Whether any query of the sequence sees the key, in any head.
bool is_seen(const AttentionProblem& p, const profiler::Mirror& bias, const Sequence& sequence,
             int64_t key) {
  if (!p.bias || (key >= p.bias->lengths[3] && p.bias->lengths[3] != 1))
    return sequence.shows(key, 0, sequence.queries - 1);
  const auto [entry, first] = sequence.first_query;
  for (int64_t i = 0; i < sequence.queries; ++i) {
    for (int64_t head = 0; head < p.bias->lengths[1] && sequence.shows(key, i, i); ++head) {
      if (profiler::as_bias(p.bias->type, bias(entry, head, first + i, key)) != -HUGE_VAL)
        return true;
    }
  }
  return false;
}

/// `dout` has a row for each query.
void poison_tokens(const AttentionProblem& p, const std::optional<InputTensor>& dout = {}) {
  Poisoner gradient(dout);
  Poisoner query(p.query);
  Poisoner key(p.key);
  Poisoner value(p.value);
  Poisoner bias(p.bias);
  const profiler::Mirror biases(p.bias);
  for (const Sequence& sequence : profiler::sequences_of(p)) {
    for (int64_t i = 0; i < sequence.queries; ++i) {
      const Place place{sequence.first_query.entry, sequence.first_query.token + i};
      query.keep(place);
      gradient.keep(place);
      bias.keep(place, std::ssize(sequence.keys));
    }
    for (int64_t j = 0; j < std::ssize(sequence.keys); ++j) {
      const std::optional<Place>& place = sequence.keys[j];
      if (!place || !is_seen(p, biases, sequence, j)) continue;
      key.keep(*place);
      value.keep(*place);
    }
  }
  for (const Poisoner* each : {&query, &gradient, &key, &value, &bias}) each->poison();
}

void poison_scales(const SageAttentionProblem& p) {
  const attention::ScaleBlocks blocks = attention::blocks_of(p.scale_mode);
  if (blocks.query == 0) return;
  Poisoner query(p.query_scale);
  Poisoner key(p.key_scale);
  const profiler::Mirror query_starts(p.query_scale_starts);
  const profiler::Mirror key_starts(p.key_scale_starts);
  for (const Sequence& sequence : profiler::sequences_of(profiler::as_attention(p))) {
    const int64_t s = sequence.number;
    for (int64_t i = 0; i < sequence.queries; ++i)
      query.keep({s, query_starts.integer(s) + i / blocks.query});
    for (int64_t j = 0; j < std::ssize(sequence.keys); ++j)
      key.keep({s, key_starts.integer(s) + j / blocks.key});
  }
  query.poison();
  key.poison();
}

/// Scattered ones, or whole rectangles beside others that change nothing.
void hide_keys(Values& bias, const InputTensor& tensor, std::mt19937& random) {
  const bool is_boolean = tensor.type == DataType::i8;
  const double hidden = is_boolean ? 0 : -HUGE_VAL;
  const auto pattern = random() % 4;
  const auto width = static_cast<int64_t>(64 + random() % 200);
  const auto height = static_cast<int64_t>(64 + random() % 200);
  const auto phase = static_cast<int64_t>(random() % 3);
  for (int64_t i = 0; i < std::ssize(bias); ++i) {
    const int64_t row = i / tensor.lengths[3];
    const int64_t rectangle = (i % tensor.lengths[3] / width + row / height + phase) % 3;
    if (pattern == 1 && bias[i] < 0.5) bias[i] = hidden;
    if (pattern >= 2 && rectangle != 2) bias[i] = rectangle == 0 ? hidden : (is_boolean ? 1 : 0);
  }
}

}  // namespace

void change_inputs(const SweepCase& each, const std::vector<std::string_view>& fields,
                   const std::function<void(Values&)>& change) {
  each.for_each_tensor(
      [&](std::string_view field, const OutputTensor& /*tensor*/, bool /*is_output*/) {
        if (std::ranges::count(fields, field) == 0) return;
        Values values = each.get(field);
        if (values.empty()) return;
        change(values);
        each.set(field, values);
      });
}

void make_ragged(const SweepCase& each, std::mt19937& random) {
  const auto one_in = [&](unsigned count) { return random() % count == 0; };
  const auto around = [&](double length) {
    if (one_in(10)) return one_in(4) ? -3.0 : 0.0;
    if (one_in(5)) return length + (one_in(6) ? 5 : 0);
    return std::ceil(length * std::sqrt(std::uniform_real_distribution<>()(random)));
  };
  change_inputs(each, {"query_starts", "key_starts"}, [&](Values& starts) {
    const double tokens = starts.back();
    for (double& start : starts) start = tokens - around(tokens);
    if (!one_in(3)) starts.front() = 0;
    if (!one_in(3)) starts.back() = tokens;
    std::ranges::sort(starts);
  });
  change_inputs(each, {"query_lengths", "key_lengths"}, [&](Values& lengths) {
    for (double& length : lengths) length = around(length);
  });
  change_inputs(each, {"cumulative_query_lengths", "cumulative_key_lengths"}, [&](Values& sums) {
    const double length = sums[1];
    sums[0] = one_in(2) ? 0 : 7;
    for (std::size_t s = 1; s < sums.size(); ++s) sums[s] = sums[s - 1] + around(length);
  });
  change_inputs(each, {"cached_lengths"}, [&](Values& lengths) {
    for (double& length : lengths) length = around(one_in(3) ? 2 * length + 20 : length);
  });
  change_inputs(each, {"page_table", "cache_batches"}, [&](Values& entries) {
    if (one_in(3)) entries[random() % entries.size()] = one_in(3) ? 1e6 : -1;
  });
  each.for_each_tensor([&](std::string_view field, const OutputTensor& tensor, bool /*is_output*/) {
    if (field == "bias")
      change_inputs(each, {field},
                    [&](Values& bias) { hide_keys(bias, as_input(tensor), random); });
  });
}

void scramble_indices(const SweepCase& each, std::mt19937& random) {
  constexpr std::array kOdd{-1.0, -0x1p31, 0x1p31 - 1, 1e6, 0.0, 1.0, 33.0};
  change_inputs(each,
                {"query_starts", "key_starts", "query_lengths", "key_lengths",
                 "cumulative_query_lengths", "cumulative_key_lengths", "page_table",
                 "cache_batches", "cached_lengths", "query_scale_starts", "key_scale_starts"},
                [&](Values& values) {
                  for (double& value : values)
                    value = random() % 2 == 0 ? kOdd.at(random() % kOdd.size()) : value;
                });
}

void poison_unused(const SweepCase& each) {
  if (const auto* p = std::get_if<AttentionProblem>(&each.problem)) poison_tokens(*p);
  if (const auto* p = std::get_if<AttentionBackwardProblem>(&each.problem))
    poison_tokens(attention::forward_of(*p), p->dout);
  if (const auto* p = std::get_if<SageAttentionProblem>(&each.problem)) {
    poison_tokens(profiler::as_attention(*p));
    poison_scales(*p);
  }
}

}  // namespace ck::selftest
