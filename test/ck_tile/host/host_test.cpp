// The tools that need no device.
#include "ck_tile/host.hpp"

#include <gmock/gmock.h>

#include <array>
#include <atomic>
#include <cmath>
#include <set>
#include <sstream>
#include <vector>

namespace ck_tile {
namespace {

using testing::ElementsAre;

TEST(HostTensor, IsPackedWithTheLastDimensionFastest) {
  HostTensor<float> tensor(std::array{2, 3, 4});
  EXPECT_THAT(tensor.get_strides(), ElementsAre(12, 4, 1));
  EXPECT_EQ(&tensor(1, 2, 3) - tensor.data(), 23);
  EXPECT_EQ(tensor.get_element_space_size_in_bytes(), 96);
  std::ostringstream text;
  text << tensor.mDesc;
  EXPECT_EQ(text.str(), "lengths {2, 3, 4}, strides {12, 4, 1}");
}

TEST(HostTensor, SpansUpToItsLargestOffset) {
  const HostTensorDescriptor strided({3, 2}, {1, 10});
  EXPECT_EQ(strided.get_element_size(), 6);
  EXPECT_EQ(strided.get_element_space_size(), 13);
  EXPECT_EQ(HostTensorDescriptor({3, 2}, {0, 1}).get_element_space_size(), 2);
  EXPECT_EQ(HostTensorDescriptor({3, 0}, {8, 1}).get_element_space_size(), 0);
}

TEST(HostTensor, RefusesBadShapes) {
  EXPECT_THROW(HostTensor<float>({2, -1}), std::invalid_argument);
  EXPECT_THROW(HostTensor<float>({2, 2}, {1}), std::invalid_argument);
  EXPECT_THROW(HostTensor<float>({1L << 32, 1L << 32}), std::length_error);
  EXPECT_THROW(HostTensor<float>({2, 2})(1), std::invalid_argument);
}

TEST(HostTensor, VisitsEachElementInOrder) {
  HostTensor<int> tensor({2, 3}, {1, 3});
  int count = 0;
  tensor.ForEach([&](auto& self, const auto& index) { self(index) = ++count; });
  EXPECT_THAT(tensor.mData, ElementsAre(1, 4, 0, 2, 5, 0, 3, 6));
}

TEST(ParallelTensorFunctor, CallsEachIndexOnce) {
  for (const int threads : {0, 1, 4, 100}) {
    std::array<std::array<std::atomic<int>, 5>, 3> calls{};
    make_ParallelTensorFunctor([&](auto i, auto j) { ++calls.at(i).at(j); }, 3, 5)(threads);
    for (const auto& row : calls) {
      for (const auto& count : row) EXPECT_EQ(count, 1);
    }
  }
  make_ParallelTensorFunctor([](auto, auto) { FAIL(); }, 3, 0)(2);
}

template <class Fill>
std::vector<float> filled(Fill fill, std::size_t size = 10000) {
  std::vector<float> values(size);
  fill(values);
  return values;
}

TEST(Fill, UniformValuesFollowTheSeedAndTheBounds) {
  using Uniform = FillUniformDistribution<float>;
  EXPECT_EQ(filled(Uniform{}), filled(Uniform{-5, 5, 11939}));
  EXPECT_NE(filled(Uniform{}), filled(Uniform{-5, 5, 1}));
  const auto [least, most] = std::ranges::minmax(filled(Uniform{2, 3}));
  EXPECT_NEAR(least, 2.005, 0.005);
  EXPECT_NEAR(most, 2.995, 0.005);
  const auto integers = filled(FillUniformDistributionIntegerValue<float>{-1, 2});
  EXPECT_THAT(std::set(integers.begin(), integers.end()), ElementsAre(-1, 0, 1, 2));
}

TEST(Fill, NormalValuesHaveTheMeanAndTheVariance) {
  double mean = 0;
  double variance = 0;
  for (const float value : filled(FillNormalDistribution<float>{3, 4})) {
    mean += value / 1e4;
    variance += (value - 3) * (value - 3) / 1e4;
  }
  EXPECT_NEAR(mean, 3, 0.1);
  EXPECT_NEAR(variance, 4, 0.3);
  for (const float value : filled(FillNormalDistributionIntegerValue<float>{}, 20)) {
    EXPECT_EQ(value, std::trunc(value));
  }
}

TEST(Fill, PatternsAreNumbersInEveryType) {
  std::vector<bf16_t> values(4);
  FillMonotonicSeq<bf16_t>{}(values);
  FillConstant<bf16_t>{0xbf80}(values.begin() + 3, values.end());
  EXPECT_THAT(values, ElementsAre(0, 0x3f80, 0x4000, 0xbf80));
  EXPECT_THAT(filled(FillMonotonicSeq<float>{5, -2}, 3), ElementsAre(5, 3, 1));
  EXPECT_FLOAT_EQ(filled(FillTrigValue<float>{}, 3)[2], std::cos(2.0F));
  EXPECT_FLOAT_EQ(filled(FillTrigValue<float, false, true>{}, 5)[4], -std::sin(4.0F));
}

template <class T, class... Options>
bool passes(double out, double ref, Options... options) {
  return check_err(std::vector{T{}, type_convert<T>(out)}, std::vector{T{}, type_convert<T>(ref)},
                   "as it should:", options...);
}

TEST(CheckErr, HasATolerancePerType) {
  EXPECT_TRUE(passes<float>(1000.009, 1000));
  EXPECT_FALSE(passes<float>(1000.011, 1000));
  EXPECT_TRUE(passes<double>(2e-6, 0));
  EXPECT_FALSE(passes<double>(4e-6, 0));
  EXPECT_TRUE(passes<half_t>(1001, 1000));
  EXPECT_FALSE(passes<half_t>(1001.5, 1000));
  EXPECT_FALSE(passes<bf16_t>(129, 128));
  EXPECT_TRUE(passes<bf16_t>(129, 128, 0.01));
  EXPECT_FALSE(passes<int>(1000001, 1000000));
}

TEST(CheckErr, CountsStepsForEightBitFloats) {
  EXPECT_TRUE(passes<f8_ocp_t>(-18, -16));
  EXPECT_FALSE(passes<f8_ocp_t>(20, 16));
  EXPECT_TRUE(passes<f8_ocp_t>(20, 16, 2));
  EXPECT_FALSE(passes<f8_fnuz_t>(-16, 16));
  EXPECT_TRUE(passes<f8_fnuz_t>(-0.03125, 0.03125));
}

TEST(CheckErr, FailsWhatIsNotFinite) {
  EXPECT_FALSE(passes<float>(NAN, 1, 1e30, 1e30));
  EXPECT_FALSE(passes<float>(1, NAN));
  EXPECT_FALSE(passes<half_t>(NAN, NAN, 0, 0, true));
  EXPECT_FALSE(passes<f8_ocp_t>(NAN, 448));
  EXPECT_FALSE(passes<float>(INFINITY, INFINITY));
  EXPECT_TRUE(passes<float>(INFINITY, INFINITY, 0, 0, true));
  EXPECT_FALSE(passes<float>(-INFINITY, INFINITY, 0, 0, true));
  EXPECT_FALSE(check_err(std::vector<float>(2), std::vector<float>(3)));
}

TEST(ReferenceGemm, FollowsStridesAndSumsInTheAccumulatorsType) {
  HostTensor<int8_t> a({2, 2}, {1, 2});
  HostTensor<int8_t> b({2, 3});
  HostTensor<int> c({2, 3}, {4, 1});
  a.mData = {1, 100, 2, 100};
  b.mData = {1, 2, 3, 4, 5, 6};
  FillConstant<int>{-1}(c);
  reference_gemm<int8_t, int8_t, int, int>(a, b, c);
  EXPECT_THAT(c.mData, ElementsAre(9, 12, 15, -1, 500, 700, 900));
  EXPECT_THROW((reference_gemm<int8_t, int8_t, int, int>(b, a, c)), std::invalid_argument);
}

}  // namespace
}  // namespace ck_tile
