// Short vectors under CK's names, for kernels that clients write.
#pragma once

#include <type_traits>

#include "ck/utility/type.hpp"
#include "ck_tile/core/numeric.hpp"

namespace ck {
namespace detail {

/// Like a vector of the compiler's, it is aligned to its size and may alias any type.
template <class T, index_t N>
struct alignas(sizeof(T) * N) [[gnu::may_alias]] Vector {
  T values[N];

  Vector() = default;
  CK_TILE_HOST_DEVICE constexpr explicit Vector(T all) : values{} {
    for (T& value : values) value = all;
  }
  template <class... Each, std::enable_if_t<sizeof...(Each) == N && (N > 1), int> = 0>
  CK_TILE_HOST_DEVICE constexpr Vector(Each... each) : values{static_cast<T>(each)...} {}

  CK_TILE_HOST_DEVICE constexpr T& operator[](index_t i) { return values[i]; }
  CK_TILE_HOST_DEVICE constexpr const T& operator[](index_t i) const { return values[i]; }
  // nvcc does not convert a `Number` in device code.
  template <index_t I>
  CK_TILE_HOST_DEVICE constexpr const T& operator[](Number<I> /*i*/) const {
    return values[I];
  }
  template <index_t I>
  CK_TILE_HOST_DEVICE constexpr T& operator[](Number<I> /*i*/) {
    return values[I];
  }
  template <index_t I>
  CK_TILE_HOST_DEVICE constexpr T& operator()(Number<I> /*i*/) {
    return values[I];
  }
};

}  // namespace detail

/// N is a power of two. An object shows a `type` as its elements, or as shorter vectors.
template <class T, index_t N>
class vector_type {
  template <class Part>
  using Parts = detail::Vector<Part, sizeof(T) * N / sizeof(Part)>;

 public:
  using type = std::conditional_t<N == 1, T, detail::Vector<T, N>>;

  vector_type() = default;
  CK_TILE_HOST_DEVICE constexpr vector_type(type value) : value_(value) {}

  template <class Part>
  CK_TILE_HOST_DEVICE Parts<Part>& AsType() {
    return reinterpret_cast<Parts<Part>&>(value_);
  }
  template <class Part>
  CK_TILE_HOST_DEVICE const Parts<Part>& AsType() const {
    return reinterpret_cast<const Parts<Part>&>(value_);
  }

 private:
  type value_{};
};

using float2_t = detail::Vector<float, 2>;
using float4_t = detail::Vector<float, 4>;
using float16_t = detail::Vector<float, 16>;
using float32_t = detail::Vector<float, 32>;
using half2_t = detail::Vector<ck_tile::half_t, 2>;
using half4_t = detail::Vector<ck_tile::half_t, 4>;
using half8_t = detail::Vector<ck_tile::half_t, 8>;
using bhalf2_t = detail::Vector<ck_tile::bf16_t, 2>;
using bhalf4_t = detail::Vector<ck_tile::bf16_t, 4>;
using bhalf8_t = detail::Vector<ck_tile::bf16_t, 8>;

}  // namespace ck
