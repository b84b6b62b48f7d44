#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <stdexcept>

#include "profiler/options.hpp"
#include "profiler/selftest/dice.hpp"
#include "profiler/selftest/random_problems.hpp"
#include "profiler/sweep/parameters.hpp"

namespace ck::selftest {
namespace {

using enum DataType;
using profiler::count_of;
using profiler::Lengths;
using profiler::Shape;
using profiler::without;
using std::int64_t;

class SweepDraw : Dice {
 public:
  explicit SweepDraw(std::mt19937& random)
      : Dice(random),
        is_typed_(!one_in(3)),
        is_tidy_(is_typed_ && coin()),
        type_(is_typed_ ? one_of({f16, bf16, f32}) : any_type()) {}

  Problem norm() {
    draw_rows();
    NormProblem p{.kind = static_cast<NormKind>(below(3)),
                  .x = whole().in(),
                  .reduce_dims = dims_,
                  .epsilon = one_of({1e-5, 0.5}),
                  .gamma = maybe(operand()),
                  .beta = maybe(operand()),
                  .swish_beta = maybe(0.75, 4),
                  .y = maybe(result(lengths_), -4),
                  .residual = maybe(whole().in()),
                  .sum = maybe(result(lengths_)),
                  .mean = maybe(per_row()),
                  .inv_std = maybe(per_row())};
    if (coin()) {
      p.smooth = maybe(operand());
      p.q = quantized();
      p.scale = per_row(f32);
    }
    if (coin()) {
      p.old_mean = per_row().in();
      p.old_variance = per_row().in();
      p.running_mean = per_row();
      p.running_variance = per_row();
      p.unbiased_running_variance = coin() && count_of(profiler::only(lengths_, dims_)) > 1;
    }
    return p;
  }

  Problem norm_backward() {
    draw_rows();
    // As in a layer norm, or else as in a batch norm or in any other.
    const Lengths summed = one_of({profiler::only(lengths_, dims_), without(lengths_, dims_),
                                   without(lengths_, some_dims())});
    NormBackwardProblem p{.x = whole().in(),
                          .dy = whole().in(),
                          .reduce_dims = dims_,
                          .dx = maybe(result(lengths_), -4),
                          .dgamma = maybe(result(summed)),
                          .dbeta = maybe(result(summed)),
                          .kind = static_cast<NormKind>(one_of({0, 0, 1, 2})),
                          .addend = maybe(whole().in(), 3)};
    p.gamma = maybe(p.dgamma || p.dbeta ? result(summed).in() : operand());
    if (coin()) {
      if (p.kind == NormKind::standard) p.mean = coin() ? per_row().in() : operand();
      p.inv_std = coin() ? per_row().in() : operand();
    }
    return p;
  }

  Problem softmax_backward() {
    draw_rows();
    return SoftmaxBackwardProblem{whole().in(), whole().in(), dims_, result(lengths_)};
  }

  Problem activation_backward() {
    using enum ElementwiseOp;
    draw_rows();
    ActivationBackwardProblem p{one_of({copy, relu, gelu, fast_gelu, sigmoid, silu, tanh}),
                                whole().in(),
                                whole().in(),
                                dims_,
                                result(lengths_),
                                maybe(per_row(), -4)};
    if (coin()) {
      p.up = whole().in();
      p.dup = result(lengths_);
      p.dup_bias = maybe(per_row(), -4);
    }
    return p;
  }

  Problem cross_entropy() {
    const Targets targets = draw_targets();
    const Lengths one(lengths_.size(), 1);
    return CrossEntropyProblem{whole().in(),
                               dims_[0],
                               targets,
                               per_row(one_of({f32, is_typed_ ? type_ : f64})),
                               maybe(per_row()),
                               maybe(per_row()),
                               maybe(result(one)),
                               maybe(result(one)),
                               coin()};
  }

  Problem cross_entropy_backward() {
    const Targets targets = draw_targets();
    const auto factor = [&] {
      return (coin() ? per_row() : result(Lengths(lengths_.size(), 1))).in();
    };
    return CrossEntropyBackwardProblem{whole().in(),   dims_[0], targets,         per_row().in(),
                                       per_row().in(), factor(), maybe(factor()), result(lengths_)};
  }

