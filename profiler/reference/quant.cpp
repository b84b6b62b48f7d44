// Scaled and sparse GEMMs, whose operands are restored first, and the routines that prepare them.
#include <array>

#include "ops/quant/shapes.hpp"
#include "profiler/reference/fused_gemm.hpp"
#include "profiler/reference/weights.hpp"
#include "runtime/mixed.hpp"
#include "runtime/tensors.hpp"

namespace ck::profiler {
namespace {

using std::int64_t;

/// The rows of A, or the columns of B, whose elements are stored in `type`.
std::vector<Token> tokens_of(int64_t count, int64_t depth, DataType type, auto element) {
  std::vector<Token> tokens;
  for (int64_t i = 0; i < count; ++i) {
    Row row(depth);
    for (int64_t k = 0; k < depth; ++k) row[k] = element(i, k);
    const double loss = loss_in(row, Flushing(type));
    tokens.push_back({.features = std::move(row), .loss = loss});
  }
  return tokens;
}

/// Each term may also be off by `rounding`, as a share of it.
std::vector<Expected> product(const std::vector<Token>& a, const std::vector<Token>& b,
                              const Row& bias, bool in_f8, double rounding = 0) {
  const std::size_t count = a.size() * b.size();
  const std::size_t terms = count == 0 ? 0 : a[0].features.size();
  const Sample sample(static_cast<double>(count * terms));
  return tabulate(
      count,
      [&](std::size_t i) {
        if (!sample.has(static_cast<int64_t>(i / b.size()))) return kAnyNumber;
        const Expected sum = product_of(a[i / b.size()], b[i % b.size()], in_f8, rounding);
        const double addend = bias.empty() ? 0 : bias[i % b.size()];
        return near(sum.value + addend, sum.tolerance + slack_of(DataType::f32) * std::abs(addend));
      },
      terms);
}

/// Where the position of a row's `i`th kept value lies.
struct PositionPlace {
  PositionPlace(const Lengths& positions, int64_t row, int64_t i)
      : word((row / 16 * positions[1] + i / 32) * 32 + row % 8 * 4 + i % 32 / 8),
        shift(static_cast<int>(row / 8 % 2 * 16 + i % 8 * 2)) {}

