// CK's small types, and its older host library.
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <functional>
#include <set>
#include <sstream>

#include "ck/library/reference_tensor_operation/cpu/reference_gemm.hpp"
#include "ck/library/utility/algorithm.hpp"
#include "ck/library/utility/check_err.hpp"
#include "ck/library/utility/host_tensor_generator.hpp"
#include "ck/library/utility/numeric.hpp"
#include "ck/tensor_operation/gpu/device/gemm_specialization.hpp"
#include "ck/tensor_operation/gpu/device/tensor_layout.hpp"
#include "ck/tensor_operation/gpu/element/element_wise_operation.hpp"
#include "ck/utility/numeric_limits.hpp"
#include "ck/utility/tuple.hpp"

namespace ck {
namespace {

static_assert(is_same_v<index_t, int> && is_same_v<bhalf_t, unsigned short>);
static_assert(is_same_v<f8_t, f8_fnuz_t> == CK_FP8_TYPE_FNUZ &&
              is_same_v<bf8_t, bf8_ocp_t> == CK_FP8_TYPE_OCP);
static_assert(Tuple<>::Size() == 0 && Tuple<int, float>::Size() == 2 && Tuple<int>::IsTuple());
static_assert(Tuple<int, double>(1, 2.5).At(Number<1>{}) == 2.5);
static_assert(is_same_v<tuple_element_t<1, Tuple<int, half_t>>, half_t>);
static_assert(Sequence<4, 64, 1>::Size() == 3 && Number<7>{} == 7);

TEST(Vocabulary, LayoutsPrintTheirNames) {
  std::ostringstream text;
  text << tensor_layout::gemm::ColumnMajor{} << ' ' << tensor_layout::convolution::G_K_YX_C{};
  EXPECT_EQ(text.str(), "ColumnMajor G_K_YX_C");
}

TEST(Vocabulary, SpecializationsHaveNames) {
  using tensor_operation::device::GemmSpecialization;
  EXPECT_EQ(getGemmSpecializationString(GemmSpecialization::Default), "Default");
  EXPECT_EQ(getGemmSpecializationString(GemmSpecialization{7}), "MNKPadding");
  EXPECT_EQ(getGemmSpecializationString(GemmSpecialization::MNKOPadding), "MNKOPadding");
}

template <class T>
void expect_limits(double smallest, double largest, bool has_infinity) {
  using Limits = NumericLimits<T>;
  EXPECT_EQ(type_convert<double>(Limits::Min()), smallest);
  EXPECT_EQ(type_convert<double>(Limits::Max()), largest);
  EXPECT_EQ(type_convert<double>(Limits::Lowest()), -largest);
  EXPECT_EQ(type_convert<double>(Limits::Infinity()), has_infinity ? HUGE_VAL : largest);
  EXPECT_TRUE(std::isnan(type_convert<double>(Limits::QuietNaN())));
}

TEST(Vocabulary, NumericLimits) {
  static_assert(NumericLimits<std::int8_t>::Lowest() == -128 && NumericLimits<half_t>::Max() > 0);
  expect_limits<float>(0x1p-126, 0x1.fffffep127, true);
  expect_limits<bhalf_t>(0x1p-126, 0x1.fep127, true);
  expect_limits<half_t>(0x1p-14, 65504, true);
  expect_limits<f8_fnuz_t>(0x1p-7, 240, false);
  expect_limits<bf8_fnuz_t>(0x1p-15, 57344, false);
  expect_limits<f8_ocp_t>(0x1p-6, 448, false);
  expect_limits<bf8_ocp_t>(0x1p-14, 57344, true);
}

TEST(Vocabulary, ClampsRunOnTheHost) {
  float y = 0;
  tensor_operation::element_wise::Clamp{-1, 6}(y, 7.0F);
  EXPECT_EQ(y, 6);
  tensor_operation::element_wise::AddClamp{}(y, 2.0F, -3.0F);
  EXPECT_EQ(y, 0);
}

TEST(OlderHostLibrary, RangeAlgorithms) {
  std::array<int, 3> values{};
  ranges::fill(values, 1);
  ranges::copy(std::vector{1 << 20, 1 << 15}, values.begin());
  ranges::transform(values, values.begin(), [](int x) { return 2 * x; });
  EXPECT_EQ(values, (std::array{1 << 21, 1 << 16, 2}));
  EXPECT_EQ(accumulate_n<long_index_t>(values.begin(), 2, 1, std::multiplies<>()), 1LL << 37);
}

TEST(OlderHostLibrary, GeneratorsGetEachElementsIndices) {
  Tensor<int> tensor(HostTensorDescriptor({2, 3}, {1, 3}));
  tensor.GenerateTensorValue(
      [](std::size_t row, std::size_t column) { return 10 * row + column + 1; });
  EXPECT_EQ(tensor.mData, (std::vector{1, 11, 0, 2, 12, 0, 3, 13}));
  EXPECT_THROW(tensor.GenerateTensorValue([](std::size_t) { return 0; }), std::invalid_argument);
}

TEST(OlderHostLibrary, RandomIntegersExcludeTheMaximum) {
  Tensor<bhalf_t> tensor({1000});
  tensor.GenerateTensorValue(GeneratorTensor_2<bhalf_t>{-2, 2});
  std::set<float> values;
  for (const bhalf_t value : tensor) values.insert(type_convert<float>(value));
  EXPECT_EQ(values, (std::set<float>{-2, -1, 0, 1}));
}

TEST(OlderHostLibrary, ReferenceGemmAppliesEachFunctor) {
  const auto add = [](float amount) { return [=](float& y, float x) { y = x + amount; }; };
  using Add = decltype(add(0));
  Tensor<float> a({1, 2});
  Tensor<float> b({2, 1});
  Tensor<float> c({1, 1});
  a.mData = {1, 2};
  b.mData = {3, 4};
  tensor_operation::host::ReferenceGemm<float, float, float, float, Add, Add, Add> gemm;
  gemm.MakeInvoker().Run(gemm.MakeArgument(a, b, c, add(10), add(100), add(0.5)));
  EXPECT_EQ(c(0, 0), 11 * 103 + 12 * 104 + 0.5);
}

TEST(OlderHostLibrary, CheckAllowsEightBitFloatsNoStep) {
  using Values = std::vector<f8_t>;
  EXPECT_TRUE(utils::check_err(Values{8}, Values{8}));
  EXPECT_FALSE(utils::check_err(Values{9}, Values{8}));
  EXPECT_FALSE(utils::check_err(Values{std::nanf("")}, Values{std::nanf("")}));
}

}  // namespace
}  // namespace ck
