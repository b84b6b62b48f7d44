#include "sweep/shapes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "attention/shapes.hpp"
#include "conv/shapes.hpp"
#include "quant/shapes.hpp"
#include "sweep/fields.hpp"
#include "sweep/require.hpp"
#include "tensors.hpp"

namespace ck::sweep {
namespace {

using std::int64_t;

/// Indices are i32.
constexpr int64_t kMaxIndexed = INT32_MAX;
/// Kernels add a few such extents in 32 bits.
constexpr int64_t kMaxWindowExtent = 1 << 28;

void require_epsilon(double epsilon) {
  require(epsilon >= 0, "epsilon is {}, and must be at least 0", epsilon);
}

/// The lengths of a tensor with one value for each row.
Lengths row_lengths(const InputTensor& x, const std::vector<int>& dims) {
  Lengths lengths = x.lengths;
  for (const int dim : dims) {
    require(dim >= 0 && dim < std::ssize(lengths), "x has {} dimensions, and so no dimension {}",
            lengths.size(), dim);
    require(std::ranges::count(dims, dim) == 1, "the dimension {} is reduced twice", dim);
    lengths[dim] = 1;
  }
  return lengths;
}

void require_quantized(const OutputTensor& q, const Lengths& lengths) {
  require(size_of(q.type) == 1, "q holds {}, and must hold i8 or an 8-bit float", name_of(q.type));
  require_shape("q", q, lengths);
}

void check(const NormProblem& p) {
  const Lengths& whole = p.x.lengths;
  const Lengths rows = row_lengths(p.x, p.reduce_dims);
  require_epsilon(p.epsilon);
  require_shape("gamma", p.gamma, whole);
  require_shape("beta", p.beta, whole);
  require_shape("y", p.y, whole);
  require_shape("residual", p.residual, whole);
  require_shape("sum", p.sum, whole);
  require_shape("mean", p.mean, rows);
  require_shape("inv_std", p.inv_std, rows);
  require_shape("smooth", p.smooth, whole);
  require_shape("scale", p.scale, rows);
  require(p.q.has_value() == p.scale.has_value() && (p.q || !p.smooth),
          "q and scale come together, and smooth only with them");
  if (p.q && p.scale) {
    require_quantized(*p.q, whole);
    require_type("scale", p.scale->type, DataType::f32);
  }
  const std::initializer_list<bool> running{p.old_mean.has_value(), p.old_variance.has_value(),
                                            p.running_mean.has_value(),
                                            p.running_variance.has_value()};
  require(std::min(running) == std::max(running),
          "the old and the running statistics come together");
  require_shape("old_mean", p.old_mean, rows);
  require_shape("old_variance", p.old_variance, rows);
  require_shape("running_mean", p.running_mean, rows);
  require_shape("running_variance", p.running_variance, rows);
}

void check(const NormBackwardProblem& p) {
  const Lengths& whole = p.x.lengths;
  const Lengths rows = row_lengths(p.x, p.reduce_dims);
  require_epsilon(p.epsilon);
  require_shape("dy", p.dy, whole);
  require_shape("gamma", p.gamma, p.dx && (p.dgamma || p.dbeta) ? rows : whole);
  require(p.mean.has_value() == p.inv_std.has_value(), "mean and inv_std come together");
  require_shape("mean", p.mean, whole);
  require_shape("inv_std", p.inv_std, whole);
  require_shape("dx", p.dx, whole);
  require_shape("dgamma", p.dgamma, rows);
  require_shape("dbeta", p.dbeta, rows);
}

void require_addend(const std::optional<InputTensor>& addend, double beta, const Lengths& lengths) {
  require(addend || beta == 0, "beta is {}, and there is no addend", beta);
  require_shape("addend", addend, lengths);
}

void check(const SoftmaxProblem& p) {
  require_shape("log_sum_exp", p.log_sum_exp, row_lengths(p.x, p.reduce_dims));
  require_shape("y", p.y, p.x.lengths);
  require_addend(p.addend, p.beta, p.x.lengths);
}

void check(const ReduceProblem& p) {
  const Lengths rows = row_lengths(p.x, p.reduce_dims);
  require_shape("y", p.y, rows);
  require_addend(p.addend, p.beta, rows);
  if (!p.indices) return;
  require(p.op != ReduceKind::sum && p.op != ReduceKind::product,
          "a sum or product has no indices");
  require_shape("indices", p.indices, rows);
  require_type("indices", p.indices->type, DataType::i32);
  double length = 1;
  for (const int dim : p.reduce_dims) length *= static_cast<double>(p.x.lengths[dim]);
  require(length >= 1 && length <= kMaxIndexed,
          "with indices, a row has 1 to 2^31 - 1 elements, not {}", length);
}

void check(const TopkProblem& p) {
  Lengths results = row_lengths(p.x, {p.dim});
  const int64_t length = p.x.lengths[p.dim];
  if (p.values.lengths.size() == results.size()) results[p.dim] = p.values.lengths[p.dim];
  require_shape("values", p.values, results);
  require_shape("indices", p.indices, results);
  require_type("indices", p.indices.type, DataType::i32);
  require(results[p.dim] <= length, "k is {}, and a row has only {} elements", results[p.dim],
          length);
  require(length <= kMaxIndexed, "a row has {} elements, more than i32 can index", length);
  require(p.x.type != DataType::f64 && p.x.type != DataType::i32,
          "x holds {}, and top-k compares in f32", name_of(p.x.type));
}

void check(const QuantizeProblem& p) {
  const Lengths rows = row_lengths(p.x, p.reduce_dims);
  require_shape("smooth", p.smooth, p.x.lengths);
  require_quantized(p.q, p.x.lengths);
  require(p.scale.has_value() != p.given_scale.has_value(), "give either scale or given_scale");
  require_shape("scale", p.scale, rows);
  require_shape("given_scale", p.given_scale, rows);
  if (p.scale) require_type("scale", p.scale->type, DataType::f32);
}

void check(const ElementwiseProblem& p) {
  require(std::ssize(p.inputs) == ck_tile::input_count(p.op), "{} takes {} inputs, not {}",
          enumerator_name(p.op), ck_tile::input_count(p.op), p.inputs.size());
  for (const InputTensor& input : p.inputs) require_shape("an input", input, p.y.lengths);
  require_epsilon(p.epsilon);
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

void check(const DropoutProblem& p) {
  require_shape("x", p.x, p.y.lengths);
  require_shape("random", p.random, p.y.lengths);
  require_type("random", p.random.type, DataType::i8);
  require(p.probability >= 0 && p.probability < 1,
          "the probability is {}, and must be at least 0 and below 1", p.probability);
}

void check(const MaskProblem& p) {
  require(p.y.lengths.size() >= 2, "a mask needs rows and columns");
  require_shape("x", p.x, p.y.lengths);
}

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

void check(const PoolProblem& p) {
  check_windows(p.window, p.x.lengths, p.y.lengths, false);
  require(p.op == PoolOp::max || !p.indices, "an average has no indices");
  if (p.indices) require_offsets(*p.indices, p.y.lengths, p.x);
}

void check(const PoolBackwardProblem& p) {
  check_windows(p.window, p.dx.lengths, p.dy.lengths, false);
  require((p.op == PoolOp::max) == p.indices.has_value(),
          "a maximum needs indices, and an average has none");
  if (p.indices) require_offsets(*p.indices, p.dy.lengths, p.dx);
}

void check(const Im2colProblem& p) {
  check_windows(p.window, p.image.lengths, p.columns.lengths, true);
}
void check(const Col2imProblem& p) {
  check_windows(p.window, p.image.lengths, p.columns.lengths, true);
}

void check(const ScatterAddProblem& p) {
  require(p.x.lengths.size() == 1 && p.y.lengths.size() == 1, "x and y must have one dimension");
  require_shape("indices", p.indices, p.x.lengths);
  require_type("indices", p.indices.type, DataType::i32);
  require(p.x.lengths[0] <= kMaxIndexed && p.y.lengths[0] <= kMaxIndexed,
          "x or y has more elements than i32 can index");
}

void check(const MoeSortingProblem& p) {
  using enum DataType;
  const Lengths& pairs = p.topk_ids.lengths;
  require(pairs.size() == 2 && pairs[0] < 1 << 24 && pairs[1] < 256,
          "topk_ids is [{}], and must be [tokens x topk], below 2^24 and 256",
          fmt::join(pairs, " x "));
  require_type("topk_ids", p.topk_ids.type, i32);
  require_tensor("weights", p.weights, f32, pairs);
  require(p.experts >= 0 && p.unit_size >= 1, "there are {} experts and a unit has {} entries",
          p.experts, p.unit_size);
  const int64_t capacity = moe_sorting_capacity(pairs[0], pairs[1], p.experts, p.unit_size);
  require(capacity <= kMaxIndexed, "{} entries are more than i32 can count", capacity);
  require_vector("token_ids", p.token_ids, i32, capacity);
  require_vector("sorted_weights", p.sorted_weights, f32, capacity);
  require_vector("expert_ids", p.expert_ids, i32, (capacity + p.unit_size - 1) / p.unit_size);
  require_vector("total", p.total, i32, 1);
  if (p.expert_mask) require_vector("expert_mask", *p.expert_mask, i32, p.experts);
  if (p.local_tokens) require_vector("local_tokens", *p.local_tokens, i32, 1);
  if (p.moe_buf) require_packed("moe_buf", *p.moe_buf);
}

using attention::check;
using conv::check;
using quant::check;

}  // namespace

void check_windows(const Window& window, const Lengths& image, const Lengths& windowed,
                   bool has_taps) {
  const std::size_t rank = window.lengths.size();
  require(rank >= 1 && rank <= 3 && window.strides.size() == rank &&
              window.dilations.size() == rank && window.left_pads.size() == rank,
          "a window needs 1 to 3 lengths, and as many strides, dilations and pads");
  require(
      image.size() >= rank && windowed.size() == image.size() + (has_taps ? rank : 0) &&
          std::equal(image.begin(), image.end() - rank, windowed.begin()) &&
          (!has_taps || std::equal(windowed.end() - rank, windowed.end(), window.lengths.begin())),
      "[{}] does not hold the [{}] windows of an image of [{}]", fmt::join(windowed, " x "),
      fmt::join(window.lengths, " x "), fmt::join(image, " x "));
  for (std::size_t d = 0; d < rank; ++d) {
    const std::size_t dim = image.size() - rank + d;
    // CK's clients give a window of one tap the stride and dilation 0.
    require(
        window.lengths[d] >= 1 && window.left_pads[d] >= 0 &&
            window.strides[d] >= (windowed[dim] > 1 ? 1 : 0) &&
            window.dilations[d] >= (window.lengths[d] > 1 ? 1 : 0),
        "a window's lengths, strides and dilations must be positive, and its pads not negative");
    const auto fits = [](int64_t count, int64_t step) {
      return std::max<int64_t>(count, 1) <= kMaxWindowExtent / std::max<int64_t>(step, 1);
    };
    require(fits(image[dim], 1) && fits(window.left_pads[d], 1) &&
                fits(windowed[dim], window.strides[d]) &&
                fits(window.lengths[d], window.dilations[d]),
            "an image, a window or a pad is longer than 2^28");
  }
}

std::string why_not_plain(std::string_view name, DataType type, Packing packing, std::size_t rank) {
  if (!is_stored(type) || packing != Packing::strided) {
    return fmt::format("{} is not a strided tensor of a stored type", name);
  }
  if (rank <= kMaxTensorRank) return {};
  return fmt::format("{} has {} dimensions, and the limit is {}", name, rank, kMaxTensorRank);
}

std::string why_inconsistent(const Problem& problem) {
  try {
    with_fields(problem, [](const auto& alternative) {
      for_each_field(alternative, []<class Field>(std::string_view name, const Field& field) {
        if constexpr (std::is_enum_v<Field>) {
          require(!enumerator_name(field).empty(), "{} has an unknown value", name);
        }
      });
      check(alternative);
    });
    return {};
  } catch (const Inconsistency& inconsistency) {
    return inconsistency.what();
  }
}

}  // namespace ck::sweep
