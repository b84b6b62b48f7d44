// Scaled and sparse GEMMs, and the routines that prepare their operands.
#include <array>
#include <climits>

#include "arguments.hpp"
#include "families.hpp"
#include "platform/f8_encodings.hpp"
#include "weights.hpp"

namespace ck::python {
namespace {

using std::int64_t;
using enum DataType;

constexpr WeightNames kNames{"weights.data", "weights.scales", "weights.zeros", "weights.factor"};

void require_same_depth(int64_t columns_of_a, const InputTensor& b) {
  if (columns_of_a != b.lengths[0])
    raise_value_error("a has ", columns_of_a, " columns, and b has ", b.lengths[0], " rows");
}

const char* packed_dtype_name(nb::handle format) { return dtype_name(format_named(format).first); }

nb::list float8_names() {
  nb::list names;
  for (const DataType type : kF8Encodings) names.append(dtype_name(type));
  return names;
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
  require_same_depth(p.a.lengths[1], p.b);
  const auto blocks = [&](int64_t count) { return ck_tile::ceil_div(count, p.block_k); };
  // A vector of blocks could as well be meant along K.
  const auto is_matrix = [&](nb::handle scale) { return nb::cast<int>(scale.attr("ndim")) == 2; };
  if (p.a_scale && is_matrix(a_scale) && p.a_scale->lengths[0] == blocks(m)) p.block_m = p.block_k;
  if (p.b_scale && is_matrix(b_scale) && p.b_scale->lengths[1] == blocks(n)) p.block_n = p.block_k;
  p.bias = call.optional_input(bias, "bias");
  return call.run_into(p, p.c, out, bf16, {m, n}, instance);
}

InputTensor mx_matrix(Call& call, nb::handle array, const char* name) {
  const std::string_view type = Framework::of(array, name).type_name(array);
  const bool is_fp4 = type == "uint8" || type == "float4_e2m1fn_x2";
  if (!is_fp4 && type != "float8_e4m3fn")
    raise_type_error(name, " has the type ", type,
                     ", and not float8_e4m3fn, float4_e2m1fn_x2 or uint8");
  InputTensor matrix = call.byte_input(array, name, is_fp4 ? e2m1 : f8_ocp);
  if (matrix.lengths.size() != 2)
    raise_wrong_shape(name, matrix.lengths, ", and must have 2 dimensions");
  return matrix;
}

nb::object mx_gemm(nb::handle a, nb::handle b, nb::handle a_scale, nb::handle b_scale,
                   nb::handle bias, nb::handle out, nb::handle instance) {
  Call call;
  ScaledGemmProblem p{.a = mx_matrix(call, a, "a"),
                      .b = mx_matrix(call, b, "b"),
                      .a_scale = call.byte_input(a_scale, "a_scale", e8m0),
                      .b_scale = call.byte_input(b_scale, "b_scale", e8m0),
                      .block_k = 32,
                      .bias = call.optional_input(bias, "bias")};
  return call.run_into(p, p.c, out, bf16, {p.a.lengths[0], p.b.lengths[1]}, instance);
}

/// With all dimensions but the last as one. The tensor broadcasts to `lengths`.
template <class Tensor>
Tensor as_rows(Tensor tensor, const Lengths& lengths, const char* name) {
  int64_t rows = 1;
  int64_t stride = 0;
  for (auto dim = std::ssize(lengths) - 2; dim >= 0; --dim) {
    const int64_t own = tensor.lengths[dim] == 1 ? 0 : tensor.strides[dim];
    if (rows == 1) stride = own;
    if (lengths[dim] > 1 && rows > 0 && own != stride * rows)
      raise_value_error("the rows of ", name, " are not evenly spaced: make it contiguous");
    rows *= lengths[dim];
  }
  tensor.lengths = {rows, tensor.lengths.back()};
  tensor.strides = {stride, tensor.strides.back()};
  return tensor;
}

/// Sets the fields of B, which two problems name alike.
void set_b(auto& problem, Weights weights) {
  problem.b = weights.data.lengths.size() == 2 ? transposed(weights.data, 0) : weights.data;
  problem.b_format = weights.format;
  problem.b_scale = std::move(weights.scales);
  problem.b_zero = std::move(weights.zeros);
  problem.b_factor = std::move(weights.factor);
  problem.block_k = weights.group_size;
}

nb::object weight_only_gemm(nb::handle a_array, const nb::tuple& fields, nb::handle bias,
                            nb::handle activation, nb::handle expression, const nb::tuple& ds,
                            bool gated, nb::handle out, nb::handle instance) {
  constexpr std::array kDs{"ds[0]", "ds[1]", "ds[2]"};
  if (ds.size() > kDs.size()) raise_value_error("ds may hold ", kDs.size(), " arrays");
  Call call;
  const InputTensor a = call.input(a_array, "a");
  Weights weights = Weights::read(call, fields, kNames, false);
  require_16_bits(a, "a");
  if (const int64_t k = a.lengths[last_dim(a, "a")]; k != weights.k)
    raise_value_error("a has ", k, " columns, and the weights have ", weights.k, " rows");
  if (gated && weights.n % 2 != 0)
    raise_value_error("the weights have ", weights.n,
                      " columns, and a gated product needs an even number");
  Lengths lengths = a.lengths;
  lengths.back() = gated ? weights.n / 2 : weights.n;

  ScaledGemmProblem p{.a = as_rows(a, a.lengths, "a"), .bias = call.optional_input(bias, "bias")};
  set_b(p, std::move(weights));
  for (const nb::handle d : ds) {
    const char* name = kDs.at(p.ds.size());
    p.ds.push_back(as_rows(broadcastable(call.input(d, name), name, lengths), lengths, name));
  }
  add_last_steps(p, activation, expression, ds, gated);
  Result c = call.result(out, a.type, lengths);
  p.c = as_rows(std::move(c.tensor), lengths, "out");
  call.run(std::move(p), instance);
  return std::move(c.array);
}

/// `out` is [N, K].
void unpack_weights(const nb::tuple& fields, nb::handle out) {
  Call call;
  const Weights weights = Weights::read(call, fields, kNames, false);
  UnpackWeightsProblem p{.weights =
                             transposed(call.output(out, "out", {weights.n, weights.k}).tensor, 0)};
  set_b(p, weights);
  call.run(std::move(p), nb::none());
}

/// Returns the array of packed bytes.
nb::object run_packing(Call& call, PackWeightsProblem p, DataType type, bool preshuffle) {
  const Lengths& shape = p.weights.lengths;
  Result packed =
      call.output(type, data_lengths(shape[0], shape[1], weight_type(type, p.format), preshuffle));
  p.packed = preshuffle ? packed.tensor : transposed(packed.tensor, 0);
  call.run(std::move(p), nb::none());
  return std::move(packed.array);
}

nb::tuple quantize_weights(nb::handle weights, nb::handle format, nb::handle group_size,
                           bool preshuffle) {
  Call call;
  PackWeightsProblem p{.weights = input_of_rank(2, call, weights, "weights")};
  // Only now is the weights' device the current one.
  const auto [type, layout] = format_named(format);
  p.format = layout;
  p.group_size = group_size_of(group_size);
  const Lengths& shape = p.weights.lengths;
  const Result scales = call.output(f32, {ck_tile::ceil_div(shape[0], p.group_size), shape[1]});
  p.scale = scales.tensor;
  return nb::make_tuple(run_packing(call, std::move(p), type, preshuffle), scales.array);
}

/// It only checks the scales, which the caller keeps as they are.
nb::object pack_weights(nb::handle weights, nb::handle scales, nb::handle format,
                        nb::handle group_size, bool preshuffle) {
  Call call;
  const InputTensor given = input_of_rank(2, call, weights, "weights");
  const auto [type, layout] = format_named(format, given.type);
  if (given.type != type) {
    raise_type_error("weights has the type ", dtype_name(given.type), ", and must have ",
                     dtype_name(type), " for this format: quantize_weights takes floats");
  }
  const Lengths groups{ck_tile::ceil_div(given.lengths[0], group_size_of(group_size)),
                       given.lengths[1]};
  if (!scales.is_none())
    broadcastable(scale_input(call, scales, "scales"), "scales", groups, ": [K / group_size, N]");
  return run_packing(call, {.weights = given, .format = layout}, type, preshuffle);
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
  return nb::make_tuple(values.array, positions.array, violation.array);
}

nb::object sparse_gemm(nb::handle a, nb::handle positions, nb::handle columns, nb::handle b,
                       nb::handle out, nb::handle instance) {
  Call call;
  const bool is_compressed = !positions.is_none() || !columns.is_none();
  SparseGemmProblem p{input_of_rank(2, call, a, is_compressed ? "a.values" : "a"),
                      input_of_rank(2, call, b, "b")};
  if (is_compressed) p.positions = call.input(positions, "a.positions");
  require_same_depth(is_compressed ? whole_number(columns, "a.columns") : p.a.lengths[1], p.b);
  return call.run_into(p, p.c, out, p.a.type, {p.a.lengths[0], p.b.lengths[1]}, instance);
}

}  // namespace

void bind_quant(nb::module_& module) {
  define(module, "scaled_gemm", scaled_gemm);
  define(module, "weight_only_gemm", weight_only_gemm);
  define(module, "mx_gemm", mx_gemm);
  define(module, "unpack_weights", unpack_weights);
  define(module, "packed_dtype_name", packed_dtype_name);
  define(module, "float8_names", float8_names);
  define(module, "quantize_weights", quantize_weights);
  define(module, "pack_weights", pack_weights);
  define(module, "compress_sparse", compress_sparse);
  define(module, "sparse_gemm", sparse_gemm);
}

}  // namespace ck::python
