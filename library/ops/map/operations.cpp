// The maps: what makes each invalid, and the sweeps that compute it.
#include <algorithm>
#include <cmath>

#include "ops/dropout_rate.hpp"
#include "ops/families.hpp"
#include "ops/map/plan.hpp"
#include "ops/windows.hpp"
#include "runtime/fields.hpp"
#include "runtime/tensors.hpp"

namespace ck::map {
namespace {

using ck_tile::Real;
using ck_tile::WindowSettings;
using Sweeps = std::vector<Sweep>;
using enum Use;

Sweep into(const OutputTensor& y, int slot, const char* name = "y") {
  Sweep sweep(y.lengths);
  sweep.set(slot, result, name, y);
  sweep.lead = slot;
  return sweep;
}

void check(const ElementwiseProblem& p) {
  require(!p.gated || ck_tile::input_count(p.op) == 1, "{} cannot be gated", enumerator_name(p.op));
  const int inputs = p.gated ? 2 : ck_tile::input_count(p.op);
  require(std::ssize(p.inputs) == inputs, "{} takes {} inputs, not {}", enumerator_name(p.op),
          inputs, p.inputs.size());
  for (const InputTensor& input : p.inputs) require_shape("an input", input, p.y.lengths);
  require_epsilon(p.epsilon);
}

Sweeps sweeps_of(const ElementwiseProblem& p, int /*packed_size*/) {
  using S = ck_tile::ElementwiseSettings;
  Sweep sweep = into(p.y, S::y);
  sweep.slots[S::y].may_narrow = true;
  sweep.set(S::first, streamed, "the first input", p.inputs[0]);
  for (int i = 1; i < std::ssize(p.inputs); ++i) sweep.set(i, operand, "an input", p.inputs[i]);
  sweep.settings.elementwise = {p.op, p.relu_keeps_nan, Real::of(p.alpha), Real::of(p.beta),
                                Real::of(p.epsilon)};
  return {sweep};
}

void check(const RopeProblem& p) {
  require(!p.y.lengths.empty() && !p.cos.lengths.empty() && !p.sin.lengths.empty(),
          "y, cos and sin need a dimension of features");
  require_shape("x", p.x, p.y.lengths);
  Lengths table = p.y.lengths;
  const int64_t pairs = table.back() = p.cos.lengths.back();
  require(pairs <= p.y.lengths.back() / 2 && p.sin.lengths.back() == pairs,
          "cos has {} pairs and sin {}, and x has {} features", pairs, p.sin.lengths.back(),
          p.y.lengths.back());
  require_shape("cos", p.cos, table);
  require_shape("sin", p.sin, table);
}

Sweeps sweeps_of(const RopeProblem& p, int packed_size) {
  using S = ck_tile::RopeSettings;
  const int last = static_cast<int>(p.y.lengths.size()) - 1;
  const int64_t pairs = p.cos.lengths[last];
  const auto halves = [&](int64_t length, int64_t first, int64_t second) {
    Sweep sweep = into(p.y, S::y_first);
    sweep.lengths[last] = length;
    sweep.set(S::y_second, result, "y", p.y);
    sweep.set(S::x_first, streamed, "x", p.x);
    sweep.set(S::x_second, streamed, "x", p.x);
    for (const int index : {S::x_first, S::x_second, S::y_first, S::y_second}) {
      Slot& slot = sweep.slots[index];
      const int64_t start =
          (index == S::x_first || index == S::y_first ? first : second) * slot.strides[last];
      slot.hidden_strides = start;
      slot.data = moved(slot.data, slot.type, start);
    }
    sweep.settings.rope = {p.interleaved, Real::of(p.inverse ? -1 : 1)};
    return sweep;
  };

  // Interleaved halves alternate in runs of one piece, or else of one element.
  const int64_t run = packed_size > 0 && pairs % packed_size == 0 ? packed_size : 1;
  Sweep turn = halves(p.interleaved ? pairs / run : pairs, 0, p.interleaved ? run : pairs);
  turn.set(S::cos, operand, "cos", p.cos);
  turn.set(S::sin, operand, "sin", p.sin);
  if (p.interleaved) {
    turn.lengths[turn.rank++] = run;
    for (int index = 0; index <= S::y_second; ++index) {
      Dims& strides = turn.slots[index].strides;
      strides[last + 1] = strides[last];
      strides[last] *= index == S::cos || index == S::sin ? run : 2 * run;
    }
    // A packed piece must hold neighbouring features, so it may run along no other dimension.
    if (packed_size > 0)
      std::fill_n(turn.set_coordinate(S::y_second + 1, place).strides.begin(), last + 1, 1);
  }
  // The halves of an odd rest share a feature.
  const int64_t rest = p.y.lengths[last] - 2 * pairs;
  if (rest == 0) return {turn};
  return {turn, halves(rest - rest / 2, 2 * pairs, 2 * pairs + rest / 2)};
}

void check(const DropoutProblem& p) {
  require_shape("x", p.x, p.y.lengths);
  require_shape("random", p.random, p.y.lengths);
  require_type("random", p.random.type, DataType::i8);
  require(p.probability >= 0 && p.probability < 1,
          "the probability is {}, and must be at least 0 and below 1", p.probability);
}

Sweeps sweeps_of(const DropoutProblem& p, int /*packed_size*/) {
  using S = ck_tile::DropoutSettings;
  Sweep sweep = into(p.y, S::y);
  sweep.set(S::x, streamed, "x", p.x);
  sweep.set(S::random, operand, "random", p.random).has_own_type = true;
  const DropoutRate rate = DropoutRate::of(p.probability);
  sweep.settings.dropout = {rate.largest_kept, Real::of(rate.gain())};
  return {sweep};
}

void check(const MaskProblem& p) {
  require(p.y.lengths.size() >= 2, "a mask needs rows and columns");
  require_shape("x", p.x, p.y.lengths);
}

Sweeps sweeps_of(const MaskProblem& p, int /*packed_size*/) {
  using S = ck_tile::MaskSettings;
  Sweep sweep = into(p.y, S::y);
  sweep.set(S::x, streamed, "x", p.x);
  Dims& diagonal = sweep.set_coordinate(S::diagonal_coordinate).strides;
  diagonal[sweep.rank - 2] = -1;
  diagonal[sweep.rank - 1] = 1;
  const int64_t rows = sweep.lengths[sweep.rank - 2];
  const int64_t columns = sweep.lengths[sweep.rank - 1];
  const int64_t offset = p.bottom_right ? columns - rows : 0;
  sweep.settings.mask = {p.left < 0 ? -rows : std::max(offset - p.left, -rows),
                         p.right < 0 ? columns : std::min(offset + p.right, columns)};
  return {sweep};
}

/// A sweep over the result's first `rank` dimensions, which end with the spatial ones.
class WindowSweep {
 public:
  WindowSweep(const Window& window, const InputTensor& source, const OutputTensor& target, int rank,
              bool backward)
      : sweep({target.lengths.begin(), target.lengths.begin() + rank}),
        spatial_(static_cast<int>(window.lengths.size())),
        leading_(rank - spatial_) {
    sweep.lead = WindowSettings::result;
    sweep.set(WindowSettings::result, result, "the output", target);
    sweep.set(WindowSettings::source, streamed, "the input", source, leading_);
    double taps = 1;
    for (WindowSettings::Axis& axis : sweep.settings.window.axes) {
      axis = {1, 0, 0, 1, 0, 0, 0, ck_tile::Divisor::of(1), 1};
    }
    for (int d = 0; d < spatial_; ++d) {
      const int slot = WindowSettings::place_coordinates + WindowSettings::kRank - spatial_ + d;
      sweep.set_coordinate(slot, place).strides[leading_ + d] = backward ? 1 : window.strides[d];
      axis(d) = {static_cast<int>(window.lengths[d]),
                 static_cast<int>(window.dilations[d]),
                 static_cast<int>(window.left_pads[d]),
                 static_cast<int>(source.lengths[leading_ + d]),
                 hide(WindowSettings::source, source, leading_ + d),
                 0,
                 0,
                 ck_tile::Divisor::of(window.strides[d]),
                 static_cast<int>((backward ? target.lengths : source.lengths)[leading_ + d])};
      taps *= static_cast<double>(window.lengths[d]);
    }
    sweep.settings.window.divisor = Real::of(taps);
  }

