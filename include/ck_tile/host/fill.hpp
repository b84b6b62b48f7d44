// Functors that fill a range of `T`, or a pair of iterators: `FillConstant<float>{1}(tensor)`.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <optional>
#include <random>

#include "ck_tile/core/numeric.hpp"

namespace ck_tile {
namespace detail {

inline constexpr std::uint32_t kDefaultSeed = 11939;

template <class T, class Next, class Iterator>
void fill_with(Next next, Iterator first, Iterator last) {
  std::generate(first, last, [&] { return type_convert<T>(next()); });
}

template <class T, class Next, class Range>
void fill_with(Next next, Range& range) {
  fill_with<T>(next, std::begin(range), std::end(range));
}

template <class T, bool Round, class Distribution, class... Target>
void fill_randomly(Distribution distribution, std::optional<std::uint32_t> seed,
                   Target&... target) {
  std::mt19937 engine(seed ? *seed : std::random_device()());
  fill_with<T>([&] { return Round ? std::round(distribution(engine)) : distribution(engine); },
               target...);
}

template <class T, bool Round>
struct UniformFill {
  float a_ = -5;
  float b_ = 5;
  std::optional<std::uint32_t> seed_ = kDefaultSeed;  ///< Without one, every call differs.

  template <class... Target>
  void operator()(Target&&... target) const {
    fill_randomly<T, Round>(std::uniform_real_distribution<float>(a_, b_), seed_, target...);
  }
};

template <class T, bool Round>
struct NormalFill {
  float mean_ = 0;
  float variance_ = 1;
  std::optional<std::uint32_t> seed_ = kDefaultSeed;

  template <class... Target>
  void operator()(Target&&... target) const {
    fill_randomly<T, Round>(std::normal_distribution<float>(mean_, std::sqrt(variance_)), seed_,
                            target...);
  }
};

}  // namespace detail

/// `{low, high, seed}`. The second rounds each value to an integer.
template <class T>
using FillUniformDistribution = detail::UniformFill<T, false>;
template <class T>
using FillUniformDistributionIntegerValue = detail::UniformFill<T, true>;

/// `{mean, variance, seed}`. The second rounds each value to an integer.
template <class T>
using FillNormalDistribution = detail::NormalFill<T, false>;
template <class T>
using FillNormalDistributionIntegerValue = detail::NormalFill<T, true>;

template <class T>
struct FillConstant {
  T value_ = {};

  template <class... Target>
  void operator()(Target&&... target) const {
    detail::fill_with<T>([&] { return value_; }, target...);
  }
};

/// Element i is `init_value_ + i * step_`.
template <class T>
struct FillMonotonicSeq {
  T init_value_ = {};
  T step_ = type_convert<T>(1);

  template <class... Target>
  void operator()(Target&&... target) const {
    double i = 0;
    detail::fill_with<T>(
        [&] { return type_convert<double>(init_value_) + i++ * type_convert<double>(step_); },
        target...);
  }
};

/// Element i is the cosine or the sine of i, or its magnitude.
template <class T, bool UseCos = true, bool UseAbs = false>
struct FillTrigValue {
  template <class... Target>
  void operator()(Target&&... target) const {
    double i = 0;
    detail::fill_with<T>(
        [&] {
          const double value = UseCos ? std::cos(i++) : std::sin(i++);
          return UseAbs ? std::abs(value) : value;
        },
        target...);
  }
};

}  // namespace ck_tile
