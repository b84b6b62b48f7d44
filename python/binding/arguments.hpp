// Reading numbers and typed arrays. `name` is that of the Python argument, for messages.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "call.hpp"
#include "errors.hpp"
#include "runtime/tensors.hpp"

namespace ck::python {

using Lengths = std::vector<std::int64_t>;

/// Clamps a huge value, for the caller to refuse.
inline std::int64_t whole_number(nb::handle value, const char* name) {
  if (PyIndex_Check(value.ptr()) == 0)
    raise_type_error(name, " must be an int, not ", nb::inst_name(value).c_str());
  const std::int64_t number = PyNumber_AsSsize_t(value.ptr(), nullptr);
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  return number;
}

inline int count_between(std::int64_t least, std::int64_t most, nb::handle value,
                         const char* name) {
  const std::int64_t count = whole_number(value, name);
  if (count < least || count > most)
    raise_value_error(name, " is ", nb::str(value).c_str(), ", and must be from ", least, " to ",
                      most);
  return static_cast<int>(count);
}

inline double real_number(nb::handle value, const char* name) {
  double number = 0;
  if (!nb::try_cast(value, number))
    raise_type_error(name, " must be a float, not ", nb::inst_name(value).c_str());
  return number;
}

template <class... Parts>
[[noreturn]] void raise_wrong_type(const char* name, DataType type, const Parts&... parts) {
  raise_type_error(name, " has the type ", dtype_name(type), parts...,
                   ": convert it with .to() or .astype()");
}

template <class Tensor>
Tensor with_type(DataType type, Tensor tensor, const char* name) {
  if (tensor.type != type)
    raise_wrong_type(name, tensor.type, ", and must have ", dtype_name(type));
  return tensor;
}

inline InputTensor input_of(DataType type, Call& call, nb::handle array, const char* name) {
  return with_type(type, call.input(array, name), name);
}

inline std::optional<InputTensor> optional_input_of(DataType type, Call& call, nb::handle array,
                                                    const char* name) {
  if (array.is_none()) return {};
  return input_of(type, call, array, name);
}

template <class Tensor>
Tensor with_floats(Tensor tensor, const char* name) {
  if (tensor.type == DataType::i8 || tensor.type == DataType::i32)
    raise_wrong_type(name, tensor.type, ", and must hold floats");
  return tensor;
}

inline InputTensor float_input(Call& call, nb::handle array, const char* name) {
  return with_floats(call.input(array, name), name);
}

inline int last_dim(const InputTensor& tensor, const char* name) {
  if (tensor.lengths.empty()) raise_value_error(name, " has no dimensions");
  return static_cast<int>(tensor.lengths.size()) - 1;
}

inline void require_16_bits(const InputTensor& tensor, const char* name) {
  if (size_of(tensor.type) != 2)
    raise_wrong_type(name, tensor.type, ", and must have float16 or bfloat16");
}

/// Adds dimensions of length 1 in front, as NumPy's broadcasting does.
template <class Tensor>
Tensor with_rank(std::size_t rank, Tensor tensor) {
  while (tensor.lengths.size() < rank) tensor = make_batch(std::move(tensor), 1, 0);
  return tensor;
}

/// With ones in front, up to the rank of `lengths`, to which it must broadcast.
inline InputTensor broadcastable(InputTensor tensor, const char* name, const Lengths& lengths,
                                 const char* hint = "") {
  const auto fits = [](std::int64_t own, std::int64_t wanted) { return own == wanted || own == 1; };
  if (tensor.lengths.size() > lengths.size() ||
      !std::equal(tensor.lengths.rbegin(), tensor.lengths.rend(), lengths.rbegin(), fits)) {
    raise_wrong_shape(name, tensor.lengths, ", which does not broadcast to ", shape_text(lengths),
                      hint);
  }
  return with_rank(lengths.size(), std::move(tensor));
}

/// The wider of the two, but never 8 bits, which few sums fit.
inline DataType product_type(DataType a, DataType b) {
  const DataType wider = size_of(a) < size_of(b) ? b : a;
  if (size_of(wider) > 1) return wider;
  return wider == DataType::i8 ? DataType::i32 : DataType::bf16;
}

/// As in PyTorch, allowing TF32 changes only products of f32.
inline std::optional<DataType> compute_type_of(DataType a, DataType b, bool tf32) {
  if (tf32 && a == DataType::f32 && b == a) return DataType::tf32;
  return {};
}

inline StepKind read_activation(nb::handle activation) {
  const std::string name = text_of(activation, "activation");
  using enum StepKind;
  for (const auto& [known, kind] : {std::pair{"relu", relu},
                                    {"gelu", gelu},
                                    {"fast_gelu", fast_gelu},
                                    {"silu", silu},
                                    {"sigmoid", sigmoid},
                                    {"tanh", tanh}}) {
    if (name == known) return kind;
  }
  raise_value_error("activation is '", name,
                    "', and not relu, gelu, fast_gelu, silu, sigmoid or tanh");
}

/// Appends the steps that follow a product's bias. `ds` are the arrays that `expression` reads.
inline void add_last_steps(auto& problem, nb::handle activation, nb::handle expression,
                           const nb::tuple& ds, bool gated) {
  if (expression.is_none() && !ds.empty())
    raise_value_error("ds needs an epilogue that reads them");
  if (!expression.is_none() && gated) raise_value_error("a gated product takes no epilogue");
  const StepKind activate = activation.is_none() ? StepKind::scale : read_activation(activation);
  if (gated) problem.gate = {activate};
  if (!activation.is_none() && !gated) problem.epilogue.push_back({activate});
  if (!expression.is_none())
    problem.epilogue.push_back(
        {.kind = StepKind::expression, .text = text_of(expression, "epilogue")});
}

}  // namespace ck::python
