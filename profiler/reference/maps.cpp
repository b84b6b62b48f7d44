// The operations that compute each element from a few others, and the routing of experts.
#include <algorithm>
#include <numbers>

#include "ck_tile/host/reference/reference_batched_dropout.hpp"
#include "ck_tile/host/reference/reference_batched_masking.hpp"
#include "ck_tile/host/reference/reference_batched_rotary_position_embedding.hpp"
#include "ck_tile/host/reference/reference_moe_sorting.hpp"
#include "ck_tile/host/reference/reference_reduce.hpp"
#include "profiler/reference/common.hpp"

namespace ck::profiler {
namespace {

using std::abs;
using std::size_t;

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

/// The value, and the size of the terms that it came from.
std::pair<double, double> apply(const ElementwiseProblem& p, const std::vector<Values>& inputs,
                                size_t i) {
  const auto input = [&](size_t number) {
    return number < inputs.size() ? inputs[number].mData[i] : 0;
  };
  const double a = p.alpha * input(0);
  const double b = p.beta * input(1);
  const double scaling = p.alpha == 1 && p.beta == 1 ? 0 : abs(a) + abs(b);
  const auto rounded = [](double value) { return std::pair(value, abs(value)); };
  const ck_tile::ReduceOp::Max larger;
  switch (p.op) {
    case ElementwiseOp::copy:
      return {a, scaling};
    case ElementwiseOp::abs:
      return {abs(a), scaling};
    case ElementwiseOp::square:
      return rounded(a * a);
    case ElementwiseOp::sqrt:
      return rounded(std::sqrt(a));
    case ElementwiseOp::relu:
      return {p.relu_keeps_nan ? larger(a, 0.0) : std::fmax(a, 0), scaling};
    case ElementwiseOp::gelu:
      return {a / 2 * (1 + std::erf(a / std::numbers::sqrt2)), abs(a)};
    case ElementwiseOp::fast_gelu:
      return {a / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (a + 0.044715 * a * a * a))),
              abs(a)};
    case ElementwiseOp::sigmoid:
      return {sigmoid(a), 1};
    case ElementwiseOp::silu:
      return {a * sigmoid(a), abs(a)};
    case ElementwiseOp::tanh:
      return rounded(std::tanh(a));
    case ElementwiseOp::add:
      return {a + b, abs(a + b) + scaling};
    case ElementwiseOp::subtract:
      return {a - b, abs(a - b) + scaling};
    case ElementwiseOp::multiply:
      return rounded(a * b);
    case ElementwiseOp::min:
      return {-larger(-a, -b), scaling};
    case ElementwiseOp::max:
      return {larger(a, b), scaling};
    default:
      const double taken = p.op == ElementwiseOp::normalize_by_squares ? b * b : 0;
      const double padded = input(2) - taken + p.epsilon;
      const double factor = input(3) / std::sqrt(padded);
      return {(a - b) * factor + input(4),
              (abs(a - b) * (1 + taken / padded) + scaling) * abs(factor) + abs(input(4))};
  }
}

}  // namespace

Answers answers_to(const ElementwiseProblem& p) {
  std::vector<Values> inputs;
  inputs.reserve(p.inputs.size());
  for (const InputTensor& input : p.inputs)
    inputs.push_back(values_of(broadcast(input, p.y.lengths)));
  Answers answers;
  answers["y"] = tabulate(count_of(p.y.lengths), [&](size_t i) {
    const auto [value, size] = apply(p, inputs, i);
    const double up = p.gated ? p.beta * inputs[1].mData[i] : 1;
    return near(value * up,
                (p.gated ? size + abs(value) : size) * abs(up) * slack_of(p.inputs[0].type));
  });
  return answers;
}

Answers answers_to(const RopeProblem& p) {
  Lengths table = p.y.lengths;
  const size_t features = std::exchange(table.back(), 1);
  const size_t rows = count_of(table);
  const size_t pairs = table.back() = p.cos.lengths.back();
  const Values x = values_of(broadcast(p.x, p.y.lengths), {1, rows, features});
  const Values cos = values_of(broadcast(p.cos, table), {rows, pairs});
  Values sin = values_of(broadcast(p.sin, table), {rows, pairs});
  for (double& each : sin.mData) each *= p.inverse ? -1 : 1;
  Values y(x.mDesc);
  ck_tile::reference_batched_rotary_position_embedding<double, double>(x, cos, sin, p.interleaved,
                                                                       y);
  Answers answers;
  answers["y"] = tabulate(y.mData.size(), [&](size_t i) {
    const size_t feature = i % features;
    const double size =
        feature < 2 * pairs
            ? x.mData[i] * cos(i / features, p.interleaved ? feature / 2 : feature % pairs)
            : 0;
    return near(y.mData[i],
                feature < 2 * pairs ? slack_of(p.x.type) * (abs(size) + abs(y.mData[i])) : 0);
  });
  return answers;
}

