// Turns the template arguments of a GEMM interface into values.
#pragma once

#include <optional>
#include <type_traits>

#include "ck/problem.hpp"
#include "ck/tensor_operation/gpu/device/tensor_layout.hpp"
#include "ck/tensor_operation/gpu/element/element_wise_operation.hpp"
#include "ck/utility/tuple.hpp"

namespace ck::tensor_operation::device::detail {

using element_wise::PassThrough;

/// Nothing for a type, or a layout, that no `Problem` can describe.
template <class T, class = void>
inline constexpr std::optional<DataType> kDataType = std::nullopt;
template <class T>
inline constexpr std::optional<DataType>
    kDataType<T, std::void_t<decltype(ck_tile::detail::DataTypeOf<T>::kValue)>> = data_type_v<T>;

template <class Tag>
inline constexpr std::optional<MatrixLayout> kLayout = std::nullopt;
template <>
inline constexpr std::optional<MatrixLayout> kLayout<tensor_layout::gemm::RowMajor> =
    MatrixLayout::row_major;
template <>
inline constexpr std::optional<MatrixLayout> kLayout<tensor_layout::gemm::ColumnMajor> =
    MatrixLayout::column_major;

struct GemmTypes {
  /// If not, the rest means nothing and the factory's list is empty.
  bool known = false;
  GemmKind kind = {};
  MatrixLayout c_layout = {};

  GemmProblem problem(const void* a, const void* b, void* c, index_t m, index_t n, index_t k,
                      index_t stride_a, index_t stride_b, index_t stride_c) const {
    GemmProblem result;
    result.a = {make_matrix(a, kind.a, m, k, kind.a_layout, stride_a)};
    result.b = {make_matrix(b, kind.b, k, n, kind.b_layout, stride_b)};
    result.c = make_matrix(c, kind.c, m, n, c_layout, stride_c);
    result.compute_type = kind.compute_type;
    return result;
  }
};

template <class ALayout, class BLayout, class CLayout, class A, class B, class C, class Compute = C>
constexpr GemmTypes make_gemm_types() {
  if (!(kLayout<ALayout> && kLayout<BLayout> && kLayout<CLayout> && kDataType<A> && kDataType<B> &&
        kDataType<C> && kDataType<Compute>)) {
    return {};
  }
  // Rounding to a tensor's own type changes nothing, if that type is as wide as both operands.
  const bool is_default =
      (is_same_v<Compute, A> || is_same_v<Compute, B> || is_same_v<Compute, C>) &&
      sizeof(Compute) >= sizeof(A) && sizeof(Compute) >= sizeof(B);
  return {true,
          {*kDataType<A>, *kDataType<B>, *kDataType<C>, *kLayout<ALayout>, *kLayout<BLayout>,
           is_default ? std::nullopt : kDataType<Compute>},
          *kLayout<CLayout>};
}

template <class Operation>
struct GemmTypesOf {
  static_assert(sizeof(Operation) == 0,
                "this factory takes only PassThrough; DeviceGemmMultipleD has epilogues");
};

template <template <class...> class Operation, class ALayout, class BLayout, class CLayout, class A,
          class B, class C, class... Compute>
struct GemmTypesOf<Operation<ALayout, BLayout, CLayout, A, B, C, PassThrough, PassThrough,
                             PassThrough, Compute...>> {
  static constexpr auto kValue = make_gemm_types<ALayout, BLayout, CLayout, A, B, C, Compute...>();
};

template <class Operation>
inline constexpr GemmTypes kGemmTypes = GemmTypesOf<Operation>::kValue;

}  // namespace ck::tensor_operation::device::detail
