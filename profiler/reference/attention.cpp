// FMHA, SageAttention, and two GEMMs in a row.
#include "ops/attention/shapes.hpp"
#include "profiler/reference/attention_scores.hpp"

namespace ck::profiler {
namespace {

using std::abs;
using std::int64_t;
using std::size_t;
using Tokens = std::vector<Token>;

/// The relative error of rounding to e4m3.
constexpr double kF8Rounding = 0x1p-4;
/// With what Hopper's kernel may lose in the exponent of a sum in i8.
constexpr double kWeightRounding = kF8Rounding + 0x1p-8;
/// Where e4m3 underflows, as a share of the largest number.
constexpr double kF8Underflow = 0x1p-18;

/// The keys and values that a sequence has in one head.
struct Head {
  Tokens keys;
  std::vector<Row> values;
  /// An absolute error, which any value may have.
  double value_error = 0;
};

/// What a kernel loses beside the errors of its sums.
struct Arithmetic {
  /// Of a weight times a value.
  double rounding;
  /// A weight's absolute error, if the largest is 1.
  double underflow;
  bool scores_in_f8 = false;
  /// Their sum is then taken after they are rounded.
  bool weights_in_f8 = false;
};

void add_losses(Tokens& tokens, const Flushing& flushing) {
  for (Token& token : tokens) token.loss = loss_in(token.features, flushing);
}

void add_losses(Head& head, const Flushing& flushing) {
  add_losses(head.keys, flushing);
  for (const Row& value : head.values)
    head.value_error = std::max(head.value_error, loss_in(value, flushing));
}

/// FMHA's inputs, which mean what they hold but for the scales of a cache.
struct PlainInputs {
  Flushing flushing;
  Arithmetic arithmetic;
  CacheFactors key_factors;
  CacheFactors value_factors;

  /// In f16 the probabilities are multiplied by 2^14. Over a cache in f8 they may be in f16 too.
  PlainInputs(DataType type, DataType cache, const CacheScales& scales)
      : flushing(type),
        arithmetic{type == DataType::f16   ? 0x1p-11
                   : type == DataType::f32 ? 0x1p-21
                                           : 0x1p-8,
                   type == DataType::f16 || cache != type
                       ? std::max(0x1p-25, Flushing(DataType::f16).limit()) * 0x1p-14
                       : kSmallestF32},
        key_factors(scales.key_scale, scales.device_key_scale),
        value_factors(scales.value_scale, scales.device_value_scale) {}
  void adjust(Tokens& queries, const Sequence& /*sequence*/, int64_t /*head*/) const {
    add_losses(queries, flushing);
  }
  void adjust(Head& head, const Sequence& /*sequence*/, int64_t key_head) const {
    add_losses(head, flushing);
    for (Token& key : head.keys) {
      for (double& x : key.features) x *= key_factors(key_head);
    }
    for (Row& value : head.values) {
      for (double& x : value) x *= value_factors(key_head);
    }
  }
};

/// Inputs that SageAttention's caller has quantised.
class QuantizedInputs {
 public:
  Arithmetic arithmetic;

  explicit QuantizedInputs(const SageAttentionProblem& p)
      : arithmetic{kWeightRounding, kF8Underflow, p.precision == SagePrecision::f8, true},
        p_(p),
        query_(p.query_scale, p.query_scale_starts, attention::blocks_of(p.scale_mode).query),
        key_(p.key_scale, p.key_scale_starts, attention::blocks_of(p.scale_mode).key),
        value_scale_(p.value_scale) {}

  void adjust(Tokens& queries, const Sequence& sequence, int64_t head) const {
    restore(queries, query_, sequence.number, head);
  }
  void adjust(Head& head, const Sequence& sequence, int64_t key_head) const {
    restore(head.keys, key_, sequence.number, key_head);
    for (int64_t c = 0; p_.value_scale && c < p_.value.lengths[3]; ++c) {
      const double scale = value_scale_(sequence.number, key_head, c);
      for (Row& value : head.values) value[c] *= scale;
    }
  }

 private:
  struct Scales {
    Scales(const std::optional<InputTensor>& scales, const std::optional<InputTensor>& starts,
           int block)
        : scales(scales), starts(starts), blocks(scales ? scales->lengths[2] : 0), block(block) {}

    double operator()(int64_t sequence, int64_t head, int64_t token) const {
      if (blocks == 0) return 1;
      if (block == 0) return scales(0);
      const int64_t index = starts.integer(sequence) + token / block;
      return starts.integer(sequence) < 0 || index >= blocks ? NAN : scales(sequence, head, index);
    }

    Mirror scales;
    Mirror starts;
    int64_t blocks;
    int block;
  };

