// An MoE layer. Its roundings are many and independent, so each value carries their variance.
#include <numbers>
#include <span>

#include "profiler/reference/weights.hpp"
#include "runtime/mixed.hpp"
#include "runtime/tensors.hpp"

namespace ck::profiler {
namespace {

using std::int64_t;

struct Noisy {
  double value = 0;
  double variance = 0;
};
using Features = std::vector<Noisy>;

double square(double x) { return x * x; }

Features rounded(Features features, DataType type) {
  const bool in_f8 = size_of(type) == 1;
  double largest = 0;
  for (const Noisy& x : features) largest = std::max(largest, std::abs(x.value));
  const double relative = rounding_of(type);
  const double underflow = in_f8 ? largest * 0x1p-18 : 0x1p-25;
  for (Noisy& x : features) x.variance += square(std::abs(x.value) * relative + underflow) / 3;
  return features;
}

/// Without its first dimension.
std::optional<InputTensor> of_expert(std::optional<InputTensor> tensor, int64_t expert) {
  if (!tensor) return tensor;
  narrow(*tensor, 0, expert, 1);
  tensor->lengths.erase(tensor->lengths.begin());
  tensor->strides.erase(tensor->strides.begin());
  return tensor;
}

/// One matrix for each expert.
class Matrices {
 public:
  /// Each tensor of `batch` has one more dimension in front, and its last two the other way round.
  /// `error` is that of a weight or a term, as a share of it.
  Matrices(const UnpackWeightsProblem& batch, const std::optional<InputTensor>& bias, double error)
      : error_(error) {
    for (int64_t expert = 0; expert < batch.b.lengths[0]; ++expert) {
      UnpackWeightsProblem one = batch;
      one.b = of_expert(batch.b, expert).value_or(InputTensor{});
      if (one.b.lengths.size() == 2) one.b = transposed(one.b);
      one.b_scale = transposed(of_expert(batch.b_scale, expert));
      one.b_zero = transposed(of_expert(batch.b_zero, expert));
      one.b_factor = of_expert(batch.b_factor, expert);
      const int64_t rows = std::ssize(rows_.emplace_back(columns_of(one)));
      const auto own = of_expert(bias, expert);
      biases_.push_back(own ? download(broadcast(*own, {rows})) : Row(rows));
    }
  }

  Features apply(int64_t expert, const Features& x, const Flushing& flushing) const {
    Features y;
    for (const Token& row : rows_[expert]) {
      Noisy sum;
      for (std::size_t k = 0; k < x.size(); ++k) {
        const double weight = row.features[k];
        sum.value += weight * x[k].value;
        sum.variance += square(weight) * (x[k].variance + square(error_ * x[k].value));
        if (flushing.loss(weight) + flushing.loss(x[k].value) > 0)
          sum.variance += square(weight * x[k].value);
      }
      y.push_back(
          {sum.value + biases_[expert][y.size()], sum.variance + square(error_ * sum.value)});
    }
    return y;
  }

 private:
  double error_;
  std::vector<std::vector<Token>> rows_;
  std::vector<Row> biases_;
};

Noisy gated(Noisy gate, Noisy up, Gate kind = Gate::silu, double limit = 0) {
  constexpr double kSteepest = 1.13;
  const auto sigmoid = [](double x) { return 1 / (1 + std::exp(-x)); };
  const double g = kind == Gate::clamped ? std::min(gate.value, limit) : gate.value;
  const double u = kind == Gate::clamped ? std::clamp(up.value, -limit, limit) + 1 : up.value;
  double activated = g * sigmoid(kind == Gate::clamped ? 1.702 * g : g);
  if (kind == Gate::gelu) activated = g * std::erfc(-g / std::numbers::sqrt2) / 2;
  if (kind == Gate::fast_gelu)
    activated =
        g * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (g + 0.044715 * g * g * g))) / 2;
  return {activated * u,
          square(kSteepest) * (gate.variance + square(0x1p-20)) * (square(u) + up.variance) +
              square(activated) * up.variance};
}

using Choice = std::vector<std::pair<int64_t, double>>;

/// `choose(token)` gives its experts and their weights, and `inner(expert, x)` the gated features.
/// Rows are rounded to `multiplied` before each GEMM.
Answers layer(const InputTensor& x_tensor, DataType multiplied, int64_t work_of_a_token,
              const auto& choose, const auto& inner, const Matrices& down) {
  constexpr double kDeviations = 5;
  const int64_t tokens = x_tensor.lengths[0];
  const int64_t hidden = x_tensor.lengths[1];
  const DataType type = x_tensor.type;
  const Row x = download(x_tensor);
  const auto quantized = [&](const Features& features) {
    return multiplied == type ? features : rounded(features, multiplied);
  };
  const Flushing flushing(multiplied);
  const Sample sample(6.0 * static_cast<double>(tokens * work_of_a_token));

  std::vector out(tokens * hidden, kAnyNumber);
  ck_tile::detail::in_parallel(tokens, tokens * work_of_a_token, [&](int64_t token) {
    if (!sample.has(token)) return;
    Features input;
    for (int64_t i = 0; i < hidden; ++i) input.push_back({x[token * hidden + i]});
    input = quantized(input);
    Features total(hidden);
    for (const auto& [expert, weight] : choose(token)) {
      const Features between = quantized(rounded(inner(expert, input, flushing), type));
      const Features y = rounded(down.apply(expert, between, flushing), type);
      for (int64_t i = 0; i < hidden; ++i) {
        total[i].value += weight * y[i].value;
        total[i].variance += square(weight) * y[i].variance;
      }
    }
    for (int64_t i = 0; i < hidden; ++i)
      out[token * hidden + i] = near(total[i].value, kDeviations * std::sqrt(total[i].variance));
  });
  return {{"out", std::move(out)}};
}

