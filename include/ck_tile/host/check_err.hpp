// Compares a result with a reference, and describes the first differences on standard error.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdio>
#include <iterator>
#include <string>
#include <type_traits>

#include "ck_tile/core/numeric.hpp"
#include "ck_tile/host/ranges.hpp"

namespace ck_tile {
namespace detail {

template <class T>
inline constexpr bool kIsFloat8 = sizeof(T) == 1 && !std::is_integral_v<T>;
template <class T>
inline constexpr bool kIsInteger = std::is_integral_v<T> && !std::is_same_v<T, bf16_t>;

template <class T>
inline constexpr double kDefaultRtol = kIsInteger<T> ? 0 : (sizeof(T) < 4 ? 1e-3 : 1e-5);
template <class T>
inline constexpr double kDefaultAtol = kIsInteger<T> ? 0 : (sizeof(T) < 4 ? 1e-3 : 3e-6);

inline constexpr const char* kDefaultMessage = "Error: incorrect results!";

/// Whether `close(out, ref)` holds for every pair, which is asked only of finite ones.
template <class Range, class RefRange, class Close>
bool all_close(const Range& out, const RefRange& ref, const std::string& message,
               bool allow_infinity_ref, Close close) {
  constexpr std::size_t kMostShown = 5;
  const std::size_t size = std::size(ref);
  if (std::size(out) != size) {
    std::fprintf(stderr, "%s The result has %zu elements and the reference %zu.\n", message.c_str(),
                 std::size_t{std::size(out)}, size);
    return false;
  }
  std::size_t wrong = 0;
  auto out_at = std::begin(out);
  auto ref_at = std::begin(ref);
  for (std::size_t i = 0; i < size; ++i, ++out_at, ++ref_at) {
    const auto got = type_convert<double>(*out_at);
    const auto expected = type_convert<double>(*ref_at);
    const bool passes = std::isfinite(got) && std::isfinite(expected)
                            ? close(*out_at, *ref_at)
                            : allow_infinity_ref && got == expected;
    if (!passes && ++wrong <= kMostShown) {
      std::fprintf(stderr, "%s out[%zu] = %.9g, ref[%zu] = %.9g\n", message.c_str(), i, got, i,
                   expected);
    }
  }
  if (wrong != 0) std::fprintf(stderr, "%zu of %zu elements are wrong.\n", wrong, size);
  return wrong == 0;
}

inline auto within_tolerance(double rtol, double atol) {
  return [=](auto out, auto ref) {
    const auto expected = type_convert<double>(ref);
    return std::abs(type_convert<double>(out) - expected) <= atol + rtol * std::abs(expected);
  };
}

}  // namespace detail

// Argument-dependent lookup does not search this namespace. So an unqualified call of
// `ck::utils::check_err` on our scalar types is not ambiguous.
namespace checks {

/// Whether `abs(out - ref) <= atol + rtol * abs(ref)` everywhere. By default integers are exact.
/// NaN always fails; an infinity passes only if it is allowed and both sides have the same one.
template <class Range, class RefRange, class T = ranges::range_value_t<Range>>
std::enable_if_t<!detail::kIsFloat8<T>, bool> check_err(
    const Range& out, const RefRange& ref, const std::string& message = detail::kDefaultMessage,
    double rtol = detail::kDefaultRtol<T>, double atol = detail::kDefaultAtol<T>,
    bool allow_infinity_ref = false) {
  return detail::all_close(out, ref, message, allow_infinity_ref,
                           detail::within_tolerance(rtol, atol));
}

/// For 8-bit floats: whether every pair is within `max_steps` representable values, or `atol`.
template <class Range, class RefRange, class T = ranges::range_value_t<Range>>
std::enable_if_t<detail::kIsFloat8<T>, bool> check_err(
    const Range& out, const RefRange& ref, const std::string& message = detail::kDefaultMessage,
    int max_steps = 1, double atol = 0.1, bool allow_infinity_ref = false) {
  const auto rank = [](T value) { return value.bits < 0x80 ? int{value.bits} : 0x80 - value.bits; };
  return detail::all_close(out, ref, message, allow_infinity_ref, [&](T got, T expected) {
    return std::abs(rank(got) - rank(expected)) <= max_steps || std::abs(got - expected) <= atol;
  });
}

}  // namespace checks

using namespace checks;

}  // namespace ck_tile
