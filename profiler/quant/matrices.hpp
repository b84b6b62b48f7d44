// The matrices of a scaled or a sparse GEMM, from the flags that all of those take.
#pragma once

#include <cstdint>
#include <tuple>

#include "profiler/gemm/parameters.hpp"
#include "profiler/sweep/parameters.hpp"

namespace ck::profiler {

inline constexpr Parameter kResultType{"", "--dtype-c",
                                       "The type of C (default: bf16, or A's if it has 16 bits)"};

inline std::int64_t size(const Arguments& arguments, const Parameter& parameter) {
  return arguments.integer(parameter, {0});
}

/// The matrices of a GEMM, of which only B may hold another type than A.
struct Matrices {
  const Arguments& arguments;
  DataType type;
  std::int64_t m = size(arguments, kM);
  std::int64_t n = size(arguments, kN);
  std::int64_t k = size(arguments, kK);
  std::size_t layout = arguments.choice(kLayout, {"tt", "tn", "nt", "nn"}, 1);

  Shape matrix(DataType of, const Lengths& lengths, bool is_row_major,
               const Parameter& stride) const {
    Shape shape = is_row_major ? Shape(of, lengths) : Shape(of, lengths, {1, 0});
    const std::int64_t leading = arguments.integer(stride, {}, -1);
    if (leading >= 0) shape.strides[is_row_major ? 0 : 1] = leading;
    return shape;
  }
  InputTensor a(const Lengths& lengths) const {
    return matrix(type, lengths, layout < 2, kStrideA).in();
  }
  InputTensor b(DataType of, const Lengths& lengths) const {
    return matrix(of, lengths, layout % 2 == 0, kStrideB).in();
  }
  Shape c() const {
    return matrix(read_type(arguments, kResultType, size_of(type) == 1 ? DataType::bf16 : type),
                  {m, n}, true, kStrideC);
  }
};

inline ScaledGemmProblem unscaled(const Matrices& sizes, DataType b_type, WeightFormat format,
                                  bool is_preshuffled) {
  return {
      .a = sizes.a({sizes.m, sizes.k / values_in(sizes.type)}),
      .b = is_preshuffled
               ? Shape(b_type, packed_lengths(sizes.k, sizes.n, b_type, Packing::preshuffled)).in()
               : sizes.b(b_type, packed_lengths(sizes.k, sizes.n, b_type)),
      .c = sizes.c(),
      .b_format = format};
}

inline void add_scales(ScaledGemmProblem& p, const Matrices& sizes, ck_tile::QuantType quant,
                       const Lengths& block) {
  using ck_tile::QuantType;
  const std::int64_t blocks = ck_tile::ceil_div(sizes.k, block[2]);
  if (quant == QuantType::RowColQuant || quant == QuantType::TensorQuant) {
    const bool is_one = quant == QuantType::TensorQuant;
    if (size_of(sizes.type) == 1) p.a_scale = Shape(DataType::f32, {is_one ? 1 : sizes.m, 1}).in();
    p.b_scale = Shape(DataType::f32, {1, is_one ? 1 : sizes.n}).in();
  } else {
    std::tie(p.block_m, p.block_n, p.block_k) = std::tie(block[0], block[1], block[2]);
    if (quant != QuantType::BQuantGrouped)
      p.a_scale = Shape(DataType::f32, {ck_tile::ceil_div(sizes.m, block[0]), blocks}).in();
    if (quant != QuantType::AQuantGrouped)
      p.b_scale = Shape(DataType::f32, {blocks, ck_tile::ceil_div(sizes.n, block[1])}).in();
  }
}

}  // namespace ck::profiler
