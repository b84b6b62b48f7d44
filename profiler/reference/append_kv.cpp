#include <algorithm>

#include "profiler/reference/common.hpp"
#include "profiler/reference/sequences.hpp"

namespace ck::profiler {
namespace {

using std::int64_t;
using Row = std::vector<double>;

std::vector<Expected> copy_of(const Row& x, bool is_divided) {
  const double slack = is_divided ? slack_of(DataType::f32) : 0;
  std::vector<Expected> y(x.size());
  std::ranges::transform(x, y.begin(),
                         [&](double value) { return near(value, slack * std::abs(value)); });
  return y;
}

std::vector<Expected> rotate(const Row& x, const Row& cos, const Row& sin, bool interleaved) {
  const auto sum = [](double a, double b) {
    return near(a + b, slack_of(DataType::f32) * (std::abs(a) + std::abs(b)));
  };
  std::vector<Expected> y = copy_of(x, true);
  for (std::size_t pair = 0; pair < cos.size(); ++pair) {
    const std::size_t a = interleaved ? 2 * pair : pair;
    const std::size_t b = interleaved ? a + 1 : a + cos.size();
    y[a] = sum(x[a] * cos[pair], -x[b] * sin[pair]);
    y[b] = sum(x[b] * cos[pair], x[a] * sin[pair]);
  }
  return y;
}

}  // namespace

Answers answers_to(const AppendKvProblem& p) {
  const Cache cache(p.cache, p.key_cache.lengths);
  const Mirror cached_lengths(p.cached_lengths);
  const Mirror starts(p.query_starts);
  const Mirror cos(p.cos);
  const Mirror sin(p.sin);
  const int64_t last_row = p.cos ? p.cos->lengths[0] - 1 : 0;

  const auto answer = [&](const InputTensor& input, const OutputTensor& output, bool is_rotated,
                          const CacheFactors* factors) {
    const bool is_query = factors == nullptr;
    const Lengths& lengths = output.lengths;
    const Mirror tokens(input);
    std::vector<Expected> answers = is_query ? std::vector(count_of(lengths), near(0, 0))
                                             : unwritten(output.type, count_of(lengths));
    for (int64_t s = 0; s < p.cached_lengths.lengths[0]; ++s) {
      const int64_t cached = cached_lengths.integer(s);
      const int64_t first = starts.integer(s);
      const int64_t end = p.query_starts ? starts.integer(s + 1) : input.lengths[2];
      if ((cached < 0 && !is_query) || first < 0 || end > input.lengths[2]) continue;
      for (int64_t t = 0; t < end - first; ++t) {
        const Place from{p.query_starts ? 0 : s, first + t};
        const std::optional<Place> at = is_query ? from : cache.find(s, cached + t);
        const int64_t row = is_query && !p.queries_advance ? cached : cached + t;
        const bool lacks_angles = is_rotated && (cached < 0 || row > last_row);
        for (int64_t h = 0; at && h < lengths[1]; ++h) {
          Row x = lacks_angles ? Row(lengths[3], NAN) : tokens.row(from.entry, h, from.token);
          for (double& each : x) each /= is_query ? 1 : (*factors)(h);
          std::ranges::copy(
              is_rotated && !lacks_angles
                  ? rotate(x, cos.row(row, 0), sin.row(row, 0), p.interleaved)
                  : copy_of(x, is_float8(output.type)),
              answers.begin() +
                  ((at->entry * lengths[1] + h) * lengths[2] + at->token) * lengths[3]);
        }
      }
    }
    return answers;
  };

  Answers answers;
  const bool rotates = p.cos && p.cos->lengths[1] > 0;
  const CacheFactors of_keys(p.cache_scales.key_scale, p.cache_scales.device_key_scale);
  const CacheFactors of_values(p.cache_scales.value_scale, p.cache_scales.device_value_scale);
  answers["key_cache"] = answer(p.key, p.key_cache, rotates, &of_keys);
  answers["value_cache"] = answer(p.value, p.value_cache, false, &of_values);
  if (p.query && p.rotated_query)
    answers["rotated_query"] = answer(*p.query, *p.rotated_query, rotates, nullptr);
  return answers;
}

}  // namespace ck::profiler
