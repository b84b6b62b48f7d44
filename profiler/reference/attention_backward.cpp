// The gradients of attention. It computes the softmax itself, and takes only `out` as it is given.
#include "ops/attention/shapes.hpp"
#include "profiler/reference/attention_scores.hpp"

namespace ck::profiler {
namespace {

using std::abs;
using std::int64_t;

/// One of the three, with zeros for the tokens that nothing sets.
class Gradient {
 public:
  explicit Gradient(const OutputTensor& tensor)
      : lengths_(tensor.lengths), values_(count_of<int64_t>(lengths_), Expected{0, 0}) {}

  std::span<Expected> row(Place place, int64_t head) {
    return std::span(values_).subspan(
        ((place.entry * lengths_[1] + head) * lengths_[2] + place.token) * lengths_[3],
        lengths_[3]);
  }
  void set(Place place, int64_t head, const WeightedSum& sum, double factor, double flushed) {
    for (std::size_t c = 0; Expected& each : row(place, head)) {
      const Expected total = sum[c++];
      each = near(total.value * factor, (total.tolerance + flushed) * abs(factor));
    }
  }
  std::vector<Expected>& values() { return values_; }

 private:
  Lengths lengths_;
  std::vector<Expected> values_;
};

class AttentionBackward {
 public:
  explicit AttentionBackward(const AttentionBackwardProblem& p) : p_(p) {}

  Answers answer() {
    if (descends(p_.sequences.query_starts) || descends(p_.sequences.key_starts)) {
      for (Gradient* each : {&dquery_, &dkey_, &dvalue_})
        std::ranges::fill(each->values(), near(NAN, 0));
      std::ranges::fill(dsinks_, near(NAN, 0));
    } else {
      answer_sequences();
    }
    return {{"dsinks", summed_dsinks()},
            {"dquery", std::move(dquery_.values())},
            {"dkey", std::move(dkey_.values())},
            {"dvalue", std::move(dvalue_.values())}};
  }

 private:
  /// A sequence's keys and values in one head, and the sums of their gradients.
  struct Head {
    std::vector<Token> keys = {};
    std::vector<Token> values = {};
    std::vector<WeightedSum> dkey;
    std::vector<WeightedSum> dvalue;
    /// What the other operands' flushed subnormals may take from each sum.
    Row flushed;
  };

  void answer_sequences() {
    AttentionProblem all = forward_;
    all.sequences.min_query_length = -1;
    const std::vector<Sequence> sequences = sequences_of(all);
    const int64_t key_heads = p_.key.lengths[1];
    double products = 0;
    for (const Sequence& sequence : sequences)
      products += static_cast<double>(sequence.queries * std::ssize(sequence.keys));
    products *= static_cast<double>(heads_ * 4 * (p_.key.lengths[3] + p_.value.lengths[3]));
    // A key's gradient needs all queries, so whole heads are sampled.
    const Sample sample(products);
    for_each_slice(std::ssize(sequences) * key_heads, products,
                   [&](int64_t task, int64_t slice, int64_t /*slices*/) {
                     const Sequence& sequence = sequences[task / key_heads];
                     if (slice > 0) return;
                     if (!sequence.is_broken && sample.has(task))
                       return answer_head(sequence, task % key_heads);
                     fill_head(sequence, task % key_heads,
                               sequence.is_broken ? near(NAN, 0) : kAnyNumber);
                   });
  }

  Expected& dsink(const Sequence& sequence, int64_t head) {
    return dsinks_[sequence.number * heads_ + head];
  }

  std::vector<Expected> summed_dsinks() const {
    std::vector<Expected> sums(heads_, Expected{0, 0});
    for (int64_t i = 0; i < std::ssize(dsinks_); ++i) {
      Expected& sum = sums[i % heads_];
      sum = {sum.value + dsinks_[i].value, sum.tolerance + dsinks_[i].tolerance};
    }
    return sums;
  }