  Problem softmax() {
    draw_rows();
    return SoftmaxProblem{whole().in(),       dims_,
                          result(lengths_),   one_of({1.0, -2.5}),
                          one_of({0.0, 0.5}), result(lengths_).in(),
                          maybe(per_row()),   below(2) == 0};
  }

  Problem reduce() {
    draw_rows();
    ReduceProblem p{.op = static_cast<ReduceKind>(below(5)),
                    .x = whole().in(),
                    .reduce_dims = dims_,
                    .y = per_row(),
                    .input = static_cast<ReduceInput>(below(3)),
                    .divisor = one_of({1.0, 3.0}),
                    .alpha = one_of({1.0, -2.5}),
                    .beta = one_of({0.0, 0.5}),
                    .addend = per_row().in(),
                    .propagate_nan = coin(),
                    .in_f64 = !is_typed_ && one_in(4)};
    // A long product of random numbers overflows, or not, by the order of its factors.
    if (p.op == ReduceKind::product && count_of(lengths_) > 8 * count_of(p.y.lengths))
      p.op = ReduceKind::sum;
    p.square_root = p.input != ReduceInput::plain && coin();
    // Squares that differ in f64 may tie in f32.
    if (p.op >= ReduceKind::min && p.input != ReduceInput::square && count_of(lengths_) > 0)
      p.indices = maybe(per_row(i32));
    return p;
  }

  Problem topk() {
    if (type_ == f64 || type_ == i32) type_ = f32;
    draw_lengths(6000);
    const auto dim = static_cast<int>(coin() ? lengths_.size() - 1 : below(std::ssize(lengths_)));
    Lengths results = lengths_;
    results[dim] = std::min(lengths_[dim], up_to(coin() ? 32 : 3000));
    return TopkProblem{whole().in(), dim, result(results), tensor(i32, results), coin(), coin()};
  }

  Problem quantize() {
    draw_rows();
    QuantizeProblem p{whole().in(), dims_, maybe(operand()), quantized(), maybe(per_row(f32), -4)};
    if (!p.scale) p.given_scale = per_row(f32).in();
    return p;
  }