/// The experts of a token, each with its weight.
Choice route(std::span<const double> logits, const MoeProblem& p) {
  Choice chosen;
  const double top = std::ranges::max(logits);
  for (const double logit : logits) chosen.emplace_back(chosen.size(), std::exp(logit - top));
  std::ranges::stable_sort(chosen, std::greater{},
                           [&](const auto& each) { return logits[each.first]; });
  if (p.renormalize) chosen.resize(p.topk);
  double total = 0;
  for (const auto& [expert, weight] : chosen) total += weight;
  chosen.resize(p.topk);
  for (auto& [expert, weight] : chosen) weight /= total;
  return chosen;
}

}  // namespace

Answers answers_to(const MoeProblem& p) {
  const int64_t experts = p.gate.lengths[0];
  const auto matrices = [](const InputTensor& weights, std::optional<InputTensor> scale) {
    const int64_t k = weights.lengths[2];
    if (scale)
      scale = InputTensor{scale->data,
                          scale->type,
                          {scale->lengths[0], scale->lengths[1], 1},
                          {scale->strides[0], scale->strides[1], 0}};
    return Matrices(
        {.b = weights, .weights = {.lengths = {k, weights.lengths[1]}}, .b_scale = scale}, {},
        error_of_sum(k, size_of(weights.type) == 1));
  };
  const Matrices gate = matrices(p.gate, p.gate_scale);
  const Matrices up = matrices(p.up, p.up_scale);
  const Row logits = download(p.logits);
  const auto choose = [&](int64_t token) {
    return route(std::span(logits).subspan(token * experts, experts), p);
  };
  const auto inner = [&](int64_t expert, const Features& x, const Flushing& flushing) {
    Features y = gate.apply(expert, x, flushing);
    std::ranges::transform(y, up.apply(expert, x, flushing), y.begin(),
                           [](Noisy g, Noisy u) { return gated(g, u); });
    return y;
  };
  return layer(p.x, p.gate.type, p.topk * p.x.lengths[1] * p.gate.lengths[1], choose, inner,
               matrices(p.down, p.down_scale));
}

Answers answers_to(const ExpertsProblem& p) {
  const int64_t hidden = p.x.lengths[1];
  const int64_t topk = p.ids.lengths[1];
  const bool in_f8 = quantizes_tokens(p);
  const auto error = [&](int64_t k) {
    return error_of_sum(k, in_f8) + (in_f8 || p.w1.type == p.x.type ? 0 : rounding_of(p.x.type));
  };
  const Matrices w1({p.w1,
                     {.lengths = {hidden, 2 * int64_t{p.inner}}},
                     p.format,
                     p.w1_scale,
                     p.w1_zero,
                     p.w1_factor,
                     p.block_n,
                     p.block_k},
                    p.w1_bias, error(hidden));
  const Matrices w2({p.w2,
                     {.lengths = {p.inner, hidden}},
                     p.format,
                     p.w2_scale,
                     p.w2_zero,
                     p.w2_factor,
                     p.block_n,
                     p.block_k},
                    p.w2_bias, error(p.inner));
  const Row ids = download(p.ids);
  const Row high = p.ids_high ? download(*p.ids_high) : Row(ids.size());
  const Row weights = download(p.weights);
  const auto choose = [&](int64_t token) {
    Choice chosen;
    for (int64_t i = token * topk; i < (token + 1) * topk; ++i) {
      if (high[i] == 0 && ids[i] >= 0 && ids[i] < static_cast<double>(p.w1.lengths[0]))
        chosen.emplace_back(ids[i], weights[i]);
    }
    return chosen;
  };
  const auto inner = [&](int64_t expert, const Features& x, const Flushing& flushing) {
    const Features both = w1.apply(expert, x, flushing);
    Features y(p.inner);
    for (std::size_t i = 0; i < y.size(); ++i) {
      y[i] = p.interleaved ? gated(both[2 * i], both[2 * i + 1], p.gate, p.limit)
                           : gated(both[i], both[y.size() + i], p.gate, p.limit);
    }
    return y;
  };
  return layer(p.x, in_f8 ? p.w1.type : p.x.type, topk * hidden * p.inner, choose, inner, w2);
}

}  // namespace ck::profiler