  static Place place_of(const Sequence& sequence, int64_t query) {
    return {sequence.first_query.entry, sequence.first_query.token + query};
  }

  void fill_head(const Sequence& sequence, int64_t key_head, Expected value) {
    for (const std::optional<Place>& key : sequence.keys) {
      std::ranges::fill(dkey_.row(key.value_or(Place{}), key_head), value);
      std::ranges::fill(dvalue_.row(key.value_or(Place{}), key_head), value);
    }
    for (int64_t i = 0; i < group_ && sequence.queries > 0; ++i)
      dsink(sequence, key_head * group_ + i) = value;
    for (int64_t i = 0; i < group_ * sequence.queries; ++i)
      std::ranges::fill(dquery_.row(place_of(sequence, i / group_), key_head * group_ + i % group_),
                        value);
  }

  Token token_of(const Mirror& tensor, Place place, int64_t head) const {
    Token token{tensor.row(place.entry, head, place.token)};
    token.loss = loss_in(token.features, flushing_);
    return token;
  }

  void answer_head(const Sequence& sequence, int64_t key_head) {
    const std::size_t keys = sequence.keys.size();
    Head head{.dkey = std::vector(keys, WeightedSum(p_.key.lengths[3])),
              .dvalue = std::vector(keys, WeightedSum(p_.value.lengths[3])),
              .flushed = Row(keys)};
    for (const std::optional<Place>& key : sequence.keys) {
      head.keys.push_back(token_of(key_, key.value_or(Place{}), key_head));
      head.values.push_back(token_of(value_, key.value_or(Place{}), key_head));
    }
    for (int64_t i = 0; i < group_ * sequence.queries; ++i)
      answer_query({sequence, key_head * group_ + i % group_, i / group_}, head);
    for (std::size_t j = 0; j < keys; ++j) {
      const Place place = sequence.keys[j].value_or(Place{});
      dkey_.set(place, key_head, head.dkey[j], scores_.scale(), head.flushed[j]);
      dvalue_.set(place, key_head, head.dvalue[j], scores_.gain(), head.flushed[j]);
    }
  }

  /// With the errors that the forward pass's log-sum-exp and this pass's scores give them.
  std::vector<Expected> probabilities_of(std::vector<Expected> logits) const {
    double largest = -HUGE_VAL;
    for (const Expected& logit : logits) largest = std::max(largest, logit.value);
    double total = 0;
    double total_error = 0;
    for (Expected& each : logits) {
      if (each.value == -HUGE_VAL) {
        each = {0, 0};
        continue;
      }
      const double weight = std::exp(each.value - largest);
      each = {weight, weight * (each.tolerance + slack_ * (abs(each.value) + abs(largest)))};
      total += weight;
      total_error += each.tolerance + weight * slack_of(DataType::f32, logits.size());
    }
    for (Expected& each : logits) {
      if (total > 0)
        each = {each.value / total, (each.tolerance + each.value * total_error / total) / total};
      // The GPU's exponential gives 0 for what would be subnormal.
      each.tolerance += std::min(each.value, kSmallestF32);
    }
    return logits;
  }

  /// The error of rounding an operand of the second products.
  double rounding_of(double value, double boost) const {
    const double underflow = p_.query.type == DataType::f16
                                 ? std::max(0x1p-25, flushing_.limit()) / boost
                                 : kSmallestF32;
    return std::min(std::max(rounding_ * abs(value), underflow), abs(value));
  }