  void restore(Tokens& tokens, const Scales& scales, int64_t sequence, int64_t head) const {
    for (int64_t t = 0; t < std::ssize(tokens); ++t) {
      const double scale = scales(sequence, head, t);
      Row real;
      for (const double stored : tokens[t].features) {
        if (p_.precision == SagePrecision::int4) {
          const auto byte = static_cast<int>(stored);
          real.insert(real.end(), {scale * (byte >> 4), scale * (((byte & 15) ^ 8) - 8)});
        } else {
          real.push_back(scale * stored);
        }
      }
      tokens[t] = {std::move(real)};
    }
  }

  const SageAttentionProblem& p_;
  Scales query_;
  Scales key_;
  Mirror value_scale_;
};

/// Inputs that SageAttention quantises itself. They stay exact here, and are given the errors.
struct QuantizableInputs {
  SagePrecision precision;
  /// Without a workspace they are multiplied as they are.
  Flushing flushing;
  /// Weights and values are rounded independently.
  Arithmetic arithmetic{std::hypot(kWeightRounding, kF8Rounding), kF8Underflow,
                        precision == SagePrecision::f8, true};

  void adjust(Tokens& queries, const Sequence& /*sequence*/, int64_t /*head*/) const {
    add_errors(queries, attention::blocks_of(SageScaleMode::per_thread).query);
    add_losses(queries, flushing);
  }

  void adjust(Head& head, const Sequence& sequence, int64_t /*key_head*/) const {
    std::vector<int64_t> seen;
    for (int64_t j = 0; j < std::ssize(head.keys); ++j) {
      if (sequence.shows(j, 0, sequence.queries - 1)) seen.push_back(j);
    }
    // The softmax does not see a vector that is taken from every key.
    for (size_t c = 0; !seen.empty() && c < head.keys[0].features.size(); ++c) {
      const double centre = centre_of(head.keys, seen, c);
      for (const int64_t j : seen) head.keys[j].features[c] -= centre;
    }
    for (Token& key : head.keys) key = {std::move(key.features)};
    add_errors(head.keys, attention::blocks_of(SageScaleMode::per_thread).key);
    for (const Row& value : head.values)
      head.value_error = std::max(head.value_error, kF8Underflow * largest_of(value));
    add_losses(head, flushing);
  }

  /// The median of the means of every fifth key, or the mean of fewer than five. Of 4096 or more
  /// keys it takes a sample.
  static double centre_of(const Tokens& keys, const std::vector<int64_t>& seen, size_t feature) {
    Row means(seen.size() < 5 ? 1 : 5);
    Row counts(means.size());
    const size_t sampling = seen.size() / 2048 | 1;
    for (const int64_t j : seen) {
      if (j % sampling != 0) continue;
      const double x = keys[j].features[feature];
      means[j / sampling % means.size()] += std::isfinite(x) ? x : 0;
      ++counts[j / sampling % means.size()];
    }
    std::ranges::transform(means, counts, means.begin(), std::divides{});
    std::ranges::sort(means);
    return means[means.size() / 2];
  }

  static double largest_of(const Row& row) {
    double largest = 0;
    for (const double x : row) largest = std::max(largest, abs(x));
    return largest;
  }

  void add_errors(Tokens& tokens, size_t block) const {
    Row largest(ck_tile::ceil_div(tokens.size(), block));
    for (size_t t = 0; t < tokens.size(); ++t)
      largest[t / block] = std::max(largest[t / block], largest_of(tokens[t].features));
    for (size_t t = 0; t < tokens.size(); ++t) {
      const double half_step = largest[t / block] / (precision == SagePrecision::int4 ? 14 : 254);
      for (const double x : tokens[t].features) {
        tokens[t].errors.push_back(precision == SagePrecision::f8
                                       ? kF8Rounding * abs(x) + kF8Underflow * largest[t / block]
                                       : half_step);
      }
    }
  }
};

class Attention {
 public:
  /// `features` is the count in a query, whose elements may hold two.
  Attention(const AttentionProblem& p, int64_t features) : p_(p), scores_(p, features) {}

