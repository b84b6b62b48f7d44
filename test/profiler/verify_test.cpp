#include "profiler/verify/verify.hpp"

#include <cmath>
#include <list>
#include <numeric>

#include "ck_tile/host/device_memory.hpp"
#include "on_device.hpp"

namespace ck::profiler {
namespace {

using ck_tile::type_convert;
using enum DataType;
using std::int64_t;
using testing::HasSubstr;

class Verify : public OnDevice {
 protected:
  template <class T>
  T* upload(const std::vector<T>& values) {
    const ck_tile::DeviceMem& memory = buffers_.emplace_back(values.size() * sizeof(T));
    memory.ToDevice(values.data());
    return static_cast<T*>(memory.GetDeviceBuffer());
  }

  template <class T>
  OutputTensor vector_of(const std::vector<T>& values) {
    return {upload(values), data_type_v<T>, {std::ssize(values)}, {1}};
  }

  /// The gaps hold NaN, where the type has one with all bits set.
  OutputTensor filled(DataType type, const std::vector<int64_t>& lengths,
                      const std::vector<int64_t>& strides, Distribution distribution) {
    const std::size_t span =
        ck_tile::HostTensorDescriptor(lengths, strides).get_element_space_size();
    OutputTensor tensor{upload(std::vector<char>(span * size_of(type), -1)), type, lengths,
                        strides};
    fill(tensor, distribution, buffers_.size());
    return tensor;
  }

  std::vector<Expected> reference(const OutputTensor& a, const OutputTensor& b, std::size_t outputs,
                                  std::optional<DataType> compute_type = {}) {
    std::vector<Expected> expected(outputs, {NAN, NAN});
    Expected* const on_device = upload(expected);
    reference_gemm({.a = {{a.data, a.type, a.lengths, a.strides}},
                    .b = {{b.data, b.type, b.lengths, b.strides}},
                    .compute_type = compute_type},
                   on_device);
    buffers_.back().FromDevice(expected.data());
    return expected;
  }

  template <class T>
  bool accepts(T actual, Expected expected, Overflow overflow = Overflow::wraps) {
    return why_wrong(vector_of<T>({actual}), upload<Expected>({expected}), overflow).empty();
  }

