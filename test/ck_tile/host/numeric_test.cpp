// Every conversion, against a model that knows only a format's exponent, mantissa and specials.
#include "ck_tile/core/numeric.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <limits>

namespace ck_tile {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

enum class Specials : std::uint8_t { ieee, all_ones_is_nan, negative_zero_is_nan };

template <class T, int ExponentBits, int MantissaBits, int Bias, Specials Kind>
struct Format {
  using Type = T;
  static constexpr uint32_t kSign = 1U << (ExponentBits + MantissaBits);
  static constexpr bool kHasInfinity = Kind == Specials::ieee;
  static constexpr bool kSaturates = sizeof(T) == 1;
  static constexpr bool kHasNegativeZero = Kind != Specials::negative_zero_is_nan;
  static constexpr uint32_t kLargest =
      kSign - 1 - (kHasInfinity ? 1U << MantissaBits : Kind == Specials::all_ones_is_nan);

  /// The value of `code` if the format had no specials.
  static double magnitude(uint32_t code) {
    const int exponent = static_cast<int>(code >> MantissaBits);
    const double fraction = std::ldexp(code % (1U << MantissaBits), -MantissaBits);
    return exponent == 0 ? std::ldexp(fraction, 1 - Bias)
                         : std::ldexp(1 + fraction, exponent - Bias);
  }

  static double value(uint32_t code) {
    const double sign = code >= kSign ? -1 : 1;
    if (code == kSign && !kHasNegativeZero) return kNan;
    if (code % kSign <= kLargest) return sign * magnitude(code % kSign);
    return kHasInfinity && code % kSign == kLargest + 1 ? sign * kInfinity : kNan;
  }

  // tf32 keeps its code in the top bits of an f32.
  using Bits =
      conditional_t<sizeof(T) == 4, uint32_t, conditional_t<sizeof(T) == 2, uint16_t, uint8_t>>;
  static constexpr int kPadding = 8 * sizeof(T) - 1 - ExponentBits - MantissaBits;
  static T from_code(uint32_t code) { return bit_cast<T>(static_cast<Bits>(code << kPadding)); }
  template <class From>
  static uint32_t encode(From x) {
    return bit_cast<Bits>(type_convert<T>(x)) >> kPadding;
  }
};

template <class F>
class Conversion : public testing::Test {};
using Formats = testing::Types<Format<half_t, 5, 10, 15, Specials::ieee>,
                               Format<bf16_t, 8, 7, 127, Specials::ieee>,
                               Format<tf32_t, 8, 10, 127, Specials::ieee>,
                               Format<f8_ocp_t, 4, 3, 7, Specials::all_ones_is_nan>,
                               Format<bf8_ocp_t, 5, 2, 15, Specials::ieee>,
                               Format<f8_fnuz_t, 4, 3, 8, Specials::negative_zero_is_nan>,
                               Format<bf8_fnuz_t, 5, 2, 16, Specials::negative_zero_is_nan>>;
TYPED_TEST_SUITE(Conversion, Formats);

TYPED_TEST(Conversion, DecodesEveryCode) {
  using F = TypeParam;
  for (uint32_t code = 0; code < 2 * F::kSign; ++code) {
    const double decoded = type_convert<float>(F::from_code(code));
    if (std::isnan(F::value(code))) {
      ASSERT_TRUE(std::isnan(decoded)) << code;
    } else {
      ASSERT_EQ(bit_cast<uint64_t>(decoded), bit_cast<uint64_t>(F::value(code))) << code;
    }
  }
}

/// Checks every value, every tie between two values, and the `From` on either side of each tie.
template <class F, class From>
void check_rounding() {
  const auto rounds_to = [](From x, uint32_t code) {
    if (code > F::kLargest && F::kSaturates) code = F::kLargest;
    const uint32_t negated = code == 0 && !F::kHasNegativeZero ? 0 : F::kSign + code;
    return F::encode(x) == code && F::encode(-x) == negated;
  };
  for (uint32_t code = 0; code <= F::kLargest; ++code) {
    const auto tie = static_cast<From>((F::magnitude(code) + F::magnitude(code + 1)) / 2);
    ASSERT_TRUE(rounds_to(static_cast<From>(F::magnitude(code)), code)) << code;
    ASSERT_TRUE(rounds_to(std::nextafter(tie, From{0}), code)) << code;
    ASSERT_TRUE(rounds_to(tie, code + code % 2)) << code;
    ASSERT_TRUE(rounds_to(std::nextafter(tie, From(kInfinity)), code + 1)) << code;
  }
  EXPECT_TRUE(rounds_to(std::numeric_limits<From>::denorm_min(), 0));
  EXPECT_TRUE(rounds_to(std::numeric_limits<From>::max(), F::kLargest + 1));
}

TYPED_TEST(Conversion, RoundsFloatsToNearestEven) { check_rounding<TypeParam, float>(); }

TYPED_TEST(Conversion, RoundsDoublesOnlyOnce) { check_rounding<TypeParam, double>(); }

TYPED_TEST(Conversion, NeverMakesASpecialFinite) {
  using F = TypeParam;
  for (const uint32_t nan : {0x7fc00000U, 0x7f800001U, 0x7fffffffU, 0xffffffffU}) {
    EXPECT_TRUE(std::isnan(F::value(F::encode(bit_cast<float>(nan))))) << nan;
  }
  for (const double infinity : {kInfinity, -kInfinity}) {
    const double converted = F::value(F::encode(infinity));
    EXPECT_TRUE(F::kHasInfinity ? converted == infinity : std::isnan(converted));
  }
}

TEST(Conversions, GoByValueBetweenEncodings) {
  EXPECT_EQ(type_convert<f8_fnuz_t>(f8_ocp_t{448}), 240);
  EXPECT_EQ(type_convert<f8_ocp_t>(f8_fnuz_t{1.5}), 1.5);
  EXPECT_EQ(type_convert<half_t>(bf16_t{0x3fc0}), 1.5);
  EXPECT_EQ(type_convert<bf16_t>(half_t{1.5}), 0x3fc0);
}

TEST(Conversions, TruncateToIntegersAndRoundFromThem) {
  EXPECT_EQ(type_convert<int8_t>(half_t{-2.75}), -2);
  EXPECT_EQ(type_convert<int>(bf16_t{0x3fc0}), 1);
  // Just above a tie, by less than an f32 can hold.
  EXPECT_EQ(type_convert<int>(type_convert<bf16_t>((1 << 30) + (1 << 22) + 1)),
            (1 << 30) + (1 << 23));
}

}  // namespace
}  // namespace ck_tile