Answers answers_to(const DropoutProblem& p) {
  Values y = values_of(broadcast(p.x, p.y.lengths));
  const auto largest_kept = static_cast<std::uint8_t>(255 * (1 - p.probability));
  ck_tile::reference_batched_dropout(y, values_of(broadcast(p.random, p.y.lengths)), largest_kept,
                                     256.0 / (largest_kept + 1));
  return {{"y", tabulate(y.mData.size(), [&](size_t i) {
             return near(y.mData[i], slack_of(p.x.type) * abs(y.mData[i]));
           })}};
}

Answers answers_to(const MaskProblem& p) {
  struct Band {
    const MaskProblem& p;
    bool IsOutOfBound(std::int64_t row, std::int64_t column) const {
      if (p.bottom_right) row += p.y.lengths.back() - p.y.lengths.end()[-2];
      return (p.left >= 0 && column < row - p.left) || (p.right >= 0 && column > row + p.right);
    }
  };
  Values y = values_of(broadcast(p.x, p.y.lengths));
  ck_tile::reference_batched_masking(y, Band{p});
  return {{"y", exactly(y)}};
}

Answers answers_to(const ScatterAddProblem& p) {
  const std::vector<double> x = download(p.x);
  const std::vector<double> indices = download(broadcast(p.indices, p.x.lengths));
  std::vector<Expected> y(p.y.lengths[0], p.keeps_others ? kAnything : Expected{0, 0});
  for (size_t i = 0; i < x.size(); ++i) {
    if (indices[i] < 0 || indices[i] >= static_cast<double>(y.size())) continue;
    Expected& sum = y[static_cast<size_t>(indices[i])];
    if (p.keeps_others) sum = {0, 0};
    sum = near(sum.value + x[i], sum.tolerance + slack_of(DataType::f64, x.size()) * abs(x[i]));
  }
  return {{"y", y}};
}

Answers answers_to(const MoeSortingProblem& p) {
  InputTensor ids = p.topk_ids;
  InputTensor weights = p.weights;
  if (p.local_tokens) {
    ids.lengths[0] =
        std::clamp<std::int64_t>(std::llround(download(*p.local_tokens)[0]), 0, ids.lengths[0]);
    weights.lengths[0] = ids.lengths[0];
  }
  Values token_ids(p.token_ids.lengths);
  Values sorted_weights(p.sorted_weights.lengths);
  Values expert_ids(p.expert_ids.lengths);
  int total = 0;
  ck_tile::reference_moe_sorting(
      values_of(ids), values_of(weights), token_ids, sorted_weights, expert_ids, total, p.experts,
      p.unit_size, p.expert_mask ? download(*p.expert_mask) : std::vector<double>{}, p.pack_slots);
  const auto padded = [](std::vector<Expected> written, size_t count, size_t capacity,
                         double padding, const OutputTensor& output) {
    written.resize(count);
    written.resize(capacity, near(padding, 0));
    written.resize(output.lengths[0], kAnything);
    return written;
  };
  const size_t capacity =
      moe_sorting_capacity(p.topk_ids.lengths[0], ids.lengths[1], p.experts, p.unit_size);
  const auto no_token =
      static_cast<std::int32_t>(ids.lengths[0] + (p.pack_slots ? ids.lengths[1] << 24 : 0));
  const std::vector<Expected> totals{near(total, 0), near(static_cast<double>(ids.lengths[0]), 0)};
  return {{"token_ids", padded(exactly(token_ids), total, capacity, no_token, p.token_ids)},
          {"sorted_weights", padded(exactly(sorted_weights), total, capacity, 0, p.sorted_weights)},
          {"expert_ids", padded(exactly(expert_ids), total / p.unit_size,
                                ck_tile::ceil_div(capacity, p.unit_size), -1, p.expert_ids)},
          {"total", padded(totals, 2, 2, 0, p.total)},
          {"moe_buf", std::vector<Expected>(p.moe_buf ? count_of(p.moe_buf->lengths) : 0, {0, 0})}};
}

}  // namespace ck::profiler
