// The types and layouts that a file of timings is named after, as in "bf16_tn".
#pragma once

#include <map>
#include <string>

#include "ck/problem.hpp"

namespace ck::calibration {

/// Throws `std::out_of_range` for another name.
inline GemmKind kind_named(const std::string& name) {
  using enum DataType;
  const std::map<std::string, std::pair<DataType, DataType>> types{{"bf16", {bf16, bf16}},
                                                                   {"f8", {f8_ocp, bf16}},
                                                                   {"i8", {i8, i32}},
                                                                   {"f32", {f32, f32}},
                                                                   {"f64", {f64, f64}}};
  const std::map<char, MatrixLayout> layouts{{'t', MatrixLayout::row_major},
                                             {'n', MatrixLayout::column_major}};
  const std::size_t split = name.find('_');
  const auto [in, out] = types.at(name.substr(0, split));
  return {in, in, out, layouts.at(name.at(split + 1)), layouts.at(name.at(split + 2))};
}

/// With packed matrices and null pointers.
inline GemmProblem make_problem(const GemmKind& kind, std::int64_t m, std::int64_t n,
                                std::int64_t k) {
  constexpr auto kRows = MatrixLayout::row_major;
  return {.a = {make_matrix<const void>(nullptr, kind.a, m, k, kind.a_layout,
                                        kind.a_layout == kRows ? k : m)},
          .b = {make_matrix<const void>(nullptr, kind.b, k, n, kind.b_layout,
                                        kind.b_layout == kRows ? n : k)},
          .c = make_matrix<void>(nullptr, kind.c, m, n, kRows, n)};
}

}  // namespace ck::calibration
