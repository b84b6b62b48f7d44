#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdlib>
#include <functional>
#include <random>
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

template <class T>
struct GeneratorTensor_0 {
  template <class... Indices>
  T operator()(Indices... /*indices*/) const {
    return T{};
  }
};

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

/// Normally distributed reals.
template <class T>
class GeneratorTensor_4 {
 public:
  GeneratorTensor_4(float mean, float deviation, unsigned seed = 1)
      : engine_(seed), distribution_(mean, deviation) {}

  template <class... Indices>
  T operator()(Indices... /*indices*/) {
    return ck::detail::drawn<T>([&] { return distribution_(engine_); });
  }

 private:
  std::mt19937 engine_;
  std::normal_distribution<float> distribution_;
};

/// The index along `Dim`.
template <ck::index_t Dim>
struct GeneratorTensor_Sequential {
  template <class... Indices, std::enable_if_t<(sizeof...(Indices) > Dim), int> = 0>
  float operator()(Indices... indices) const {
    return std::array{static_cast<float>(indices)...}[Dim];
  }
};

/// `value` where the last `Dims` indices are equal, and 0 elsewhere.
template <class T, std::size_t Dims = 2>
struct GeneratorTensor_Diagonal {
  T value = ck::type_convert<T>(1);

  template <class... Indices, std::enable_if_t<(sizeof...(Indices) >= Dims), int> = 0>
  T operator()(Indices... indices) const {
    const std::array at{static_cast<std::size_t>(indices)...};
    return std::adjacent_find(at.end() - Dims, at.end(), std::not_equal_to<>()) == at.end() ? value
                                                                                            : T{};
  }
};
