// CK's small types, and its older host library.
#include <gtest/gtest.h>

#include <cmath>
#include <set>
#include <sstream>

#include "ck/library/reference_tensor_operation/cpu/reference_gemm.hpp"
#include "ck/library/utility/check_err.hpp"
#include "ck/library/utility/host_tensor_generator.hpp"
#include "ck/tensor_operation/gpu/device/gemm_specialization.hpp"
#include "ck/tensor_operation/gpu/device/tensor_layout.hpp"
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
