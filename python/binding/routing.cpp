// The routing functions of `_routing.py`.
#include <algorithm>
#include <climits>
#include <utility>

#include "arguments.hpp"
#include "families.hpp"
#include "weights.hpp"

namespace ck::python {
namespace {

using std::int64_t;
using enum DataType;

nb::tuple topk_softmax(nb::handle logits, nb::handle k, nb::handle instance) {
  Call call;
  InputTensor x = float_input(call, logits, "logits");
  if (x.type == f64) raise_wrong_type("logits", f64, ", and top-k compares in float32");
  const int dim = last_dim(x, "logits");
  Lengths lengths = x.lengths;
  lengths[dim] = count_between(0, std::min<int64_t>(lengths[dim], INT_MAX), k, "k");
  Result weights = call.output(f32, lengths);
  Result ids = call.output(i32, lengths);
  call.run(TopkProblem{.x = std::move(x),
                       .dim = dim,
                       .values = std::move(weights.tensor),
                       .indices = std::move(ids.tensor),
                       .softmax = true},
           instance);
  return nb::make_tuple(weights.array, ids.array);
}

nb::tuple moe_routing(nb::handle logits, nb::handle topk, nb::handle scoring, nb::handle bias,
                      nb::handle groups, nb::handle top_groups, bool renormalize, nb::handle scale,
                      nb::handle instance) {
  const std::string scores = text_of(scoring, "scoring");
  if (scores != "softmax" && scores != "sigmoid")
    raise_value_error("scoring is '", scores, "', and not softmax or sigmoid");
  Call call;
  RoutingProblem p{.logits = input_of_rank(2, call, logits, "logits"),
                   .scoring = scores == "softmax" ? ExpertScore::softmax : ExpertScore::sigmoid,
                   .bias = call.optional_input(bias, "bias"),
                   .groups = count_between(1, INT_MAX, groups, "groups"),
                   .top_groups = count_between(1, INT_MAX, top_groups, "top_groups"),
                   .renormalize = renormalize,
                   .scale = real_number(scale, "scale")};
  const Lengths lengths{p.logits.lengths[0], count_between(1, 255, topk, "topk")};
  const Result weights = call.output(f32, lengths);
  const Result ids = call.output(i32, lengths);
  p.weights = weights.tensor;
  p.ids = ids.tensor;
  call.run(std::move(p), instance);
  return nb::make_tuple(weights.array, ids.array);
}

nb::tuple moe_sorting(nb::handle topk_ids, nb::handle weights, nb::handle experts,
                      nb::handle unit_size, nb::handle expert_mask, nb::handle moe_buf,
                      nb::handle instance) {
  Call call;
  MoeSortingProblem p{input_of(i32, call, topk_ids, "topk_ids"),
                      input_of(f32, call, weights, "weights"),
                      count_between(0, INT_MAX, experts, "num_experts"),
                      count_between(1, INT_MAX, unit_size, "unit_size")};
  p.expert_mask = optional_input_of(i32, call, expert_mask, "expert_mask");
  if (!moe_buf.is_none()) p.moe_buf = call.output(moe_buf, "moe_buf");
  const Lengths& pairs = p.topk_ids.lengths;
  // What is beyond the format is left for the library to explain, without allocating it.
  int64_t capacity = pairs.size() == 2 && pairs[1] < 256
                         ? moe_sorting_capacity(pairs[0], pairs[1], p.experts, p.unit_size)
                         : 0;
  if (capacity > INT_MAX) capacity = 0;

  nb::list arrays;
  const auto output = [&](DataType type, int64_t length) {
    Result result = call.output(type, {length});
    arrays.append(result.array);
    return std::move(result.tensor);
  };
  p.token_ids = output(i32, capacity);
  p.sorted_weights = output(f32, capacity);
  p.expert_ids = output(i32, ck_tile::ceil_div(capacity, p.unit_size));
  p.total = output(i32, 1);
  call.run(std::move(p), instance);
  return nb::tuple(arrays);
}

}  // namespace

void bind_routing(nb::module_& module) {
  define(module, "topk_softmax", topk_softmax);
  define(module, "moe_routing", moe_routing);
  define(module, "moe_sorting", moe_sorting);
}

}  // namespace ck::python