  void add_taps(int slot, const InputTensor& columns) {
    for (int d = 0; d < spatial_; ++d) axis(d).tap_stride = hide(slot, columns, sweep.rank + d);
  }

  void write_indices(const OutputTensor& indices, const InputTensor& image) {
    sweep.set(WindowSettings::indices, result, "indices", indices).has_own_type = true;
    add_offsets(image, leading_);
    for (int d = 0; d < spatial_; ++d)
      axis(d).index_stride = axis(d).source_stride / size_of(image.type);
  }

  void write_indices_per_image(const OutputTensor& indices) {
    sweep.set(WindowSettings::indices, result, "indices", indices).has_own_type = true;
    sweep.set_coordinate(WindowSettings::offset_coordinate);
    int64_t stride = 1;
    for (int d = spatial_ - 1; d >= 0; --d) {
      axis(d).index_stride = stride;
      stride *= axis(d).length;
    }
  }

  void read_indices(const InputTensor& indices, InputTensor image, bool per_image) {
    if (per_image) {
      image = make_packed(image.data, image.type, image.lengths);
      std::fill_n(image.strides.begin(), leading_, 0);
    }
    sweep.set(WindowSettings::indices, operand, "indices", indices, leading_).has_own_type = true;
    add_offsets(image, sweep.rank);
    for (int d = 0; d < spatial_; ++d) {
      axis(d).index_stride = hide(WindowSettings::indices, indices, leading_ + d);
    }
  }

