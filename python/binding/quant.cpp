// Scaled and sparse GEMMs, the routines that prepare their operands, and an MoE layer.
#include <nanobind/stl/optional.h>

#include <algorithm>
#include <climits>

#include "arguments.hpp"
#include "families.hpp"

namespace ck::python {
namespace {

using std::int64_t;
using enum DataType;

constexpr DataType kF8 = CK_FP8_TYPE_FNUZ ? f8_fnuz : f8_ocp;

InputTensor input_of_rank(std::size_t rank, Call& call, nb::handle array, const char* name) {
  InputTensor tensor = call.input(array, name);
  if (tensor.lengths.size() != rank) {
    raise_wrong_shape(name, tensor.lengths, ", and must have ", rank, " dimensions");
  }
  return tensor;
}

/// A vector runs along `vector_dim`.
std::optional<InputTensor> scales_of(Call& call, nb::handle array, const char* name,
                                     int vector_dim) {
  if (array.is_none()) return {};
  const InputTensor given = input_of(f32, call, array, name);
  const InputTensor matrix = with_rank(2, given);
  return given.lengths.size() == 1 && vector_dim == 0 ? transposed(matrix, 0) : matrix;
}

std::pair<DataType, WeightFormat> format_named(nb::handle format) {
  const std::string name = text_of(format, "format");
  if (name == "int8" || name == "f8") return {name == "f8" ? kF8 : i8, WeightFormat::plain};
  if (name == "int4") return {i8, WeightFormat::int4};
  if (name != "int4_interleaved")
    raise_value_error("format is '", name, "', and not int4_interleaved, int4, int8 or f8");
  return {i8, WeightFormat::int4_interleaved};
}

template <class P>
nb::object run_into(Call& call, P& problem, OutputTensor& field, nb::handle out, DataType type,
                    const Lengths& lengths, nb::handle instance) {
  Result result = call.result(out, type, lengths);
  field = std::move(result.tensor);
  call.run(std::move(problem), instance);
  return std::move(result.array);
}

nb::object scaled_gemm(nb::handle a, nb::handle b, nb::handle a_scale, nb::handle b_scale,
                       nb::handle block, nb::handle bias, nb::handle out, nb::handle instance) {
  Call call;
  ScaledGemmProblem p{.a = input_of_rank(2, call, a, "a"),
                      .b = input_of_rank(2, call, b, "b"),
                      .a_scale = scales_of(call, a_scale, "a_scale", 0),
                      .b_scale = scales_of(call, b_scale, "b_scale", 1),
                      .block_k = count_between(1, INT_MAX, block, "block")};
  const int64_t m = p.a.lengths[0];
  const int64_t n = p.b.lengths[1];
  const auto blocks = [&](int64_t count) { return ck_tile::ceil_div(count, p.block_k); };
  // A vector of blocks could as well be meant along K.
  const auto is_matrix = [&](nb::handle scale) {
    return call.input(scale, "scale").lengths.size() == 2;
  };
  if (p.a_scale && is_matrix(a_scale) && p.a_scale->lengths[0] == blocks(m)) p.block_m = p.block_k;
  if (p.b_scale && is_matrix(b_scale) && p.b_scale->lengths[1] == blocks(n)) p.block_n = p.block_k;
  p.bias = call.optional_input(bias, "bias");
  return run_into(call, p, p.c, out, bf16, {m, n}, instance);
}

nb::object weight_only_gemm(nb::handle a, nb::handle data, nb::handle scales, nb::handle format,
                            nb::handle depth, nb::handle columns, nb::handle group_size,
                            nb::handle bias, nb::handle out, nb::handle instance) {
  Call call;
  const auto [type, layout] = format_named(format);
  ScaledGemmProblem p{.a = input_of_rank(2, call, a, "a"),
                      .b = input_of(type, call, data, "weights.data"),
                      .b_scale = scales_of(call, scales, "weights.scales", 1),
                      .block_k = group_size.is_none()
                                     ? 1 << 30
                                     : count_between(1, INT_MAX, group_size, "group_size"),
                      .b_format = layout};
  if (p.b.lengths.size() == 2) p.b = transposed(p.b, 0);
  require_16_bits(p.a, "a");
  if (const int64_t k = whole_number(depth, "K"); k != p.a.lengths[1])
    raise_value_error("a has ", p.a.lengths[1], " columns, and the weights have ", k, " rows");
  p.bias = call.optional_input(bias, "bias");
  return run_into(call, p, p.c, out, p.a.type,
                  {p.a.lengths[0], count_between(0, 1 << 30, columns, "N")}, instance);
}

nb::tuple pack_weights(nb::handle weights, nb::handle format, bool quantizes, nb::handle group_size,
                       bool preshuffle) {
  Call call;
  const auto [type, layout] = format_named(format);
  PackWeightsProblem p{.weights = input_of_rank(2, call, weights, "weights"), .format = layout};
  if (!quantizes) with_type(type, p.weights, "weights");
  if (!group_size.is_none()) p.group_size = count_between(1, INT_MAX, group_size, "group_size");
  const int64_t k = p.weights.lengths[0];
  const int64_t n = p.weights.lengths[1];
  std::vector lengths =
      packed_lengths(k, n, layout, preshuffle ? Packing::preshuffled : Packing::strided);
  if (!preshuffle) std::ranges::reverse(lengths);
  const Result packed = call.output(type, lengths);
  p.packed = preshuffle ? packed.tensor : transposed(packed.tensor, 0);
  Result scales{nb::none(), {}};
  if (quantizes) {
    scales =
        call.output(f32, {ck_tile::ceil_div(k, p.group_size == 0 ? 1 << 30 : p.group_size), n});
    p.scale = scales.tensor;
  }
  call.run(std::move(p), nb::none());
  return nb::make_tuple(packed.array, scales.array, k, n);
}

nb::tuple compress_sparse(nb::handle a) {
  Call call;
  const InputTensor dense = input_of_rank(2, call, a, "a");
  const int64_t m = dense.lengths[0];
  const int64_t k = dense.lengths[1];
  const Result values = call.output(dense.type, sparse_value_lengths(m, k));
  const Result positions = call.output(i32, sparse_position_lengths(m, k));
  const Result violation = call.output(i32, {2});
  call.run(CompressProblem{dense, values.tensor, positions.tensor, violation.tensor}, nb::none());
  return nb::make_tuple(values.array, positions.array, violation.array, k);
}

nb::object sparse_gemm(nb::handle a, nb::handle positions, std::optional<int64_t> depth,
                       nb::handle b, nb::handle out, nb::handle instance) {
  Call call;
  SparseGemmProblem p{input_of_rank(2, call, a, "a"), input_of_rank(2, call, b, "b")};
  p.positions = call.optional_input(positions, "a.positions");
  if (const int64_t k = depth.value_or(p.a.lengths[1]); k != p.b.lengths[0])
    raise_value_error("a has ", k, " columns, and b has ", p.b.lengths[0], " rows");
  return run_into(call, p, p.c, out, p.a.type, {p.a.lengths[0], p.b.lengths[1]}, instance);
}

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
  if (p.gate.lengths[1] != 2 * inner) {
    raise_wrong_shape("w1", p.gate.lengths, " and w2 ", shape_text(p.down.lengths),
                      ", which is not [experts, 2 * inner, hidden] and [experts, hidden, inner]");
  }
  p.up = half_of(p.gate, 1, inner);
  p.gate = half_of(p.gate, 0, inner);
  if (p.gate_scale) {
    if (const int64_t count = p.gate_scale->lengths[1]; count != 1 && count != 2 * inner)
      raise_value_error("w1_scale has ", count, " columns, and must have 1 or ", 2 * inner);
    p.up_scale = half_of(*p.gate_scale, 1, inner);
    p.gate_scale = half_of(*p.gate_scale, 0, inner);
  }
  return run_into(call, p, p.out, out, p.x.type, p.x.lengths, instance);
}

}  // namespace

void bind_quant(nb::module_& module) {
  define(module, "scaled_gemm", scaled_gemm);
  define(module, "weight_only_gemm", weight_only_gemm);
  define(module, "pack_weights", pack_weights);
  define(module, "compress_sparse", compress_sparse);
  define(module, "sparse_gemm", sparse_gemm);
  define(module, "fused_moe", fused_moe);
}

}  // namespace ck::python