  void answer_query(const AttentionScores::Query& query, Head& head) {
    const Place place = place_of(query.sequence, query.position);
    const Token token = token_of(query_, place, query.head);
    const Token dout = token_of(dout_, place, query.head);
    const Expected delta = product_of(dout, token_of(out_, place, query.head), false);
    const double dlog_sum_exp = dlog_sum_exp_(place.entry, query.head, place.token);
    const int64_t keys = std::ssize(head.keys);
    auto logits = scores_.logits_of(query, token, head.keys, false);
    logits.push_back({scores_.sink(query.head), 0});
    const std::vector<Expected> probabilities = probabilities_of(logits);
    const auto bytes = scores_.random_bytes(query, p_.dropout > 0 ? keys : 0);
    const double sum_error = error_of_sum(std::max(keys, group_ * query.sequence.queries), false);

    const auto [sunk, sunk_error] = probabilities.back();
    Expected& dsinks = dsink(query.sequence, query.head);
    dsinks.value += sunk * (dlog_sum_exp - delta.value);
    dsinks.tolerance += sunk * delta.tolerance +
                        (sunk_error + sunk * sum_error) * (abs(dlog_sum_exp) + abs(delta.value));

    WeightedSum dquery(token.features.size());
    double flushed = 0;
    for (int64_t j = 0; j < keys; ++j) {
      if (logits[j].value == -HUGE_VAL) continue;
      const auto [weight, weight_error] = probabilities[j];
      const bool is_kept = p_.dropout == 0 || bytes[j] <= scores_.largest_kept();
      const double gain = is_kept ? scores_.gain() : 0;
      const Expected dweight = product_of(dout, head.values[j], false);
      const double excess = gain * dweight.value - delta.value + dlog_sum_exp;
      const double excess_error =
          gain * dweight.tolerance + delta.tolerance + slack_ * abs(dlog_sum_exp);
      double slope = 1;
      double slope_error = 0;
      if (p_.soft_cap > 0) {
        const double score = scores_.scale() * dot(token.features, head.keys[j].features);
        slope = 1 - std::pow(std::tanh(score / p_.soft_cap), 2);
        slope_error = 2 * logits[j].tolerance / p_.soft_cap;
      }
      const double dscore = weight * excess * slope;
      const double error = std::hypot((weight_error * abs(excess) + weight * excess_error) * slope +
                                          weight * abs(excess) * slope_error,
                                      rounding_of(dscore, 1)) +
                           abs(dscore) * sum_error;
      dquery.add(head.keys[j].features, dscore, error);
      head.dkey[j].add(token.features, dscore, error);
      if (is_kept) {
        head.dvalue[j].add(
            dout.features, weight,
            std::hypot(weight_error, rounding_of(weight, 0x1p8)) + weight * sum_error);
      }
      flushed += abs(dscore) * head.keys[j].loss;
      head.flushed[j] += abs(dscore) * token.loss + weight * dout.loss;
    }
    dquery_.set(place, query.head, dquery, scores_.scale(), flushed);
  }

  const AttentionBackwardProblem& p_;
  AttentionProblem forward_ = attention::forward_of(p_);
  AttentionScores scores_{forward_, p_.query.lengths[3]};
  Flushing flushing_{p_.query.type};
  double rounding_ = p_.query.type == DataType::f32
                         ? 0x1p-21
                         : (p_.query.type == DataType::f16 ? 0x1p-11 : 0x1p-8);
  double slack_ = slack_of(DataType::f32);
  int64_t heads_ = p_.query.lengths[1];
  int64_t group_ = heads_ / std::max<int64_t>(p_.key.lengths[1], 1);
  Mirror query_{p_.query};
  Mirror key_{p_.key};
  Mirror value_{p_.value};
  Mirror out_{p_.out};
  Mirror dout_{p_.dout};
  Mirror dlog_sum_exp_{p_.dlog_sum_exp};
  Gradient dquery_{p_.dquery};
  Gradient dkey_{p_.dkey};
  Gradient dvalue_{p_.dvalue};
  /// For each sequence and head, since threads share the heads.
  std::vector<Expected> dsinks_ =
      std::vector(attention::count_of(p_.sequences, p_.query) * heads_, Expected{0, 0});
};

}  // namespace

Answers answers_to(const AttentionBackwardProblem& p) { return AttentionBackward(p).answer(); }

}  // namespace ck::profiler
