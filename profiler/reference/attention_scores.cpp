#include "profiler/reference/attention_scores.hpp"

#include "profiler/reference/philox.hpp"

namespace ck::profiler {
namespace {

using std::abs;
using std::int64_t;
using std::size_t;

/// The root of the sum of the squares of what quantisation may add to each term of a product.
double quantization_error(const Token& query, const Token& key) {
  double squares = 0;
  for (size_t c = 0; c < query.errors.size(); ++c) {
    const double first = query.errors[c] * (abs(key.features[c]) + key.errors[c]);
    const double second = query.features[c] * key.errors[c];
    squares += first * first + second * second;
  }
  return std::sqrt(squares);
}

std::uint64_t number_in(const std::optional<InputTensor>& tensor, std::uint64_t if_absent) {
  const Mirror words(tensor);
  return tensor ? static_cast<std::uint32_t>(words.integer(0)) |
                      static_cast<std::uint64_t>(words.integer(1)) << 32
                : if_absent;
}

}  // namespace

bool descends(const std::optional<InputTensor>& starts) {
  const Mirror given(starts);
  for (int64_t s = 1; starts && s < starts->lengths[0]; ++s) {
    if (given.integer(s) < given.integer(s - 1)) return true;
  }
  return false;
}

AttentionScores::AttentionScores(const AttentionProblem& p, int64_t features)
    : p_(p),
      scale_(p.scale.value_or(1 / std::sqrt(std::max<int64_t>(features, 1)))),
      seed_(number_in(p.device_seed, p.seed)),
      offset_(number_in(p.device_offset, p.offset)) {}

std::vector<Expected> AttentionScores::logits_of(const Query& query, const Token& token,
                                                 const std::vector<Token>& keys, bool in_f8) const {
  const auto [left, right, bottom_right] = p_.mask;
  const auto [entry, first] = query.sequence.first_query;
  const bool is_shifted = bottom_right || (left < 0 && right < 0);
  const int64_t diagonal =
      query.position + (is_shifted ? std::ssize(keys) - query.sequence.queries : 0);
  const int64_t bias_keys = p_.bias ? p_.bias->lengths[3] : 0;
  const double slack = slack_of(DataType::f32);
  const double slope = slopes_(query.sequence.number, query.head);

  std::vector<Expected> logits(keys.size(), {-HUGE_VAL, 0});
  for (int64_t j = 0; j < std::ssize(keys); ++j) {
    if (!query.sequence.shows(j, query.position, query.position)) continue;
    const double bias =
        p_.bias && (bias_keys == 1 || j < bias_keys)
            ? as_bias(p_.bias->type, bias_(entry, query.head, first + query.position, j))
            : 0;
    if (bias == -HUGE_VAL) continue;
    if (query.sequence.lost[j]) logits[j].value = NAN;
    if (!query.sequence.keys[j]) continue;
    const Expected product = product_of(token, keys[j], in_f8);
    double logit = scale_ * product.value;
    double error = abs(scale_) * product.tolerance;
    if (!token.errors.empty()) {
      // Too large for exp to be linear, so it is judged at the far end of its spread.
      const double farthest = kSpread * abs(scale_) * quantization_error(token, keys[j]);
      error += std::expm1(std::min(farthest, 100.0)) / kSpread;
    }
    if (p_.soft_cap > 0) {
      logit = p_.soft_cap * std::tanh(logit / p_.soft_cap);
      // A GPU's tanh has 11 bits.
      error += 0x1p-11 * abs(logit) + slack * p_.soft_cap;
    }
    const double alibi = slope * static_cast<double>(abs(diagonal - j));
    logits[j] = {logit + bias - alibi, error + slack * (abs(bias) + abs(alibi))};
  }
  return logits;
}

std::vector<std::uint8_t> AttentionScores::random_bytes(const Query& query, int64_t count) const {
  const auto low = [](std::uint64_t number) { return static_cast<std::uint32_t>(number); };
  std::vector<std::uint8_t> bytes;
  for (int64_t j = 0; j < count; j += 16) {
    for (const std::uint32_t word :
         philox({low(j / 16), low(query.position),
                 low(query.sequence.number * p_.query.lengths[1] + query.head), low(offset_)},
                {low(seed_), low((seed_ ^ offset_) >> 32)})) {
      for (int shift = 0; shift < 32; shift += 8) bytes.push_back(word >> shift);
    }
  }
  return bytes;
}

}  // namespace ck::profiler
