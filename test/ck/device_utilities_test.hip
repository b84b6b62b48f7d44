// A client's own kernel, on the utilities with which MIOpen writes its depthwise convolution.
#include <gtest/gtest.h>

#include <array>
#include <string>

#include "ck/host_utility/kernel_launch.hpp"
#include "ck/instance.hpp"
#include "ck_tile/arch/arch.hpp"
#include "ck_tile/host/device_memory.hpp"

namespace ck {

/// MIOpen has such a one. This one negates, to show that it is called.
template <>
CK_TILE_DEVICE void inner_product(const bhalf2_t& a, const bhalf2_t& b, float& sum) {
  const vector_type<bhalf_t, 2> parts{a};
  static_for<0, 2, 1>{}([&](auto i) {
    sum -= type_convert<float>(parts.AsType<bhalf_t>()[i]) * type_convert<float>(b[i]);
  });
}

namespace {

constexpr index_t kThreads = 64;
constexpr index_t kWidth = 8;

static_assert(math::integer_divide_ceil(7, 2) == 4);
static_assert(math::integer_least_multiple(9, 4) == 12);
static_assert(math::max(3, 7, 5) == 7 && math::min(3, 7, 2) == 2);
static_assert(Sequence<14, 28>{}.At(Number<1>{}) == 28);
static_assert(is_same_v<vector_type<half_t, 1>::type, half_t>);
static_assert(is_same_v<vector_type<half_t, 2>::type, half2_t>);
static_assert(sizeof(half8_t) == 16 && alignof(half8_t) == 16);

/// Each thread loads a row at once, and multiplies its pairs by those of the first row.
template <class T>
struct DotRows {
  CK_TILE_DEVICE void operator()(const T* rows, float* sums) const {
    using Row = typename vector_type<T, kWidth>::type;
    using Pair = typename vector_type<T, 2>::type;
    const int thread = ck_tile::arch::thread_id();
    const vector_type<T, kWidth> own{reinterpret_cast<const Row*>(rows)[thread]};
    float sum = 1;
    static_for<0, kWidth / 2, 1>{}([&](auto i) {
      inner_product(own.template AsType<Pair>()[i], reinterpret_cast<const Pair*>(rows)[i.value],
                    sum);
    });
    sums[thread] = sum;
  }
};

#ifndef CK_PLATFORM_EMU
template <class T>
__global__ void __launch_bounds__(kThreads) dot_rows(const T* rows, float* sums) {
  DotRows<T>{}(rows, sums);
}
#endif

template <class T>
void check_dot_rows(float sign) {
  const auto value = [](int i) { return static_cast<float>(i % 11 - 4); };
  std::array<T, std::size_t{kThreads} * kWidth> rows{};
  for (int i = 0; i < kThreads * kWidth; ++i) rows.at(i) = type_convert<T>(value(i));
  std::array<float, kThreads> sums{};
  const ck_tile::DeviceMem in(sizeof(rows));
  const ck_tile::DeviceMem out(sizeof(sums));
  in.ToDevice(rows.data());
  out.SetValue(-999.0F);
  auto* const x = static_cast<T*>(in.GetDeviceBuffer());
  auto* const y = static_cast<float*>(out.GetDeviceBuffer());
#ifdef CK_PLATFORM_EMU
  ck_tile::launch_kernel({}, ck_tile::make_kernel(DotRows<T>{}, 1, kThreads, 0, x, y));
#else
  EXPECT_EQ(launch_and_time_kernel({}, dot_rows<T>, dim3(1), dim3(kThreads), 0, x, y), 0);
  EXPECT_GT(launch_and_time_kernel({nullptr, true}, dot_rows<T>, dim3(1), dim3(kThreads), 0, x, y),
            0);
#endif
  out.FromDevice(sums.data());
  for (int row = 0; row < kThreads; ++row) {
    float expected = 1;
    for (int i = 0; i < kWidth; ++i) expected += sign * value(row * kWidth + i) * value(i);
    EXPECT_EQ(sums.at(row), expected) << "row " << row;
  }
}

TEST(DeviceUtilities, MultiplyVectors) {
  if (const std::string reason = why_device_unusable(); !reason.empty()) GTEST_SKIP() << reason;
  check_dot_rows<half_t>(1);
  check_dot_rows<float>(1);
  check_dot_rows<bhalf_t>(-1);
}

TEST(DeviceUtilities, VectorsStartAsZerosAndShowTheirParts) {
  vector_type<float, 4> four;
  four.AsType<float>()(Number<3>{}) = 5;
  const float2_t upper = four.AsType<float2_t>()[Number<1>{}];
  EXPECT_EQ(upper[0], 0);
  EXPECT_EQ(upper[1], 5);
}

TEST(DeviceUtilities, ConvertArrays) {
  std::array<index_t, 2> narrow{};
  array_convert(narrow, std::array<long_index_t, 2>{3, -4});
  EXPECT_EQ(narrow, (std::array{3, -4}));
}

}  // namespace
}  // namespace ck
