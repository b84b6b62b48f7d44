// Convolutions and contractions, each element straight from its definition.
#include <functional>

#include "ck_tile/core/with_type.hpp"
#include "profiler/reference/fused_gemm.hpp"
#include "profiler/reference/weighted_sum.hpp"

namespace ck::profiler {
namespace {

using std::int64_t;

bool is_integer(DataType type) { return type == DataType::i8 || type == DataType::i32; }

int64_t product(const Lengths& lengths, std::size_t first, std::size_t end) {
  return std::reduce(lengths.begin() + first, lengths.begin() + end, int64_t{1}, std::multiplies{});
}

double round_to(DataType type, double value) {
  if (is_integer(type)) {
    const double limit = type == DataType::i8 ? 0x1p7 : 0x1p31;
    return std::clamp(std::trunc(value), -limit, limit - 1);
  }
  return ck_tile::with_type(type, [&]<class T>(T /*any*/) {
    return ck_tile::type_convert<double>(ck_tile::type_convert<T>(value));
  });
}

/// The values that are multiplied, packed.
Row operand_values(const InputTensor& tensor, const std::optional<InputTensor>& addend,
                   double scale, std::optional<DataType> compute) {
  Row values = download(tensor);
  const Row others = addend ? download(*addend) : Row{};
  const bool is_wide = tensor.type == DataType::f64 || tensor.type == DataType::i32;
  for (std::size_t i = 0; i < others.size(); ++i) {
    values[i] = is_wide ? std::fma(scale, values[i], others[i])
                        : std::fmaf(static_cast<float>(scale), static_cast<float>(values[i]),
                                    static_cast<float>(others[i]));
  }
  for (double& value : values) value = round_to(compute.value_or(tensor.type), value);
  return values;
}

/// `terms_of(i, add)` calls `add(index in A, index in B)` for each term of the output's element i.
/// There are up to `terms`.
template <class TermsOf>
std::vector<Expected> sums_of(const InputTensor& a, const InputTensor& b,
                              const OutputTensor& output, const ProductOptions& options,
                              int64_t terms, TermsOf terms_of) {
  const Row x = operand_values(a, options.a_addend, options.a_scale, options.a_compute);
  const Row y = operand_values(b, options.b_addend, options.b_scale, options.b_compute);
  const bool is_f8 = ck_tile::is_float8(a.type) && a.type == b.type;
  double error = error_of_sum(terms, is_f8);
  if (a.type == DataType::f64 || b.type == DataType::f64) error *= 0x1p-28;
  if (a.type == DataType::i8 && b.type == a.type && !options.a_compute && !options.b_compute)
    error = 0;

  const int64_t count = product(output.lengths, 0, output.lengths.size());
  const Sample sample(16.0 * static_cast<double>(count) * static_cast<double>(terms));
  std::vector<Expected> sums = tabulate(
      count,
      [&](int64_t i) {
        if (!sample.has(i)) return Expected{0, 0};
        double sum = 0;
        double squares = 0;
        terms_of(i, [&](int64_t in_a, int64_t in_b) {
          const double term = x[in_a] * y[in_b];
          sum += term;
          squares += term * term;
        });
        return near(sum, error * (std::abs(sum) + kSpread * std::sqrt(squares)));
      },
      terms);
  if (!options.epilogue.empty()) sums = after_steps(options.epilogue, options.ds, output, sums);
  for (int64_t i = 0; i < count; ++i) sums[i] = sample.has(i) ? sums[i] : kAnyNumber;
  return sums;
}

/// Which pixel each tap of each position reads. All three are counted with the last dimension
/// fastest.
class Geometry {
 public:
  Geometry(const Window& window, const Lengths& x, const Lengths& y)
      : pixels(product(x, 3, x.size())),
        positions(product(y, 3, y.size())),
        taps(product(window.lengths, 0, window.lengths.size())),
        window_(window),
        x_(x),
        y_(y) {}

  /// Below 0 for padding.
  int64_t pixel(int64_t position, int64_t tap) const {
    int64_t pixel = 0;
    int64_t unit = 1;
    for (std::size_t s = window_.lengths.size(); s-- > 0;) {
      const int64_t at = position % y_[3 + s] * window_.strides[s] +
                         tap % window_.lengths[s] * window_.dilations[s] - window_.left_pads[s];
      if (at < 0 || at >= x_[3 + s]) return -1;
      pixel += at * unit;
      unit *= x_[3 + s];
      position /= y_[3 + s];
      tap /= window_.lengths[s];
    }
    return pixel;
  }

