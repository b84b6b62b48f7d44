// An operation for each problem that CK's profiler has none of that name for.
#include "profiler/sweep/parameters.hpp"
#include "profiler/sweep/recipe.hpp"

namespace ck::profiler {
namespace {

using enum DataType;

constexpr Parameter kKind{"", "--kind", "standard (default), rms or rms_t5"};
constexpr Parameter kResidual{"", "--residual", "Add a residual first, and write the sum", true};
constexpr Parameter kParameters{"", "--parameters",
                                "Find the statistics again, and also write dgamma and dbeta", true};
constexpr Parameter kActivation{"", "--function",
                                "copy (default), relu, gelu, fast_gelu, sigmoid, silu or tanh"};
constexpr Parameter kGated{"", "--gated", "The activation multiplies a second input", true};
constexpr Parameter kSmoothing{"", "--label-smoothing", "From 0 (default) to 1"};
constexpr Parameter kQuantized{"", "--quantize", "The quantised type: i8, f8 or bf8"};
constexpr Parameter kSmooth{"", "--smooth",
                            "Multiply by a factor for each column before quantising", true};
constexpr Parameter kTop{"", "-k", "The values to pick from each row"};
constexpr Parameter kSoftmax{"", "--softmax", "Return the values of the row's softmax", true};
constexpr Parameter kFunction{"", "--function", "Such as copy (default), gelu or add"};
constexpr Parameter kOrder = list_parameter(
    "", "--order", "The output's dimensions, from the slowest in memory to the fastest");
constexpr Parameter kInterleaved{"", "--interleaved", "Pair neighbouring features", true};
constexpr Parameter kExperts{"", "--experts", "The count of experts"};
constexpr Parameter kUnit{"", "--unit",
                          "The entries that each expert's group is padded to (default 32)"};

Problem read_norm(const Arguments& arguments, DataType type) {
  const Lengths lengths = read_lengths(arguments);
  const std::vector<int> dims = read_dims(arguments, kReduce, lengths.size());
  NormProblem problem = make_norm(type, lengths, dims, dims);
  problem.kind = read_enum<NormKind>(arguments, kKind);
  if (problem.kind != NormKind::standard) problem.beta.reset();
  if (arguments.has(kResidual)) {
    problem.residual = problem.x;
    problem.sum = problem.y;
  }
  if (arguments.has(kSmooth)) problem.smooth = Shape(f32, only(lengths, dims)).in();
  if (arguments.has(kQuantized)) {
    problem.y.reset();
    problem.q = Shape(read_type(arguments, kQuantized, i8), lengths);
    problem.scale = Shape(f32, without(lengths, dims));
  }
  return problem;
}

Problem read_norm_backward(const Arguments& arguments, DataType type) {
  const Lengths lengths = read_lengths(arguments);
  const std::vector<int> dims = read_dims(arguments, kReduce, lengths.size());
  NormBackwardProblem problem = make_norm_backward(type, lengths, dims, dims);
  problem.kind = read_enum<NormKind>(arguments, kKind);
  if (problem.kind != NormKind::standard) problem.mean.reset();
  if (arguments.has(kParameters)) {
    problem.mean = problem.inv_std = std::nullopt;
    problem.dgamma = Shape(type, only(lengths, dims));
    if (problem.kind == NormKind::standard) problem.dbeta = problem.dgamma;
  }
  return problem;
}

Problem read_softmax_backward(const Arguments& arguments, DataType type) {
  const Shape y(type, read_lengths(arguments));
  return SoftmaxBackwardProblem{y.in(), y.in(), read_dims(arguments, kReduce, y.lengths.size()), y};
}

Problem read_activation_backward(const Arguments& arguments, DataType type) {
  const Shape x(type, read_lengths(arguments, 2, 2));
  const Shape bias(type, {1, x.lengths[1]});
  ActivationBackwardProblem problem{
      read_enum<ElementwiseOp>(arguments, kActivation), x.in(), x.in(), {0}, x, bias};
  if (arguments.has(kGated))
    std::tie(problem.up, problem.dup, problem.dup_bias) = std::tuple(x.in(), x, bias);
  return problem;
}

CrossEntropyProblem read_cross_entropy(const Arguments& arguments, DataType type) {
  const Shape logits(type, read_lengths(arguments, 2));
  const Shape per_row(type == f64 ? f64 : f32, without(logits.lengths, {1}));
  const Shape one(per_row.type, Lengths(logits.lengths.size(), 1));
  const Targets targets{.target = Shape(i32, per_row.lengths).in(),
                        .label_smoothing = arguments.reals(kSmoothing, {0})[0]};
  return {logits.in(), 1, targets, per_row, per_row, per_row, one, one, true};
}

Problem read_cross_entropy_backward(const Arguments& arguments, DataType type) {
  const CrossEntropyProblem forward = read_cross_entropy(arguments, type);
  const InputTensor per_row = as_input(forward.losses);
  return CrossEntropyBackwardProblem{forward.logits,
                                     1,
                                     forward.targets,
                                     per_row,
                                     per_row,
                                     per_row,
                                     {},
                                     Shape(type, forward.logits.lengths)};
}

Problem read_quantize(const Arguments& arguments, DataType type) {
  const Lengths lengths = read_lengths(arguments);
  const std::vector<int> dims = read_dims(arguments, kReduce, lengths.size());
  QuantizeProblem problem{.x = Shape(type, lengths).in(),
                          .reduce_dims = dims,
                          .q = Shape(read_type(arguments, kQuantized, i8), lengths),
                          .scale = Shape(f32, without(lengths, dims))};
  if (arguments.has(kSmooth)) problem.smooth = Shape(f32, only(lengths, dims)).in();
  return problem;
}

Problem read_topk(const Arguments& arguments, DataType type) {
  const Lengths lengths = read_lengths(arguments);
  Lengths results = lengths;
  results.back() = arguments.integer(kTop, {0});
  const bool softmax = arguments.has(kSoftmax);
  return TopkProblem{.x = Shape(type, lengths).in(),
                     .dim = static_cast<int>(lengths.size()) - 1,
                     .values = Shape(softmax ? f32 : type, results),
                     .indices = Shape(i32, results),
                     .softmax = softmax};
}

Problem read_elementwise(const Arguments& arguments, DataType type) {
  const Shape x(type, read_lengths(arguments));
  ElementwiseProblem problem{.op = read_enum<ElementwiseOp>(arguments, kFunction), .y = x};
  problem.inputs.assign(ck_tile::input_count(problem.op), x.in());
  if (arguments.has(kOrder)) {
    const std::vector<int> order = read_dims(arguments, kOrder, x.lengths.size());
    if (order.size() != x.lengths.size()) arguments.reject(kOrder, "it must name every dimension");
    problem.y = Shape(type, x.lengths, order);
  }
  return problem;
}

Problem read_rope(const Arguments& arguments, DataType type) {
  const Shape x(type, read_lengths(arguments, 4, 4));
  const Shape table(type, {1, x.lengths[1], 1, x.lengths[3] / 2});
  return RopeProblem{x.in(), table.in(), table.in(), x, arguments.has(kInterleaved)};
}

Problem read_dropout(const Arguments& arguments, DataType type) {
  const Shape x(type, read_lengths(arguments));
  return DropoutProblem{x.in(), Shape(i8, x.lengths).in(), x, 0.1};
}

Problem read_mask(const Arguments& arguments, DataType type) {
  const Shape x(type, read_lengths(arguments, 2));
  return MaskProblem{x.in(), x};
}

Problem read_scatter_add(const Arguments& arguments, DataType type) {
  const Lengths lengths = read_lengths(arguments, 2, 2);
  return ScatterAddProblem{Shape(type, {lengths[0]}).in(), Shape(i32, {lengths[0]}).in(),
                           Shape(type, {lengths[1]})};
}

Problem read_moe_sorting(const Arguments& arguments, DataType /*type*/) {
  read_lengths(arguments, 2, 2);
  const Lengths pairs = arguments.integers(kLength, {0, (1 << 24) - 1});
  const auto experts = static_cast<int>(arguments.integer(kExperts, {0}));
  const auto unit = static_cast<int>(arguments.integer(kUnit, {1}, 32));
  const std::int64_t capacity = moe_sorting_capacity(pairs[0], pairs[1], experts, unit);
  return MoeSortingProblem{Shape(i32, pairs).in(),
                           Shape(f32, pairs).in(),
                           experts,
                           unit,
                           Shape(i32, {capacity}),
                           Shape(f32, {capacity}),
                           Shape(i32, {ck_tile::ceil_div(capacity, unit)}),
                           Shape(i32, {1})};
}

}  // namespace

std::vector<Operation> sweep_operations() {
  const char* const images = "The lengths are N, C and the image's. Channels are last in memory.";
  const char* const classes = "The second length is that of the classes.";
  return operations_of({
      recipe<NormProblem>("Layer or RMS norm, with a residual and quantisation",
                          {&kLength, &kReduce, &kKind, &kResidual, &kQuantized, &kSmooth},
                          read_norm),
      recipe<NormBackwardProblem>("The gradients of a norm",
                                  {&kLength, &kReduce, &kKind, &kParameters}, read_norm_backward),
      recipe<SoftmaxBackwardProblem>("The gradient of a softmax", {&kLength, &kReduce},
                                     read_softmax_backward),
      recipe<ActivationBackwardProblem>("The gradients of an activation and of its bias",
                                        {&kLength, &kActivation, &kGated}, read_activation_backward,
                                        "The lengths are the rows and the columns."),
      recipe<CrossEntropyProblem>("The mean cross entropy of logits", {&kLength, &kSmoothing},
                                  read_cross_entropy, classes),
      recipe<CrossEntropyBackwardProblem>("The gradient of a cross entropy",
                                          {&kLength, &kSmoothing}, read_cross_entropy_backward,
                                          classes),
      recipe<QuantizeProblem>("Row-wise quantisation", {&kLength, &kReduce, &kQuantized, &kSmooth},
                              read_quantize),
      recipe<TopkProblem>("Top-k, or top-k softmax, along the last dimension",
                          {&kLength, &kTop, &kSoftmax}, read_topk),
      recipe<ElementwiseProblem>("Element-wise functions and permutations",
                                 {&kLength, &kFunction, &kOrder}, read_elementwise),
      recipe<RopeProblem>("Rotary position embedding", {&kLength, &kInterleaved}, read_rope,
                          "The lengths are batch, sequence, heads and features."),
      recipe<DropoutProblem>("Dropout, from given random bytes", {&kLength}, read_dropout),
      recipe<MaskProblem>("A causal or windowed mask", {&kLength}, read_mask),
      recipe<PoolProblem>(
          "Max or average pooling", window_flags() + Parameters{&kPoolOp, &kIndices},
          [](const Arguments& arguments, DataType type) {
            return Images::read(arguments).pool(type, read_pool_op(arguments),
                                                arguments.boolean(kIndices, false));
          },
          images),
      recipe<PoolBackwardProblem>(
          "The gradient of a pool", window_flags() + Parameters{&kPoolOp},
          [](const Arguments& arguments, DataType type) {
            return Images::read(arguments).pool_backward(type, read_pool_op(arguments));
          },
          images),
      recipe<Im2colProblem>(
          "Image to columns", window_flags(),
          [](const Arguments& arguments, DataType type) {
            return Images::read(arguments).im2col(type);
          },
          images),
      recipe<Col2imProblem>(
          "Columns to image", window_flags(),
          [](const Arguments& arguments, DataType type) {
            return reversed(Images::read(arguments).im2col(type));
          },
          images),
      recipe<ScatterAddProblem>("Sums of elements by index", {&kLength}, read_scatter_add,
                                "The lengths are those of x and of y."),
      recipe<MoeSortingProblem>("Tokens grouped by expert", {&kLength, &kExperts, &kUnit},
                                read_moe_sorting,
                                "The lengths are the tokens and the experts of each."),
  });
}

}  // namespace ck::profiler