 private:
  std::list<ck_tile::DeviceMem> buffers_;
};

TEST_F(Verify, FillsHaveTheirMeanAndVariance) {
  constexpr int64_t kCount = 20000;
  for (const auto& [type, distribution, mean, variance] :
       {std::tuple(f16, Distribution::ones, 1.0, 0.0),
        {bf16, Distribution::integers, 0, 10},
        {f32, Distribution::uniform, 0, 1.0 / 3},
        {f64, Distribution::normal, 0, 1},
        {f8_ocp, Distribution::normal, 0, 1},
        {i8, Distribution::normal, 0, 32 * 32}}) {
    std::vector<double> values = download(filled(type, {kCount}, {1}, distribution));
    for (double& value : values) value -= mean;
    EXPECT_NEAR(std::reduce(values.begin(), values.end()) / kCount, 0, 0.03 * std::sqrt(variance));
    EXPECT_NEAR(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / kCount,
                variance, 0.05 * variance);
  }
}

TEST_F(Verify, FillsFollowTheSeedAndLeaveGaps) {
  OutputTensor tensor = filled(f32, {2, 2}, {3, 1}, Distribution::normal);
  const auto values_for = [&](std::uint64_t seed) {
    fill(tensor, Distribution::normal, seed);
    return download(tensor);
  };
  EXPECT_EQ(values_for(5), values_for(5));
  EXPECT_NE(values_for(5), values_for(6));
  EXPECT_TRUE(std::isnan(download(InputTensor{tensor.data, f32, {5}, {1}})[2]));
}

TEST_F(Verify, PoisonIsNanInEveryFloatType) {
  for (const DataType type : {f64, f32, f16, bf16, f8_ocp, bf8_ocp, f8_fnuz, bf8_fnuz}) {
    EXPECT_THAT(download(filled(type, {3}, {1}, Distribution::poison)),
                testing::Each(testing::IsNan()))
        << name_of(type);
  }
}

TEST_F(Verify, ReferenceMatchesAHostLoop) {
  for (const auto& [m, n, k] : {std::tuple(1L, 1L, 1L), {67, 70, 19}, {130, 3, 5}, {5, 7, 0}}) {
    // A is a column-major batch with gaps, and B is broadcast over the batch.
    const OutputTensor a =
        filled(f16, {2, m, k}, {(m + 3) * k + 1, 1, m + 3}, Distribution::normal);
    const OutputTensor b = filled(f32, {2, k, n}, {0, n + 2, 1}, Distribution::normal);
    const std::vector<double> a_values = download(a);
    const std::vector<double> b_values = download(b);
    const std::vector<Expected> expected = reference(a, b, 2 * m * n, f8_ocp);
    const auto round = [](double value) -> double { return ck_tile::f8_ocp_t(value); };
    for (int64_t i = 0; i < 2 * m * n; ++i) {
      double sum = 0;
      for (int64_t step = 0; step < k; ++step) {
        sum += round(a_values[i / n * k + step]) * round(b_values[step * n + i % n]);
      }
      ASSERT_EQ(expected[i].value, sum) << m << 'x' << n << 'x' << k << " at " << i;
    }
  }
}

TEST_F(Verify, ToleranceAdmitsF32SumsAndCatchesADroppedProduct) {
  constexpr int64_t kSide = 12;
  constexpr int64_t kDepth = 4096;
  for (const DataType type : {f32, f16, bf16, f8_ocp}) {
    const OutputTensor a = filled(type, {kSide, kDepth}, {kDepth, 1}, Distribution::normal);
    const OutputTensor b = filled(type, {kDepth, kSide}, {kSide, 1}, Distribution::normal);
    const std::vector<double> a_values = download(a);
    const std::vector<double> b_values = download(b);
    const Expected* expected = upload(reference(a, b, kSide * kSide));
    const auto summed_over = [&](int64_t depth) {
      std::vector<ck_tile::bf16_t> c;
      for (int64_t i = 0; i < kSide * kSide; ++i) {
        float sum = 0;
        for (int64_t step = 0; step < depth; ++step) {
          sum += a_values[i / kSide * kDepth + step] * b_values[step * kSide + i % kSide];
        }
        c.push_back(type_convert<ck_tile::bf16_t>(sum));
      }
      return vector_of(c);
    };
    EXPECT_EQ(why_wrong(summed_over(kDepth), expected), "") << name_of(type);
    EXPECT_NE(why_wrong(summed_over(kDepth - 1), expected), "") << name_of(type);
  }
}

TEST_F(Verify, OneWrongElementOrNanIsFoundAndNamed) {
  const Expected* expected = upload(std::vector<Expected>(30 * 100, {1, 1e-6}));
  for (const float wrong : {1.00001F, NAN, INFINITY}) {
    std::vector<float> values(30 * 101, 1);
    values[29 * 101 + 98] = wrong;
    values[100] = NAN;  // In a gap.
    EXPECT_THAT(why_wrong({upload(values), f32, {30, 100}, {101, 1}}, expected),
                HasSubstr("1 of 3000 elements differ; [29, 98]"));
  }
}

TEST_F(Verify, OutputsRoundSaturateAndWrapAsTheirTypeDoes) {
  EXPECT_TRUE(accepts<ck_tile::half_t>(2050, {2049.5, 0.25}));
  EXPECT_FALSE(accepts<ck_tile::half_t>(2048, {2049.5, 0.25}));
  EXPECT_TRUE(accepts<ck_tile::half_t>(INFINITY, {70000, 1}));
  EXPECT_TRUE(accepts<ck_tile::f8_ocp_t>(-448, {-1000, 1}));
  EXPECT_FALSE(accepts<ck_tile::f8_ocp_t>(-416, {-1000, 1}));
  EXPECT_TRUE(accepts<std::int8_t>(-56, {200, 0}));
  EXPECT_FALSE(accepts<std::int8_t>(127, {200, 0}));
  EXPECT_TRUE(accepts<std::int8_t>(127, {200, 0}, Overflow::saturates));
  EXPECT_FALSE(accepts(100000001, {100000000, 0}));
}

}  // namespace
}  // namespace ck::profiler
