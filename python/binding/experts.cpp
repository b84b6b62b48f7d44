// The experts of an MoE layer, and a whole layer.
#include <climits>
#include <string>
#include <tuple>

#include "arguments.hpp"
#include "families.hpp"
#include "weights.hpp"

namespace ck::python {
namespace {

using std::int64_t;
using enum DataType;

/// Of the scales of a plain array, along N and K.
constexpr int kBlock = 128;

/// The gates, or the up projections, of a tensor that has both in dimension 1 or broadcasts there.
InputTensor half_of(InputTensor both, int half, int64_t inner) {
  if (both.lengths[1] != 2 * inner) return both;
  both.lengths[1] = inner;
  if (both.data != nullptr)
    both.data =
        static_cast<const char*>(both.data) + half * inner * both.strides[1] * size_of(both.type);
  return both;
}

nb::object fused_moe(nb::handle x, nb::handle logits, nb::handle w1, nb::handle w2, nb::handle topk,
                     bool renormalize, nb::handle w1_scale, nb::handle w2_scale, nb::handle out,
                     nb::handle instance) {
  Call call;
  MoeProblem p{.x = input_of_rank(2, call, x, "x"),
               .logits = call.input(logits, "logits"),
               .gate = input_of_rank(3, call, w1, "w1"),
               .down = input_of_rank(3, call, w2, "w2"),
               .topk = count_between(1, INT_MAX, topk, "topk"),
               .renormalize = renormalize,
               .gate_scale = scales_of(call, w1_scale, "w1_scale", 0),
               .down_scale = scales_of(call, w2_scale, "w2_scale", 0)};
  const int64_t inner = p.down.lengths[2];
  const int64_t experts = p.down.lengths[0];
  if (p.gate.lengths != Lengths{experts, 2 * inner, p.x.lengths[1]}) {
    raise_wrong_shape("w1", p.gate.lengths, ", w2 ", shape_text(p.down.lengths), " and x ",
                      shape_text(p.x.lengths),
                      ", which is not [experts, 2 * inner, hidden], [experts, hidden, inner] and "
                      "[tokens, hidden]");
  }
  p.up = half_of(p.gate, 1, inner);
  p.gate = half_of(p.gate, 0, inner);
  if (p.gate_scale) {
    broadcastable(*p.gate_scale, "w1_scale", {experts, 2 * inner}, ": [experts, 2 * inner]");
    p.up_scale = half_of(*p.gate_scale, 1, inner);
    p.gate_scale = half_of(*p.gate_scale, 0, inner);
  }
  return call.run_into(p, p.out, out, p.x.type, p.x.lengths, instance);
}

/// The matrices of all experts, with scales and zeros as an `ExpertsProblem` has them.
struct Projection : Weights {
  int block_n = 1;
};

/// `fields` are those of `_routing.projection_fields`. A plain array has the format "".
Projection read_projection(Call& call, const nb::tuple& fields, const WeightNames& names,
                           const char* name, const char* scale_name) {
  if (!text_of(fields[4], "format").empty()) {
    Projection packed{Weights::read(call, fields, names, true)};
    packed.scales = transposed(packed.scales, 1);
    packed.zeros = transposed(packed.zeros, 1);
    return packed;
  }
  Projection plain{{.data = input_of_rank(3, call, fields[0], name)}};
  plain.n = plain.data.lengths[1];
  plain.k = plain.data.lengths[2];
  if (const nb::object array = fields[1]; !array.is_none()) {
    InputTensor& scales = plain.scales.emplace(scale_input(call, array, scale_name));
    const Lengths& shape = scales.lengths;
    if (shape.size() == 3 && (shape[1] != plain.n || shape[2] != 1))
      plain.block_n = plain.group_size = kBlock;
    while (scales.lengths.size() < 3) {
      scales.lengths.push_back(1);
      scales.strides.push_back(0);
    }
  }
  return plain;
}

Gate read_gate(nb::handle activation) {
  const std::string name = text_of(activation, "activation");
  using enum Gate;
  for (const auto& [known, gate] :
       {std::pair{"silu", silu}, {"gelu", gelu}, {"fast_gelu", fast_gelu}, {"clamped", clamped}}) {
    if (name == known) return gate;
  }
  raise_value_error("activation is '", name, "', and not silu, gelu, fast_gelu or clamped");
}

nb::object fused_experts(nb::handle x, nb::handle ids, nb::handle weights,
                         const nb::tuple& w1_fields, const nb::tuple& w2_fields, nb::handle w1_bias,
                         nb::handle w2_bias, nb::handle activation, nb::handle limit,
                         bool interleaved, nb::handle out, nb::handle instance) {
  Call call;
  ExpertsProblem p{.x = input_of_rank(2, call, x, "x"),
                   .weights = call.input(weights, "weights"),
                   .gate = read_gate(activation),
                   .limit = real_number(limit, "limit"),
                   .interleaved = interleaved,
                   .w1_bias = call.optional_input(w1_bias, "w1_bias"),
                   .w2_bias = call.optional_input(w2_bias, "w2_bias")};
  std::tie(p.ids, p.ids_high) = call.integer_input(ids, "ids");
  const Projection w1 = read_projection(
      call, w1_fields, {"w1.data", "w1.scales", "w1.zeros", "w1.factor"}, "w1", "w1_scale");
  const Projection w2 = read_projection(
      call, w2_fields, {"w2.data", "w2.scales", "w2.zeros", "w2.factor"}, "w2", "w2_scale");
  // A single scale along K or N broadcasts, whatever the size of its group.
  const auto varies = [](const Projection& w, int dim) {
    return (w.scales && w.scales->lengths[dim] > 1) || (w.zeros && w.zeros->lengths[dim] > 1);
  };
  p.block_n = (varies(w1, 1) ? w1 : w2).block_n;
  p.block_k = (varies(w1, 2) ? w1 : w2).group_size;
  if (w1.format != w2.format || (varies(w2, 1) && w2.block_n != p.block_n) ||
      (varies(w2, 2) && w2.group_size != p.block_k))
    raise_value_error("w1 and w2 differ in their format, or in the groups of their scales");
  const int64_t hidden = p.x.lengths[1];
  if (w1.k != hidden || w2.n != hidden || w1.n != 2 * w2.k || w2.k > kLongest) {
    raise_value_error("w1 maps ", w1.k, " features to ", w1.n, " and w2 maps ", w2.k, " to ", w2.n,
                      ", which is not x's ", hidden, " to 2 * inner, and inner to ", hidden);
  }
  p.inner = static_cast<int>(w2.k);
  p.format = w1.format;
  std::tie(p.w1, p.w1_scale, p.w1_zero, p.w1_factor) =
      std::tie(w1.data, w1.scales, w1.zeros, w1.factor);
  std::tie(p.w2, p.w2_scale, p.w2_zero, p.w2_factor) =
      std::tie(w2.data, w2.scales, w2.zeros, w2.factor);
  return call.run_into(p, p.out, out, p.x.type, p.x.lengths, instance);
}

}  // namespace

void bind_experts(nb::module_& module) {
  define(module, "fused_moe", fused_moe);
  define(module, "fused_experts", fused_experts);
}

}  // namespace ck::python