  Answers answer(const auto& inputs) {
    std::vector<Sequence> sequences = sequences_of(p_);
    if (descends(p_.sequences.query_starts)) {
      sequences.clear();
      std::ranges::fill(out_, near(NAN, 0));
      std::ranges::fill(log_sum_exp_, near(NAN, 0));
      std::ranges::fill(random_, kAnything);
    }
    const int64_t key_heads = p_.key.lengths[1];
    double products = 0;
    for (const Sequence& sequence : sequences)
      products += static_cast<double>(sequence.queries * std::ssize(sequence.keys));
    products *= static_cast<double>(heads_ * (p_.query.lengths[3] + columns_));
    const Sample sample(products);

    for_each_slice(std::ssize(sequences) * key_heads, products,
                   [&](int64_t task, int64_t slice, int64_t slices) {
                     answer_head(inputs, sequences[task / key_heads], task % key_heads, sample,
                                 slice, slices);
                   });
    Answers answers;
    answers["out"] = std::move(out_);
    answers["log_sum_exp"] = std::move(log_sum_exp_);
    answers["random"] = std::move(random_);
    return answers;
  }

 private:
  struct Query : AttentionScores::Query {
    /// Among all the rows of the outputs.
    int64_t row;
  };

  void answer_head(const auto& inputs, const Sequence& sequence, int64_t key_head,
                   const Sample& sample, int64_t slice, int64_t slices) {
    Head head;
    for (int64_t j = 0; j < std::ssize(sequence.keys); ++j) {
      const std::optional<Place> at =
          sequence.shows(j, 0, sequence.queries - 1) ? sequence.keys[j] : std::nullopt;
      head.keys.push_back({at ? key_.row(at->entry, key_head, at->token) : Row(p_.key.lengths[3])});
      head.values.push_back(at ? value_.row(at->entry, key_head, at->token) : Row(columns_));
    }
    inputs.adjust(head, sequence, key_head);

    const auto [entry, first] = sequence.first_query;
    const int64_t group = heads_ / p_.key.lengths[1];
    const bool may_fail = sequence.is_broken || std::ranges::count(sequence.lost, true) > 0;
    const Expected unsampled = may_fail ? kAnything : kAnyNumber;
    int64_t turn = 0;
    for (int64_t h = key_head * group; h < (key_head + 1) * group; ++h) {
      Tokens queries;
      for (int64_t i = 0; i < sequence.queries; ++i)
        queries.push_back({query_.row(entry, h, first + i)});
      inputs.adjust(queries, sequence, h);
      for (int64_t i = 0; i < sequence.queries; ++i) {
        const Query query{{sequence, h, i}, (entry * heads_ + h) * p_.query.lengths[2] + first + i};
        if (sample.has(query.row)) {
          if (turn++ % slices == slice) answer_row(query, queries[i], head, inputs.arithmetic);
        } else if (slice == 0) {
          std::fill_n(out_.begin() + query.row * columns_, columns_, unsampled);
          std::fill_n(random_.begin() + query.row * random_keys_, random_keys_, kAnything);
          log_sum_exp_[query.row] = unsampled;
        }
      }
    }
  }

  void answer_row(const Query& query, const Token& token, const Head& head,
                  const Arithmetic& arithmetic) {
    const int64_t keys = std::ssize(head.keys);
    const auto bytes =
        scores_.random_bytes(query, std::max(p_.dropout > 0 ? keys : 0, random_keys_));
    for (int64_t j = 0; j < random_keys_; ++j)
      random_[query.row * random_keys_ + j] = near(static_cast<std::int8_t>(bytes[j]), 0);

    const std::vector<Expected> logits =
        scores_.logits_of(query, token, head.keys, arithmetic.scores_in_f8);
    const double sink = scores_.sink(query.head);
    double largest = sink;
    for (const Expected& logit : logits) largest = std::max(largest, logit.value);
    const double sum_error = error_of_sum(keys, arithmetic.weights_in_f8);
    WeightedSum sum(columns_);
    const Expected sunk = AttentionScores::weight_of_sink(sink, largest);
    double total = query.sequence.is_broken ? NAN : sunk.value;
    double total_error = sunk.tolerance;
    // Roundings of one sign cancel in the quotient, so only their spread counts.
    double rounding_squares = 0;
    for (int64_t j = 0; j < keys; ++j) {
      if (logits[j].value == -HUGE_VAL) continue;
      const double weight = std::exp(logits[j].value - largest);
      const double error =
          weight * (logits[j].tolerance + slack_ * (abs(logits[j].value) + abs(largest)));
      total += weight;
      total_error += error + weight * slack_of(DataType::f32, keys);
      const double rounding =
          std::min(std::max(arithmetic.rounding * weight, arithmetic.underflow), weight);
      if (arithmetic.weights_in_f8) {
        const double lost = std::min(arithmetic.underflow, weight) + weight * sum_error;
        total_error += lost;
        rounding_squares += rounding * rounding;
        sum.add(head.values[j], weight, error + lost, rounding);
      } else if (p_.dropout == 0 || bytes[j] <= scores_.largest_kept()) {
        sum.add(head.values[j], weight, std::hypot(error, rounding) + weight * sum_error);
      }
    }

    total_error += kSpread * std::sqrt(rounding_squares);
    const double drift = total == 0 ? 0 : total_error / total;
    const double gain = scores_.gain();
    const double factor = total == 0 ? 0 : gain / total;
    for (int64_t c = 0; c < columns_; ++c) {
      const auto [value, error] = sum[c];
      out_[query.row * columns_ + c] =
          near(value * factor, (error + abs(value) * drift) * factor + head.value_error * gain);
    }
    const double log_sum_exp = largest + std::log(total);
    log_sum_exp_[query.row] = near(log_sum_exp, drift + slack_ * abs(log_sum_exp));
  }