  int64_t pixels;
  int64_t positions;
  int64_t taps;

 private:
  const Window& window_;
  const Lengths& x_;
  const Lengths& y_;
};

/// The first three indices of a convolution's tensor, and the rest as one.
std::array<int64_t, 4> indices_of(int64_t i, const Lengths& lengths, int64_t rest) {
  return {i / rest / lengths[2] / lengths[1], i / rest / lengths[2] % lengths[1],
          i / rest % lengths[2], i % rest};
}
int64_t index_of(const Lengths& lengths, int64_t rest, std::array<int64_t, 4> at) {
  return ((at[0] * lengths[1] + at[1]) * lengths[2] + at[2]) * rest + at[3];
}

}  // namespace

Answers answers_to(const ConvProblem& p) {
  const Geometry at(p.window, p.x.lengths, p.y.lengths);
  const int64_t channels = p.x.lengths[2];
  return {{"y", sums_of(p.x, p.w, p.y, p.options, channels * at.taps, [&](int64_t i, auto add) {
             const auto [g, n, k, position] = indices_of(i, p.y.lengths, at.positions);
             for (int64_t tap = 0; tap < at.taps; ++tap) {
               const int64_t pixel = at.pixel(position, tap);
               for (int64_t c = 0; c < channels && pixel >= 0; ++c) {
                 add(index_of(p.x.lengths, at.pixels, {g, n, c, pixel}),
                     index_of(p.w.lengths, at.taps, {g, k, c, tap}));
               }
             }
           })}};
}

Answers answers_to(const ConvBackwardDataProblem& p) {
  const Geometry at(p.window, p.dx.lengths, p.dy.lengths);
  std::vector<std::vector<std::array<int64_t, 2>>> readers(at.pixels);
  for (int64_t i = 0; i < at.positions * at.taps; ++i) {
    const int64_t pixel = at.pixel(i / at.taps, i % at.taps);
    if (pixel >= 0) readers[pixel].push_back({i / at.taps, i % at.taps});
  }
  const int64_t channels = p.dy.lengths[2];
  return {{"dx", sums_of(p.dy, p.w, p.dx, p.options, channels * at.taps, [&](int64_t i, auto add) {
             const auto [g, n, c, pixel] = indices_of(i, p.dx.lengths, at.pixels);
             for (const auto& [position, tap] : readers[pixel]) {
               for (int64_t k = 0; k < channels; ++k) {
                 add(index_of(p.dy.lengths, at.positions, {g, n, k, position}),
                     index_of(p.w.lengths, at.taps, {g, k, c, tap}));
               }
             }
           })}};
}

Answers answers_to(const ConvBackwardWeightProblem& p) {
  const Geometry at(p.window, p.x.lengths, p.dy.lengths);
  const int64_t batch = p.x.lengths[1];
  return {
      {"dw", sums_of(p.dy, p.x, p.dw, p.options, batch * at.positions, [&](int64_t i, auto add) {
         const auto [g, k, c, tap] = indices_of(i, p.dw.lengths, at.taps);
         for (int64_t position = 0; position < at.positions; ++position) {
           const int64_t pixel = at.pixel(position, tap);
           for (int64_t n = 0; n < batch && pixel >= 0; ++n) {
             add(index_of(p.dy.lengths, at.positions, {g, n, k, position}),
                 index_of(p.x.lengths, at.pixels, {g, n, c, pixel}));
           }
         }
       })}};
}

Answers answers_to(const ContractionProblem& p) {
  const Lengths& a = p.a.lengths;
  const Lengths& b = p.b.lengths;
  const std::size_t summed = (a.size() + b.size() - p.c.lengths.size() - p.batch_rank) / 2;
  const int64_t m = product(a, p.batch_rank, a.size() - summed);
  const int64_t n = product(b, p.batch_rank, b.size() - summed);
  const int64_t k = product(a, a.size() - summed, a.size());
  return {{"c", sums_of(p.a, p.b, p.c, p.options, k, [&](int64_t i, auto add) {
             for (int64_t j = 0; j < k; ++j) add(i / n * k + j, (i / n / m * n + i % n) * k + j);
           })}};
}

}  // namespace ck::profiler
