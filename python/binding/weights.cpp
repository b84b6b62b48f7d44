#include "weights.hpp"

#include <nanobind/stl/tuple.h>

#include <climits>

#include "platform/f8_encodings.hpp"

namespace ck::python {

using std::int64_t;
using enum DataType;

InputTensor input_of_rank(std::size_t rank, Call& call, nb::handle array, const char* name) {
  InputTensor tensor = call.input(array, name);
  if (tensor.lengths.size() != rank) {
    raise_wrong_shape(name, tensor.lengths, ", and must have ", rank, " dimensions");
  }
  return tensor;
}

std::optional<InputTensor> scales_of(Call& call, nb::handle array, const char* name,
                                     int vector_dim) {
  if (array.is_none()) return {};
  const InputTensor given = input_of(f32, call, array, name);
  const InputTensor matrix = with_rank(2, given);
  return given.lengths.size() == 1 && vector_dim == 0 ? transposed(matrix, 0) : matrix;
}

std::pair<DataType, WeightFormat> format_named(nb::handle format, DataType given) {
  const std::string name = text_of(format, "format");
  if (name == "int8" || name == "f8")
    return {name == "f8" ? f8_for(given) : i8, WeightFormat::plain};
  if (name == "int4") return {i8, WeightFormat::int4};
  if (name != "int4_interleaved")
    raise_value_error("format is '", name, "', and not int4_interleaved, int4, int8 or f8");
  return {i8, WeightFormat::int4_interleaved};
}

int group_size_of(nb::handle group_size) {
  if (group_size.is_none()) return kLongest;
  const int64_t size = whole_number(group_size, "group_size");
  if (size <= 0 || size > INT_MAX || size % 16 != 0) {
    raise_value_error(
        "group_size is ", size,
        ", and must be a positive multiple of 16 below 2^31, or None for whole columns");
  }
  return static_cast<int>(size);
}

Lengths data_lengths(int64_t k, int64_t n, DataType type, bool is_preshuffled) {
  if (is_preshuffled) return packed_lengths(k, n, type, Packing::preshuffled);
  return {n, packed_lengths(k, n, type)[0]};
}

InputTensor scale_input(Call& call, nb::handle array, const char* name, DataType of_bytes) {
  const std::string_view type = Framework::of(array, name).type_name(array);
  if (type == "uint8") return call.byte_input(array, name, of_bytes);
  if (type == "float8_e8m0fnu") return call.byte_input(array, name, e8m0);
  return float_input(call, array, name);
}

Weights Weights::read(Call& call, const nb::tuple& fields, const WeightNames& names,
                      bool has_experts) {
  using Any = nb::handle;
  const auto [data, scales, zeros, factor, format_name, k, n, group_size] =
      nb::cast<std::tuple<Any, Any, Any, Any, Any, Any, Any, Any>>(fields);
  const std::string format = text_of(format_name, "format");
  const bool is_fp4 = format == "mxfp4" || format == "nvfp4";
  Weights w{.data = is_fp4 ? call.byte_input(data, names.data, e2m1) : call.input(data, names.data),
            .k = count_between(0, kLongest, k, "weights.shape[0]"),
            .n = count_between(0, kLongest, n, "weights.shape[1]"),
            .group_size = group_size_of(group_size)};
  if (!is_fp4) {
    const auto [type, layout] = format_named(format_name, w.data.type);
    if (format != "f8" || w.data.type != f8_ocp) with_type(type, w.data, names.data);
    w.format = layout;
  }
  if (!has_experts && w.data.lengths.size() == 5)
    raise_wrong_shape(names.data, w.data.lengths, ", with experts in front: use fused_experts");
  const auto of_each_expert = [&](Lengths lengths) {
    if (has_experts)
      lengths.insert(lengths.begin(), w.data.lengths.empty() ? 1 : w.data.lengths[0]);
    return lengths;
  };
  const Lengths groups = of_each_expert({ck_tile::ceil_div(w.k, w.group_size), w.n});
  const auto grouped = [&](InputTensor tensor, const char* name) {
    return broadcastable(std::move(tensor), name, groups, ": [K / group_size, N]");
  };
  if (!scales.is_none()) {
    const DataType of_bytes = format == "nvfp4" ? f8_ocp : e8m0;
    w.scales = grouped(scale_input(call, scales, names.scales, of_bytes), names.scales);
  }
  if (const auto given = optional_input_of(i8, call, zeros, names.zeros))
    w.zeros = grouped(*given, names.zeros);
  if (const auto given = optional_input_of(f32, call, factor, names.factor))
    w.factor = broadcastable(*given, names.factor, of_each_expert({w.n}));

  const Lengths lengths = of_each_expert(data_lengths(w.k, w.n, weight_type(w.data.type, w.format),
                                                      w.data.lengths.size() > groups.size() + 1));
  if (w.data.lengths != lengths) {
    raise_wrong_shape(names.data, w.data.lengths, ", but weights of ", shape_text({w.k, w.n}),
                      " in the format ", format, " need ", shape_text(lengths));
  }
  return w;
}

}  // namespace ck::python