  Problem elementwise() {
    draw_lengths(20'000);
    if (lengths_.size() > 1 && coin()) {
      if (one_in(4)) type_ = i8;
      std::vector<int> order = shuffled(lengths_.size());
      for (int64_t* run : {&lengths_.back(), &lengths_[order.back()]})
        *run = ck_tile::round_up(*run, is_tidy_ ? std::max(8, 16 / size_of(type_)) : 1);
      return ElementwiseProblem{.inputs = {whole().in()},
                                .y = Shape(type_, lengths_, order),
                                .alpha = one_of({1.0, 2.0})};
    }
    const auto op = static_cast<ElementwiseOp>(
        below(static_cast<int>(ElementwiseOp::normalize_by_squares) + 1));
    ElementwiseProblem p{
        op, {whole().in()}, result(lengths_), one_of({1.0, 1.5}), one_of({1.0, -0.25})};
    p.gated = ck_tile::input_count(op) == 1 && one_in(3);
    while (std::ssize(p.inputs) < ck_tile::input_count(op) + int{p.gated})
      p.inputs.push_back(operand());
    return p;
  }

  Problem rope() {
    draw_lengths(10'000);
    if (is_tidy_) lengths_.back() *= 2;
    const int64_t unit = is_tidy_ ? 8 : 1;
    Lengths table = without(lengths_, some_dims());
    table.back() = coin() ? lengths_.back() / 2 : below(lengths_.back() / 2 / unit + 1) * unit;
    return RopeProblem{
        whole().in(), result(table).in(), result(table).in(), result(lengths_), coin(), coin()};
  }

  Problem dropout() {
    draw_lengths(20'000);
    return DropoutProblem{whole().in(), tensor(i8, lengths_).in(), result(lengths_),
                          one_of({0.0, 0.1, 0.9})};
  }

  Problem mask() {
    draw_lengths(20'000, 2);
    const auto bound = [&] { return static_cast<int>(below(12)) - 3; };
    return MaskProblem{whole().in(), result(lengths_), bound(), bound(), coin()};
  }

  Problem pool() {
    const profiler::Images images = draw_images();
    PoolProblem p = images.pool(type_, static_cast<PoolOp>(below(2)), coin());
    draw_pool_modes(p);
    if (is_tidy_) return p;
    p.x = Shape(type_, images.image, shuffled(images.image.size())).in();
    p.y = result(images.windowed);
    if (p.indices) p.indices = tensor(i32, images.windowed);
    return p;
  }

  Problem pool_backward() {
    const profiler::Images images = draw_images();
    PoolBackwardProblem p = images.pool_backward(type_, static_cast<PoolOp>(below(2)));
    draw_pool_modes(p);
    if (is_tidy_) return p;
    p.dy = tensor(type_, images.windowed).in();
    p.dx = Shape(other_type(), images.image, shuffled(images.image.size()));
    if (p.indices) p.indices = tensor(i32, images.windowed).in();
    return p;
  }

  Im2colProblem im2col() {
    const Im2colProblem p = draw_images().im2col(type_);
    return is_tidy_ ? p
                    : Im2colProblem{tensor(type_, p.image.lengths).in(), result(p.columns.lengths),
                                    p.window};
  }
  Problem col2im() { return profiler::reversed(im2col()); }

  Problem scatter_add() {
    const Lengths x{up_to(3000) - 1};
    ScatterAddProblem p{tensor(type_, x).in(), tensor(i32, x).in(), result({up_to(3000) - 1}),
                        coin()};
    p.keeps_others = p.unique_indices && coin();
    return p;
  }

  Problem moe_sorting() {
    const Lengths pairs{up_to(3000) - 1, up_to(9)};
    const auto experts = static_cast<int>(up_to(one_in(4) ? 5000 : 300));
    const auto unit = static_cast<int>(up_to(experts > 300 ? 4 : 64));
    const int64_t capacity = moe_sorting_capacity(pairs[0], pairs[1], experts, unit);
    return MoeSortingProblem{tensor(i32, pairs).in(),
                             tensor(f32, pairs).in(),
                             experts,
                             unit,
                             tensor(i32, {capacity}),
                             tensor(f32, {capacity}),
                             tensor(i32, {ck_tile::ceil_div(capacity, unit)}),
                             tensor(i32, {1 + below(2)}),
                             maybe(Shape(type_, {pairs[0], up_to(20)})),
                             maybe(tensor(i32, {experts}).in()),
                             maybe(tensor(i32, {1}).in(), 4),
                             !one_in(4)};
  }

 private:
  /// Present once in `odds`, or absent once in `-odds`.
  template <class T>
  std::optional<T> maybe(const T& value, int odds = 2) {
    return one_in(std::abs(odds)) == (odds > 0) ? std::optional(value) : std::nullopt;
  }

  DataType any_type() { return one_of({f64, f32, f16, bf16, i8, i32, f8_ocp, bf8_fnuz}); }
  DataType other_type() {
    return coin() ? type_ : (is_typed_ ? f32 : one_of({f32, f16, bf16, i8, f8_fnuz, bf8_ocp}));
  }

  std::vector<int> some_dims() {
    std::vector<int> dims = shuffled(lengths_.size());
    dims.resize(below(std::ssize(dims) + 1));
    return dims;
  }

  void draw_lengths(int64_t most, int least_rank = 1) {
    lengths_.resize(std::max<int64_t>(least_rank, 1 + below(is_typed_ ? 4 : 6)));
    if (is_tidy_) most /= 8;
    for (const int dim : shuffled(lengths_.size())) {
      lengths_[dim] = one_in(4) ? 1 + below(most) : up_to(most);
      most /= lengths_[dim];
    }
    if (is_tidy_) lengths_.back() *= 8;
    if (!is_tidy_ && one_in(16)) lengths_[below(std::ssize(lengths_))] = 0;
  }

  void draw_rows() {
    // Only a GPU has the clusters that hold the longest.
    draw_lengths(one_of({2000, 20'000, profiler::kEmulated || coin() ? 70'000 : 500'000}));
    dims_ = is_tidy_ && coin() ? std::vector{static_cast<int>(lengths_.size()) - 1} : some_dims();
    // Contiguous rows of any length.
    if (is_tidy_ && one_in(3)) lengths_.back() += below(8);
  }

  Targets draw_targets() {
    draw_rows();
    if (dims_.empty()) dims_ = {0};
    dims_.resize(1);
    return {per_row(i32).in(), maybe(per_row(i32).in()),
            one_of<int64_t>({-100, 0, int64_t{3} << 32}), one_of({0.0, 0.1})};
  }

  void draw_pool_modes(auto& p) {
    p.indices_per_image = coin();
    if (p.op == PoolOp::average && coin()) {
      p.counted_pads.resize(p.window.lengths.size());
      for (int& pad : p.counted_pads) pad = static_cast<int>(below(3));
    } else if (p.op == PoolOp::average) {
      p.divisor = maybe(-2.5);
    }
  }

  profiler::Images draw_images() {
    std::vector<Lengths> sizes(6);
    const int64_t rank = 1 + below(3);
    for (int64_t d = 0; d < rank; ++d) {
      const int64_t taps = 1 + below(5 - rank);
      const int64_t dilation = 1 + below(2);
      const Lengths own{taps,         (taps - 1) * dilation + up_to(12 - 3 * rank),
                        1 + below(3), dilation,
                        below(3),     below(3)};
      for (std::size_t i = 0; i < own.size(); ++i) sizes[i].push_back(own[i]);
    }
    const int64_t batch = 1 + below(2);
    return {batch, is_tidy_ ? 8 * up_to(3) : up_to(12), sizes};
  }

  Shape tensor(DataType type, const Lengths& lengths) {
    Lengths padded = lengths;
    if (is_tidy_ && lengths.back() > 1 && one_in(4)) padded.back() += 8;
    for (int64_t& length : padded) length += !is_tidy_ && one_in(4) ? 1 : 0;
    Shape shape =
        is_tidy_ || coin() ? Shape(type, padded) : Shape(type, padded, shuffled(lengths.size()));
    shape.lengths = lengths;
    for (int64_t& stride : shape.strides) stride *= !is_tidy_ && one_in(8) ? one_of({-1, 1}) : 1;
    return shape;
  }
  Shape whole() { return tensor(type_, lengths_); }
  Shape result(const Lengths& lengths) { return tensor(other_type(), lengths); }
  InputTensor operand() {
    return result(coin() ? profiler::only(lengths_, dims_) : without(lengths_, some_dims())).in();
  }
  Shape per_row(DataType type) { return tensor(type, without(lengths_, dims_)); }
  Shape per_row() { return per_row(other_type()); }
  Shape quantized() { return tensor(one_of({i8, any_f8(), profiler::device_bf8()}), lengths_); }

  /// Whether the types suit the typed kernels, and the layouts the packed ones.
  bool is_typed_;
  bool is_tidy_;
  DataType type_;
  Lengths lengths_;
  std::vector<int> dims_;
};

}  // namespace

Problem random_sweep_problem(std::string_view operation, std::mt19937& random) {
  static const std::map<std::string_view, std::function<Problem(SweepDraw&)>> draws{
      {"norm", &SweepDraw::norm},
      {"norm_backward", &SweepDraw::norm_backward},
      {"softmax", &SweepDraw::softmax},
      {"softmax_backward", &SweepDraw::softmax_backward},
      {"activation_backward", &SweepDraw::activation_backward},
      {"cross_entropy", &SweepDraw::cross_entropy},
      {"cross_entropy_backward", &SweepDraw::cross_entropy_backward},
      {"reduce", &SweepDraw::reduce},
      {"topk", &SweepDraw::topk},
      {"quantize", &SweepDraw::quantize},
      {"elementwise", &SweepDraw::elementwise},
      {"rope", &SweepDraw::rope},
      {"dropout", &SweepDraw::dropout},
      {"mask", &SweepDraw::mask},
      {"pool", &SweepDraw::pool},
      {"pool_backward", &SweepDraw::pool_backward},
      {"im2col", &SweepDraw::im2col},
      {"col2im", &SweepDraw::col2im},
      {"scatter_add", &SweepDraw::scatter_add},
      {"moe_sorting", &SweepDraw::moe_sorting}};
  if (!draws.contains(operation))
    throw std::invalid_argument("there are no random problems for " + std::string(operation));
  SweepDraw draw(random);
  return draws.at(operation)(draw);
}

}  // namespace ck::selftest
