// Reading the fields of `PackedWeights`.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "arguments.hpp"

namespace ck::python {

/// The library's limit on K and N.
inline constexpr int kLongest = 1 << 30;

InputTensor input_of_rank(std::size_t rank, Call& call, nb::handle array, const char* name);

/// A matrix of f32, or None. A vector runs along `vector_dim`.
std::optional<InputTensor> scales_of(Call& call, nb::handle array, const char* name,
                                     int vector_dim);

/// "f8" keeps the encoding of weights that are `given` in f8, and is otherwise the device's.
std::pair<DataType, WeightFormat> format_named(nb::handle format, DataType given = DataType::f32);

/// None is one group for all of K.
int group_size_of(nb::handle group_size);

/// The shape of one matrix in `PackedWeights.data`.
Lengths data_lengths(std::int64_t k, std::int64_t n, DataType type, bool is_preshuffled);

/// Scales of any type. Those of one byte hold `of_bytes`, unless they are 8-bit floats.
InputTensor scale_input(Call& call, nb::handle array, const char* name,
                        DataType of_bytes = DataType::e8m0);

/// The names of the arrays of `PackedWeights`, for messages.
struct WeightNames {
  const char* data;
  const char* scales;
  const char* zeros;
  const char* factor;
};

/// With the shapes of `PackedWeights`, which may all have a dimension of experts in front.
struct Weights {
  InputTensor data;
  std::optional<InputTensor> scales = {};
  std::optional<InputTensor> zeros = {};
  std::optional<InputTensor> factor = {};
  WeightFormat format = WeightFormat::plain;
  std::int64_t k = 0;
  std::int64_t n = 0;
  int group_size = kLongest;

  /// `fields` are those of `_quant.fields_of`.
  static Weights read(Call& call, const nb::tuple& fields, const WeightNames& names,
                      bool has_experts);
};

}  // namespace ck::python