  int64_t word;
  int shift;
};

double quantized(float x, DataType type, WeightFormat format) {
  if (is_float8(type)) return stored_as(type, x);
  const float half_range = format == WeightFormat::plain ? 128 : 8;
  return std::isnan(x) ? 0 : std::clamp(std::nearbyint(x), -half_range, half_range - 1);
}

float scale_for(const Row& weights, const PackWeightsProblem& p, int64_t begin, int64_t end,
                int64_t n) {
  double most = 0;
  for (int64_t k = begin; k < end; ++k) {
    const double magnitude = std::abs(weights[k * p.weights.lengths[1] + n]);
    most = std::isnan(magnitude) ? magnitude : std::max(most, magnitude);
  }
  const double largest = quantized(0x1p20F, p.packed.type, p.format);
  return static_cast<float>(std::max(most / largest, kSmallestF32));
}

/// Steps may follow a product that was rounded to C's type.
std::vector<Expected> after_rounding_and_steps(const ScaledGemmProblem& p,
                                               std::vector<Expected> sums) {
  const auto n = static_cast<std::size_t>(p.c.lengths[1]);
  const std::vector<Expected> given = sums;
  for (Expected& sum : sums)
    sum.tolerance += rounding_of(p.c.type) * (std::abs(sum.value) + sum.tolerance) + 0x1p-25;
  OutputTensor whole = p.c;
  if (p.gate) whole.lengths[1] *= 2;
  sums = after_steps(p.epilogue, p.ds, whole, sums);
  const std::vector<Expected> gates = p.gate ? after_steps({*p.gate}, {}, whole, sums) : sums;
  return tabulate(count_of(p.c.lengths), [&](std::size_t i) {
    const std::size_t first = p.gate ? i / n * 2 * n + i % n : i;
    if (given[first].tolerance >= kAnyNumber.tolerance) return kAnyNumber;
    if (!p.gate) return sums[i];
    const auto [gate, up] = std::pair{gates[first], sums[first + n]};
    return near(gate.value * up.value, gate.tolerance * (std::abs(up.value) + up.tolerance) +
                                           up.tolerance * std::abs(gate.value));
  });
}

std::vector<Expected> results_of_one(const ScaledGemmProblem& p) {
  const int64_t m = p.c.lengths[0];
  const int64_t n = p.c.lengths[1] * (p.gate ? 2 : 1);
  const int64_t k = p.a.lengths[1] * values_in(p.a.type);
  const auto rows =
      columns_of({.b = transposed(p.a),
                  .weights = {.lengths = {k, m}},
                  .b_scale = quant::is_shuffled(p.a_scale) ? p.a_scale : transposed(p.a_scale),
                  .block_n = p.block_m,
                  .block_k = p.block_k});
  const auto columns = columns_of({p.b,
                                   {.lengths = {k, n}},
                                   p.b_format,
                                   p.b_scale,
                                   p.b_zero,
                                   p.b_factor,
                                   p.block_n,
                                   p.block_k});
  // A scale and its product with a weight are each rounded, unless the column has only one.
  const auto varies = [](const std::optional<InputTensor>& scale) {
    return scale && scale->type != DataType::e8m0;
  };
  const int roundings = (p.b_scale && varies(p.b_scale) && p.b_scale->lengths[0] > 1 ? 2 : 0) +
                        (varies(p.a_scale) ? 1 : 0);
  const double rounding =
      is_mixed(p) ? roundings * rounding_of(p.a.type == DataType::f16 ? p.a.type : DataType::bf16)
                  : 0;
  std::vector<Expected> sums =
      product(rows, columns, p.bias ? download(broadcast(*p.bias, {n})) : Row{},
              is_float8(p.a.type) && !is_mixed(p), rounding);
  if (p.epilogue.empty() && !p.gate) return sums;
  return after_rounding_and_steps(p, std::move(sums));
}

}  // namespace

Answers answers_to(const ScaledGemmProblem& p) {
  if (!quant::is_batch(p)) return {{"c", results_of_one(p)}};
  std::vector<Expected> all;
  for (int64_t i = 0; i < p.c.lengths[0]; ++i) {
    const std::vector<Expected> one = results_of_one(quant::entry_of(p, i));
    all.insert(all.end(), one.begin(), one.end());
  }
  return {{"c", std::move(all)}};
}

Answers answers_to(const PackWeightsProblem& p) {
  const int64_t depth = p.weights.lengths[0];
  const int64_t columns = p.weights.lengths[1];
  const int64_t group = p.group_size == 0 ? depth : p.group_size;
  const Row weights = download(p.weights);
  Row bytes(count_of(p.packed.lengths));
  std::vector<float> scales;
  for (int64_t begin = 0; begin < depth; begin += group) {
    const int64_t end = std::min(begin + group, depth);
    for (int64_t n = 0; n < columns; ++n) {
      const float scale = scales.emplace_back(p.scale ? scale_for(weights, p, begin, end, n) : 1);
      for (int64_t k = begin; k < ck_tile::round_up(end, per_byte(p.format)); ++k) {
        const float x = k < depth ? static_cast<float>(weights[k * columns + n]) / scale : 0;
        const double q = quantized(x, p.packed.type, p.format);
        const WeightPlace at(p.packed.lengths, p.packed.type, p.format, k, n);
        bytes[at.byte] = p.format == WeightFormat::plain
                             ? q
                             : static_cast<std::int8_t>(static_cast<int>(bytes[at.byte]) |
                                                        static_cast<int>(q + 8) << at.shift);
      }
    }
  }
  return {{"packed", exactly(bytes)}, {"scale", exactly(scales)}};
}

Answers answers_to(const SparseGemmProblem& p) {
  const int64_t depth = p.b.lengths[0];
  const int64_t columns = p.b.lengths[1];
  const Row a = download(p.a);
  const Row b = download(p.b);
  const Row positions = p.positions ? download(*p.positions) : Row{};
  const auto restored = [&](int64_t m, int64_t k) {
    if (!p.positions) return a[m * depth + k];
    for (const int64_t i : {k / 4 * 2, k / 4 * 2 + 1}) {
      const PositionPlace at(p.positions->lengths, m, i);
      if ((static_cast<int>(positions[at.word]) >> at.shift & 3) == k % 4)
        return a[m * p.a.lengths[1] + i];
    }
    return 0.0;
  };
  const auto dense = [&](int64_t n, int64_t k) { return b[k * columns + n]; };
  return {{"c", product(tokens_of(p.c.lengths[0], depth, p.a.type, restored),
                        tokens_of(columns, depth, p.b.type, dense), {}, false)}};
}

Answers answers_to(const CompressProblem& p) {
  const int64_t rows = p.a.lengths[0];
  const int64_t depth = p.a.lengths[1];
  const Lengths& tiles = p.positions.lengths;
  const Row a = download(p.a);
  Row values;
  std::vector<std::int32_t> words(tiles[0] * tiles[1] * tiles[2]);
  std::vector<int64_t> violation;
  for (int64_t row = 0; row < 16 * tiles[0]; ++row) {
    for (int64_t run = 0; run < 64 * tiles[1]; run += 4) {
      const auto element = [&](int i) {
        return row < rows && run + i < depth ? a[row * depth + run + i] : 0;
      };
      std::array order{3, 2, 1, 0};
      std::ranges::sort(order, {}, [&](int i) { return element(i) != 0 ? i : 8 - i; });
      const bool has_too_many = element(order[2]) != 0;
      if (has_too_many) violation.insert(violation.end(), {row, run});
      std::sort(order.begin(), order.begin() + 2);
      for (int i = 0; i < 2; ++i) {
        const PositionPlace at(tiles, row, run / 2 + i);
        words[at.word] |= order.at(i) << at.shift;
        const bool is_spoiled = has_too_many && !p.violation && i == 0;
        if (row < rows && run < depth) values.push_back(is_spoiled ? NAN : element(order.at(i)));
      }
    }
  }
  violation.resize(2, -1);
  return {{"values", exactly(values)},
          {"positions", exactly(words)},
          {"violation", exactly(violation)}};
}

}  // namespace ck::profiler
