// Turns the template arguments of a quantized GEMM's interface into a `ScaledGemmProblem`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "ck/tensor_operation/gpu/device/detail/gemm_types.hpp"
#include "ck/tensor_operation/gpu/device/detail/preshuffled.hpp"
#include "ck/tensor_operation/gpu/device/detail/tensors.hpp"

namespace ck::tensor_operation::device::detail {

template <class T, class... Choices>
inline constexpr bool kIsOneOf = (is_same_v<T, Choices> || ...);
template <class T>
inline constexpr bool kIsWideFloat = kIsOneOf<T, half_t, bhalf_t, float>;

template <class T>
inline constexpr DataType kStoredType = kDataType<T>.value_or(DataType{});
template <>
inline constexpr DataType kStoredType<pk_i4_t> = DataType::i4;
template <>
inline constexpr DataType kStoredType<f4x2_pk_t> = DataType::e2m1;

/// With this macro, later CK's clients interleave the weights without asking `GetPermuteB`.
#if defined(CK_USE_PK4_LAYOUT_SHUFFLE) && CK_USE_PK4_LAYOUT_SHUFFLE
constexpr WeightFormat kInt4BesideF16 = WeightFormat::int4_interleaved;
#else
constexpr WeightFormat kInt4BesideF16 = WeightFormat::int4;
#endif

/// A problem, and the first of the caller's values that does not fit its format.
struct ScaledCall : ScaledGemmProblem {
  std::string defect;

  void refuse(std::string why) {
    if (defect.empty()) defect = std::move(why);
  }

  /// The stride between objects of `T`, from one that counts their values.
  template <class T>
  std::int64_t in_objects(const char* name, std::int64_t stride, std::int64_t count) {
    if (count > 1) refuse(why_not_multiple(name, stride, packed_size_v<T>, "4-bit values"));
    return stride / packed_size_v<T>;
  }

  std::unique_ptr<BaseArgument> argument(const BaseOperator& maker) const {
    return with_defect(maker.MakeProblemArgument(static_cast<const ScaledGemmProblem&>(*this)),
                       defect);
  }
};

template <class ALayout, class BLayout, class CLayout, class A, class B, class C>
struct ScaledSignature {
  static constexpr bool kPreshuffled = is_same_v<BLayout, tensor_layout::gemm::MFMA>;
  /// Two values that share a byte are neighbours along K.
  static constexpr bool kKnown =
      kLayout<ALayout> && kLayout<CLayout> && (kLayout<BLayout> || kPreshuffled) &&
      kIsWideFloat<C> && (packed_size_v<A> == 1 || kLayout<ALayout> == MatrixLayout::row_major) &&
      (packed_size_v<B> == 1 || kLayout<BLayout> != MatrixLayout::row_major);
  static constexpr bool kHasInt4Weights =
      kKnown && kIsOneOf<A, half_t, bhalf_t> && is_same_v<B, pk_i4_t>;

  /// It has no scales yet. Sizes and strides count values.
  static ScaledCall call(const void* a, const void* b, void* c, index_t m, index_t n, index_t k,
                         index_t stride_a, index_t stride_b, index_t stride_c, index_t k_batch) {
    ScaledCall made;
    made.refuse(why_not_multiple("K", k, packed_size_v<A>, "an A of 4-bit values"));
    made.a = make_matrix(a, kStoredType<A>, m, k / packed_size_v<A>, layout_of<ALayout>(),
                         made.in_objects<A>("the stride of A", stride_a, m));
    if constexpr (kPreshuffled) {
      made.refuse(why_not_preshuffled(k, n, kStoredType<B>));
      made.b = make_packed(b, kStoredType<B>,
                           packed_lengths(k, n, kStoredType<B>, Packing::preshuffled));
    } else {
      made.b =
          make_matrix(b, kStoredType<B>, packed_lengths(k, n, kStoredType<B>)[0], n,
                      layout_of<BLayout>(), made.in_objects<B>("the stride of B", stride_b, n));
    }
    if (is_same_v<B, pk_i4_t>)
      made.b_format = is_same_v<A, half_t> ? kInt4BesideF16 : WeightFormat::int4;
    made.c = make_matrix(c, kStoredType<C>, m, n, layout_of<CLayout>(), stride_c);
    made.hints.split_k = k_batch;
    return made;
  }

 private:
  template <class Layout>
  static constexpr MatrixLayout layout_of() {
    return kLayout<Layout>.value_or(MatrixLayout{});
  }
};

}  // namespace ck::tensor_operation::device::detail
