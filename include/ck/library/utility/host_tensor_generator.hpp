#pragma once

#include <cstdlib>
#include <type_traits>

#include "ck/utility/data_type.hpp"

namespace ck::detail {

/// A `T` of one value that `draw` gives, or of two.
template <class T, class Draw>
T drawn(Draw draw) {
  if constexpr (packed_size_v<T> == 1) {
    return type_convert<T>(draw());
  } else if constexpr (is_same_v<T, f4x2_pk_t>) {
    return T(float2_t{draw(), draw()});
  } else {
    const auto nibble = [&] { return (static_cast<int>(draw()) + 8) & 15; };
    const int high = nibble();
    return static_cast<std::int8_t>(high << 4 | nibble());
  }
}

}  // namespace ck::detail

/// A constant.
template <class T>
struct GeneratorTensor_1 {
  std::conditional_t<std::is_integral_v<T> && !std::is_same_v<T, ck::bhalf_t>, T, double> value = 1;

  template <class... Indices>
  T operator()(Indices... /*indices*/) const {
    return ck::detail::drawn<T>([&] { return value; });
  }
};

/// Random integers in [min_value, max_value). CK's clients seed it with `std::srand`.
template <class T>
struct GeneratorTensor_2 {
  int min_value = 0;
  int max_value = 1;

  template <class... Indices>
  T operator()(Indices... /*indices*/) const {
    const int choices = max_value - min_value;
    return ck::detail::drawn<T>(
        [&] { return min_value + (choices > 0 ? std::rand() % choices : 0); });
  }
};

/// Random reals in [min_value, max_value], also from `std::rand`.
template <class T>
struct GeneratorTensor_3 {
  float min_value = 0;
  float max_value = 1;

  template <class... Indices>
  T operator()(Indices... /*indices*/) const {
    return ck::detail::drawn<T>([&] {
      const double share = static_cast<double>(std::rand()) / RAND_MAX;
      return (1 - share) * min_value + share * max_value;
    });
  }
};