  const AttentionProblem& p_;
  AttentionScores scores_;
  double slack_ = slack_of(DataType::f32);
  int64_t heads_ = p_.query.lengths[1];
  int64_t rows_ = p_.query.lengths[0] * heads_ * p_.query.lengths[2];
  int64_t columns_ = p_.value.lengths[3];
  int64_t random_keys_ = p_.random ? p_.random->lengths[3] : 0;
  Mirror query_{p_.query};
  Mirror key_{p_.key};
  Mirror value_{p_.value};
  std::vector<Expected> out_ = unwritten(p_.out.type, rows_* columns_);
  std::vector<Expected> log_sum_exp_ = unwritten(DataType::f32, rows_);
  std::vector<Expected> random_ = unwritten(DataType::i8, rows_* random_keys_);
};

}  // namespace

Answers answers_to(const AttentionProblem& p) {
  return Attention(p, p.query.lengths[3])
      .answer(PlainInputs(p.query.type, p.key.type, p.cache_scales));
}

Answers answers_to(const SageAttentionProblem& p) {
  const AttentionProblem shared = as_attention(p);
  if (p.precision == SagePrecision::unquantized) return answers_to(shared);
  Attention attention(shared, attention::features_of(p));
  return size_of(p.query.type) == 1
             ? attention.answer(QuantizedInputs(p))
             : attention.answer(QuantizableInputs{p.precision, Flushing(p.query.type)});
}

Answers answers_to(const GemmGemmProblem& p) {
  const int64_t m = p.a.lengths[1];
  const int64_t n = p.b1.lengths[1];
  const int64_t columns = p.b1.lengths[2];
  const int64_t rows = p.a.lengths[0] * m;
  const double products =
      static_cast<double>(rows) * static_cast<double>(n * (p.a.lengths[2] + columns));
  const Sample sample(products);
  const Mirror a(p.a);
  const Mirror b0(p.b0);
  const Mirror b1(p.b1);
  const Mirror d0(p.d0);
  const Mirror d1(p.d1);
  const double slack = slack_of(DataType::f32);
  const Flushing flushing(DataType::f16);
  const auto weight_of = [&](double x) {
    using ck_tile::type_convert;
    return type_convert<double>(type_convert<ck_tile::half_t>(p.relu ? std::max(x, 0.0) : x));
  };

  Answers answers;
  std::vector<Expected>& out = answers["out"];
  out.resize(rows * columns, kAnyNumber);
  for_each_slice(p.a.lengths[0], products, [&](int64_t batch, int64_t slice, int64_t slices) {
    Head head;
    Row value_losses;
    for (int64_t j = 0; j < n; ++j) {
      head.keys.push_back({b0.row(batch, j)});
      head.values.push_back(b1.row(batch, j));
      value_losses.push_back(loss_in(head.values.back(), flushing));
    }
    add_losses(head.keys, flushing);
    for (int64_t i = m * slice / slices; i < m * (slice + 1) / slices; ++i) {
      if (!sample.has(batch * m + i)) continue;
      Token query{a.row(batch, i)};
      query.loss = loss_in(query.features, flushing);
      WeightedSum sum(columns);
      double flushed = 0;
      for (int64_t j = 0; j < n; ++j) {
        const Expected product = product_of(query, head.keys[j], false);
        const double first = product.value + d0(batch, i, j);
        const double error = product.tolerance + slack * abs(first);
        const double weight = weight_of(first);
        sum.add(head.values[j], weight,
                weight_of(first + error) - weight_of(first - error) +
                    abs(weight) * error_of_sum(n, false),
                flushing.loss(weight));
        flushed += abs(weight) * value_losses[j];
      }
      for (int64_t c = 0; c < columns; ++c) {
        const double value = sum[c].value + d1(batch, i, c);
        out[(batch * m + i) * columns + c] =
            near(value, sum[c].tolerance + flushed + slack * abs(value));
      }
    }
  });
  return answers;
}

}  // namespace ck::profiler
