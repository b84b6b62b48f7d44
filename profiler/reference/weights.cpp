#include "profiler/reference/weights.hpp"

#include <array>

namespace ck::profiler {
namespace {

using std::int64_t;

/// A matrix that broadcasts, the shuffled scales of one, or else one value for all.
auto entries_of(const std::optional<InputTensor>& tensor, double otherwise) {
  Row values = tensor ? download(*tensor) : Row{otherwise};
  if (tensor && tensor->type == DataType::e8m0) {
    for (double& value : values) {
      const int byte = static_cast<int>(value) & 255;
      value = byte == 255 ? NAN : std::exp2(byte - 127);
    }
  }
  return [values, lengths = tensor ? tensor->lengths : Lengths{1, 1}](int64_t row, int64_t col) {
    if (lengths.size() == 2) return values[row % lengths[0] * lengths[1] + col % lengths[1]];
    const std::array index{col / 32, row / 8, row % 4, col % 16, row / 4 % 2, col / 16 % 2};
    int64_t place = 0;
    for (std::size_t d = 0; d < index.size(); ++d) place = place * lengths[d] + index.at(d);
    return values[place];
  };
}

double decoded(double element, DataType type, int shift) {
  constexpr std::array kMagnitudes{0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0};
  if (bits_of(type) != 4) return element;
  const int nibble = static_cast<int>(element) >> shift & 15;
  return type == DataType::i4 ? nibble - 8 : kMagnitudes.at(nibble % 8) * (nibble < 8 ? 1 : -1);
}

}  // namespace

WeightPlace::WeightPlace(const Lengths& packed, DataType type, WeightFormat format, int64_t k,
                         int64_t n) {
  constexpr std::array kInterleaved{2, 0, 6, 4, 3, 1, 7, 5};
  if (format == WeightFormat::int4_interleaved)
    k += std::ranges::find(kInterleaved, k % 8) - kInterleaved.begin() - k % 8;
  shift = (k % 2 == 0) == (type == DataType::e2m1) ? 0 : 4;
  k /= values_in(weight_type(type, format));
  byte = packed.size() == 2 ? k * packed[1] + n
                            : ((n / 16 * packed[1] + k / 16) * 16 + n % 16) * 16 + k % 16;
}

std::vector<Token> columns_of(const UnpackWeightsProblem& p) {
  const DataType type = weight_type(p.b.type, p.b_format);
  const Row elements = download(p.b);
  const auto scale = entries_of(p.b_scale, 1);
  const auto zero = entries_of(p.b_zero, 0);
  const auto factor =
      entries_of(p.b_factor ? std::optional(make_batch(*p.b_factor, 1, 0)) : std::nullopt, 1);
  const Flushing flushing(type);
  std::vector<Token> columns;
  for (int64_t n = 0; n < p.weights.lengths[1]; ++n) {
    Row column(p.weights.lengths[0]);
    double loss = 0;
    for (int64_t k = 0; k < std::ssize(column); ++k) {
      const WeightPlace at(p.b.lengths, type, p.b_format, k, n);
      const double stored = decoded(elements[at.byte], type, at.shift);
      column[k] = (stored - zero(k / p.block_k, n / p.block_n)) *
                  scale(k / p.block_k, n / p.block_n) * factor(0, n);
      if (flushing.loss(stored) > 0) loss = std::hypot(loss, column[k]);
    }
    columns.push_back({.features = std::move(column), .loss = loss});
  }
  return columns;
}

Answers answers_to(const UnpackWeightsProblem& p) {
  const std::vector<Token> columns = columns_of(p);
  return {{"weights", tabulate(count_of(p.weights.lengths), [&](std::size_t i) {
             const double value = columns[i % columns.size()].features[i / columns.size()];
             return near(value, slack_of(DataType::f32) * std::abs(value));
           })}};
}

}  // namespace ck::profiler
