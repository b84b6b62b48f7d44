#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>

#include "ck/host_utility/io.hpp"
#include "ck/utility/data_type.hpp"
#include "ck_tile/host/check_err.hpp"

namespace ck::utils {
namespace detail {

template <class T>
inline constexpr int kMantissaBits = std::numeric_limits<T>::digits - 1;
template <ck_tile::DataType Type>
inline constexpr int kMantissaBits<ck_tile::SmallFloat<Type>> =
    ck_tile::detail::FloatFormat<Type>::kMantissaBits;
template <>
inline constexpr int kMantissaBits<bhalf_t> = 7;
template <>
inline constexpr int kMantissaBits<tf32_t> = 10;

template <class T, class Compute>
inline constexpr double kAtol =
    is_same_v<T, float> && is_same_v<Compute, tf32_t> ? 5e-4 : ck_tile::detail::kDefaultAtol<T>;
template <class T, class Compute>
inline constexpr double kRtol =
    is_same_v<T, bhalf_t>                               ? 0.1
    : is_same_v<T, float> && is_same_v<Compute, tf32_t> ? 5e-4
                                                        : ck_tile::detail::kDefaultRtol<T>;

}  // namespace detail

/// The largest of the relative errors of one rounding to `Compute`, one to `Out`, and `additions`
/// to `Acc`. It is 0 if any of them is an integer.
template <class Compute, class Out, class Acc = Compute>
double get_relative_threshold(int additions = 1) {
  using ck_tile::detail::kIsInteger, detail::kMantissaBits;
  if (kIsInteger<Compute> || kIsInteger<Out> || kIsInteger<Acc>) return 0;
  return std::max(std::ldexp(0.5, -std::min(kMantissaBits<Compute>, kMantissaBits<Out>)),
                  std::ldexp(0.5, -kMantissaBits<Acc>) * additions);
}

/// The same error, for a value of `largest`.
template <class Compute, class Out, class Acc = Compute>
double get_absolute_threshold(double largest, int additions = 1) {
  return std::abs(largest) * get_relative_threshold<Compute, Out, Acc>(additions);
}

/// As `ck_tile::check_err`, except that 8-bit floats have tolerances like any other type, and that
/// the defaults are wider for bf16 and for a `Compute` of tf32.
template <class Range, class RefRange, class Compute = ck_tile::ranges::range_value_t<Range>,
          class T = ck_tile::ranges::range_value_t<Range>>
bool check_err(const Range& out, const RefRange& ref,
               const std::string& message = ck_tile::detail::kDefaultMessage,
               double rtol = detail::kRtol<T, Compute>, double atol = detail::kAtol<T, Compute>) {
  return ck_tile::detail::all_close(out, ref, message, /*allow_infinity_ref=*/false,
                                    ck_tile::detail::within_tolerance(rtol, atol));
}

}  // namespace ck::utils