  void set_average(const auto& pool) {
    WindowSettings& settings = sweep.settings.window;
    settings.averages = pool.op == PoolOp::average;
    settings.counts_taps = !pool.counted_pads.empty();
    std::ranges::copy_backward(pool.counted_pads, std::end(settings.counted_pads));
    if (pool.divisor) settings.divisor = Real::of(*pool.divisor);
  }

  Sweep sweep;

 private:
  WindowSettings::Axis& axis(int d) {
    return sweep.settings.window.axes[WindowSettings::kRank - spatial_ + d];
  }

  /// The stride in bytes of a dimension that the kernel walks by itself.
  int64_t hide(int slot, const InputTensor& tensor, int dim) {
    const int64_t stride = stride_of(tensor, dim);
    sweep.slots[slot].hidden_strides |= stride;
    return stride * size_of(tensor.type);
  }

  void add_offsets(const InputTensor& image, int dims) {
    const Dims strides =
        sweep.set(WindowSettings::offset_coordinate, coordinate, "", image, dims).strides;
    sweep.set_coordinate(WindowSettings::offset_coordinate).strides = strides;
  }

  int spatial_;
  int leading_;
};

int rank_of(const auto& tensor) { return static_cast<int>(tensor.lengths.size()); }

template <class Indices, class Image>
void require_offsets(const Indices& indices, const Lengths& lengths, const Image& image) {
  require_shape("indices", indices, lengths, false);
  require_type("indices", indices.type, DataType::i32);
  int64_t last = 0;
  for (std::size_t d = 0; d < image.lengths.size(); ++d) {
    if (image.lengths[d] <= 1) continue;
    require(image.strides[d] >= 0, "indices cannot point into an image with a negative stride");
    last += (image.lengths[d] - 1) * image.strides[d];
  }
  require(last <= kMaxIndexed, "the image spans {} elements, more than i32 can index", last + 1);
}

/// What a pool and its gradient share.
void check_pool(const auto& p, const InputTensor& x, const Lengths& positions) {
  check_windows(p.window, x.lengths, positions, false);
  const int spatial = rank_of(p.window);
  require(p.op == PoolOp::max || !p.indices, "an average has no indices");
  if (p.indices) {
    const Lengths image(x.lengths.end() - spatial, x.lengths.end());
    require_offsets(*p.indices, positions,
                    p.indices_per_image ? make_packed(x.data, x.type, image) : x);
  }
  if (p.counted_pads.empty() && !p.divisor) return;
  require(p.op == PoolOp::average, "a maximum has no counted_pads and no divisor");
  if (p.divisor) {
    require(p.counted_pads.empty(), "give either counted_pads or divisor");
    require(std::isnormal(static_cast<float>(*p.divisor)),
            "the divisor is {}, and must be finite and not 0", *p.divisor);
  } else {
    require(std::ssize(p.counted_pads) == spatial && std::ranges::min(p.counted_pads) >= 0,
            "counted_pads needs an entry of at least 0 for each of the window's lengths");
  }
}

void check(const PoolProblem& p) { check_pool(p, p.x, p.y.lengths); }

Sweeps sweeps_of(const PoolProblem& p, int /*packed_size*/) {
  WindowSweep windows(p.window, p.x, p.y, rank_of(p.y), false);
  windows.set_average(p);
  if (p.indices && p.indices_per_image) {
    windows.write_indices_per_image(*p.indices);
  } else if (p.indices) {
    windows.write_indices(*p.indices, p.x);
  }
  return {windows.sweep};
}

void check(const PoolBackwardProblem& p) {
  require((p.op == PoolOp::max) == p.indices.has_value(),
          "a maximum needs indices, and an average has none");
  check_pool(p, as_input(p.dx), p.dy.lengths);
}

Sweeps sweeps_of(const PoolBackwardProblem& p, int /*packed_size*/) {
  WindowSweep windows(p.window, p.dy, p.dx, rank_of(p.dx), true);
  windows.set_average(p);
  if (p.indices) windows.read_indices(*p.indices, as_input(p.dx), p.indices_per_image);
  return {windows.sweep};
}

void check(const Im2colProblem& p) {
  check_windows(p.window, p.image.lengths, p.columns.lengths, true);
}

Sweeps sweeps_of(const Im2colProblem& p, int /*packed_size*/) {
  WindowSweep windows(p.window, p.image, p.columns, rank_of(p.image), false);
  windows.add_taps(WindowSettings::result, as_input(p.columns));
  return {windows.sweep};
}

void check(const Col2imProblem& p) {
  check_windows(p.window, p.image.lengths, p.columns.lengths, true);
}

Sweeps sweeps_of(const Col2imProblem& p, int /*packed_size*/) {
  WindowSweep windows(p.window, p.columns, p.image, rank_of(p.image), true);
  windows.add_taps(WindowSettings::source, p.columns);
  return {windows.sweep};
}

void check(const ScatterAddProblem& p) {
  require(p.x.lengths.size() == 1 && p.y.lengths.size() == 1, "x and y must have one dimension");
  require_shape("indices", p.indices, p.x.lengths);
  require_type("indices", p.indices.type, DataType::i32);
  require(p.x.lengths[0] <= kMaxIndexed && p.y.lengths[0] <= kMaxIndexed,
          "x or y has more elements than i32 can index");
  require(p.unique_indices || !p.keeps_others, "keeps_others needs unique_indices");
}

Sweeps scatter_sweeps(const ScatterAddProblem& p, Workspace& workspace) {
  using S = ck_tile::ScatterSettings;
  const auto list = [&](int64_t length) {
    return reinterpret_cast<int*>(workspace.take(p.unique_indices ? 0 : length * sizeof(int)));
  };
  if (is_empty(p.y)) return {};
  int* const heads = list(p.y.lengths[0]);
  int* const links = list(p.x.lengths[0]);
  const auto stage = [&](S::Stage stage) {
    const bool walks_x = stage == S::Stage::store || stage == S::Stage::link;
    Sweep sweep(walks_x ? p.x.lengths : p.y.lengths);
    sweep.set(S::x, operand, "x", p.x, walks_x ? 1 : 0);
    sweep.set(S::indices, operand, "indices", p.indices, walks_x ? 1 : 0);
    sweep.set(S::y, result, "y", p.y, walks_x ? 0 : 1);
    sweep.set_coordinate(S::place_coordinate).strides[0] = 1;
    const InputTensor& other = walks_x ? as_input(p.y) : p.x;
    sweep.settings.scatter = {stage, heads, links, p.y.lengths[0],
                              stride_of(other, 0) * size_of(other.type)};
    return sweep;
  };
  if (p.keeps_others) return {stage(S::Stage::store)};
  if (p.unique_indices) return {stage(S::Stage::zero), stage(S::Stage::store)};
  return {stage(S::Stage::clear_lists), stage(S::Stage::link), stage(S::Stage::sum_lists)};
}

Draft plan(const Problem& problem, const Kernel& kernel, Workspace& workspace) {
  if (kernel.engine != Engine::map) {
    const Sweep sweep = sweeps_of(std::get<ElementwiseProblem>(problem), 0).front();
    return kernel.engine == Engine::straddling_map ? plan_straddling_map(sweep, kernel)
                                                   : plan_copy(sweep, kernel);
  }
  const int packed_size = kernel.is_packed() ? kernel.piece_size() : 0;
  const auto lower = [&](const auto& p) {
    if constexpr (requires { sweeps_of(p, 0); }) return sweeps_of(p, packed_size);
    return scatter_sweeps(std::get<ScatterAddProblem>(problem), workspace);
  };
  return plan_map(std::visit(lower, problem), kernel);
}

constexpr auto kCheck = [](const auto& problem) -> decltype(check(problem)) { check(problem); };

}  // namespace

constexpr Family kFamily =
    table_family<Kernel, kCheck, plan, add_elementwise_kernels, add_window_kernels>();

}  // namespace ck::map
