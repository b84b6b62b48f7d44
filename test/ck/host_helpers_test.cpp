// The host helpers that CK's tests include.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <sstream>

#include "ck/host_utility/device_prop.hpp"
#include "ck/host_utility/io.hpp"
#include "ck/library/reference_tensor_operation/cpu/reference_gemm.hpp"
#include "ck/library/utility/check_err.hpp"
#include "ck/library/utility/convolution_host_tensor_descriptor_helper.hpp"
#include "ck/library/utility/device_memory.hpp"
#include "ck/library/utility/fill.hpp"
#include "ck/library/utility/host_common_util.hpp"
#include "ck/library/utility/host_tensor_generator.hpp"
#include "ck/tensor_operation/gpu/device/tensor_specialization.hpp"
#include "ck/utility/env.hpp"
#include "ck/utility/functional.hpp"
#include "ck/utility/reduction_common.hpp"
#include "ck/utility/reduction_operator.hpp"

namespace {

using Sizes = std::vector<std::size_t>;

template <class T>
std::vector<float> floats_of(const Tensor<T>& tensor) {
  return tensor.template CopyAsType<float>().mData;
}

TEST(HostHelpers, TensorsOfPairsCountValues) {
  Tensor<ck::pk_i4_t> weights(
      HostTensorDescriptor({4, 3}, {1, 4}, ck::tensor_layout::gemm::ColumnMajor{}));
  EXPECT_EQ(weights.GetElementSpaceSizeInBytes(), 6U);
  EXPECT_EQ(&weights(2, 1), &weights.mData[3]);
  EXPECT_EQ(&weights(3, 1), &weights.mData[3]);
  weights.GenerateTensorValue(GeneratorTensor_2<ck::pk_i4_t>{-3, -2});
  EXPECT_EQ(weights.mData[5].data, 0x55);
  EXPECT_EQ(GeneratorTensor_1<ck::f4x2_pk_t>{-1.5}().data, 0xbb);
}

TEST(HostHelpers, MxScalarsConvert) {
  using ck::e8m0_bexp_t, ck::f4x2_pk_t, ck::float2_t, ck::type_convert;
  EXPECT_EQ(type_convert<e8m0_bexp_t>(3.9F).data, 128);
  EXPECT_EQ(type_convert<float>(GeneratorTensor_2<e8m0_bexp_t>{125, 126}()), 0.25F);
  EXPECT_TRUE(std::isnan(type_convert<float>(e8m0_bexp_t{255})));

  const std::array values{0.0F, 0.5F, 1.0F, 1.5F, 2.0F, 3.0F, 4.0F, 6.0F};
  for (int code = 1; code < 8; ++code) {
    const auto pair =
        type_convert<f4x2_pk_t>(float2_t{values.at(code), -values.at(code - 1) - 0.1F});
    EXPECT_EQ(pair.data, (code + 7) * 16 + code);
    EXPECT_EQ(type_convert<float2_t>(pair)[0], values.at(code));
    EXPECT_EQ(type_convert<float2_t>(pair)[1], -values.at(code - 1));
  }
  // Ties go to the even code, and large values saturate.
  EXPECT_EQ(type_convert<f4x2_pk_t>(float2_t{2.5F, 3.5F}).data, 0x64);
  EXPECT_EQ(type_convert<f4x2_pk_t>(float2_t(100)).data, 0x77);
}

TEST(HostHelpers, TensorsKeepTheirStridesInAnotherType) {
  Tensor<ck::bhalf_t> tensor({2, 2}, {3, 1});
  tensor.GenerateTensorValue(GeneratorTensor_1<ck::bhalf_t>{-1.5}, 8);
  EXPECT_EQ(floats_of(tensor), (std::vector<float>{-1.5, -1.5, 0, -1.5, -1.5}));
  const Tensor<double> copy = tensor.CopyAsType<double>();
  EXPECT_EQ(copy.GetLengths(), (Sizes{2, 2}));
  EXPECT_EQ(copy.GetStrides(), (Sizes{3, 1}));
  EXPECT_EQ((Sizes{copy.GetNumOfDimension(), copy.GetElementSize(), copy.GetElementSpaceSize(),
                   copy.GetElementSpaceSizeInBytes()}),
            (Sizes{2, 4, 5, 40}));
  EXPECT_EQ((Sizes{copy.mDesc.GetNumOfDimension(), copy.mDesc.GetElementSize()}), (Sizes{2, 4}));
  EXPECT_EQ(GeneratorTensor_1<std::int8_t>{}(0), 1);
}

TEST(HostHelpers, RandomRealsSpanTheirRangeAndRepeatWithAnyThreadCount) {
  const auto draw = [](std::size_t threads) {
    std::srand(3);
    Tensor<ck::half_t> tensor({1000});
    tensor.GenerateTensorValue(GeneratorTensor_3<ck::half_t>{-0.5, 2}, threads);
    return floats_of(tensor);
  };
  const std::vector<float> values = draw(1);
  const auto [lowest, highest] = std::minmax_element(values.begin(), values.end());
  EXPECT_TRUE(*lowest >= -0.5 && *lowest < -0.4 && *highest > 1.9 && *highest <= 2);
  EXPECT_EQ(draw(8), values);
}

TEST(HostHelpers, PairsUnpackAndPrint) {
  const ck::f4x2_pk_t pair{0xb7};
  EXPECT_EQ(ck::type_convert<float>(ck::f4_t(pair.unpack<>(ck::Number<0>{}))), 6);
  EXPECT_EQ(ck::type_convert<float>(ck::f4_t(pair.unpack<>(ck::Number<1>{}))), -1.5);
  EXPECT_EQ(ck::type_convert<ck::half_t>(ck::f4_t(7)), ck::half_t(6));
  std::ostringstream text;
  LogRangeAsType<float>(text, std::vector{pair}, ",") << '|';
  LogRangeAsType<float>(text, std::vector<ck::pk_i4_t>(2, static_cast<std::int8_t>(0xf1)), ",");
  EXPECT_EQ(text.str(), "6,-1.5|7,-7,7,-7");
}

TEST(HostHelpers, LaterCkHasTensorsInItsNamespaceAndGivesThemTags) {
  static_assert(std::is_same_v<ck::DeviceMem, DeviceMem>);
  static_assert(!std::is_same_v<ck::f6x16_pk_t, ck::bf6x32_pk_t>);
  using namespace ck::tensor_layout;
  static_assert(std::is_base_of_v<gemm::BaseGemmLayout, gemm::RowMajor>);
  const ck::HostTensorDescriptor bias({2, 3}, {1, 0}, convolution::BaseConvolutionLayout{});
  ck::Tensor<int> tensor({2, 3}, {1, 0}, BypassLayoutVerification{});
  EXPECT_EQ(tensor.GetStrides(), bias.GetStrides());
  tensor.mData = {4, 5};
  EXPECT_EQ(ck::Tensor<float>(tensor).mData, (std::vector<float>{4, 5}));
}

TEST(HostHelpers, DistributionsFillEveryType) {
  using Integers = std::uniform_int_distribution<int>;
  Tensor<ck::e8m0_bexp_t> scales({2});
  scales.GenerateTensorDistr(Integers{125, 125});
  EXPECT_EQ(floats_of(scales), (std::vector<float>{0.25, 0.25}));
  scales.GenerateTensorDistr(std::uniform_real_distribution<float>{4, 7});
  EXPECT_EQ(floats_of(scales), (std::vector<float>{4, 4}));
  ck::utils::FillConstant<ck::e8m0_bexp_t>{ck::type_convert<ck::e8m0_bexp_t>(2.0F)}(scales);
  EXPECT_EQ(floats_of(scales), (std::vector<float>{2, 2}));

  Tensor<ck::f4x2_pk_t> pairs({2});
  pairs.GenerateTensorDistr(Integers{-4, -4}, ck::identity{}, std::minstd_rand(5));
  EXPECT_EQ(pairs(1).data, 0xee);
  Tensor<ck::f8_t> bytes({1});
  bytes.GenerateTensorDistr(Integers{3, 3}, [](int x) { return -x; });
  EXPECT_EQ(floats_of(bytes), std::vector<float>{-3});
  Tensor<float> reals({2});
  reals.GenerateTensorDistr();
  EXPECT_NE(reals(0), reals(1));
}

TEST(HostHelpers, PatternsFollowTheIndices) {
  Tensor<ck::half_t> tensor({2, 2, 2});
  tensor.GenerateTensorValue(GeneratorTensor_Sequential<1>{});
  EXPECT_EQ(floats_of(tensor), (std::vector<float>{0, 0, 1, 1, 0, 0, 1, 1}));
  tensor.GenerateTensorValue(GeneratorTensor_Diagonal<ck::half_t>{});
  EXPECT_EQ(floats_of(tensor), (std::vector<float>{1, 0, 0, 1, 1, 0, 0, 1}));
  tensor.GenerateTensorValue(GeneratorTensor_4<ck::half_t>{100, 1});
  EXPECT_NEAR(floats_of(tensor)[0], 100, 6);
  tensor.GenerateTensorValue(GeneratorTensor_0<ck::half_t>{});
  EXPECT_EQ(floats_of(tensor), std::vector<float>(8));
}

TEST(HostHelpers, TolerancesFollowTheTypes) {
  using namespace ck::utils;
  EXPECT_EQ((get_relative_threshold<ck::half_t, ck::bhalf_t, float>(4)), 0x1p-8);
  EXPECT_EQ((get_relative_threshold<ck::half_t, float>(4)), 0x1p-9);
  EXPECT_EQ((get_absolute_threshold<ck::f8_t, float>(-3)), 3 * 0x1p-4);
  EXPECT_EQ((get_absolute_threshold<std::int8_t, float>(3)), 0);

  using Floats = std::vector<float>;
  EXPECT_FALSE(check_err(Floats{1.0005}, Floats{1}));
  EXPECT_TRUE((check_err<Floats, Floats, ck::tf32_t>({1.0005}, {1})));
  const auto bf16 = [](float x) { return std::vector{ck::type_convert<ck::bhalf_t>(x)}; };
  EXPECT_TRUE(check_err(bf16(17), bf16(16)));
  EXPECT_FALSE(check_err(bf16(18), bf16(16)));
}

template <class B, class... Compute>
float dot(const std::vector<float>& row, const std::vector<B>& column) {
  using Same = ck::tensor_operation::element_wise::PassThrough;
  Tensor<float> a({1, 2}), c({1, 1});
  Tensor<B> b({2, 1}, {1, 2});
  a.mData = row;
  b.mData = column;
  ck::tensor_operation::host::ReferenceGemm<float, B, float, float, Same, Same, Same, Compute...>
      gemm;
  gemm.MakeInvoker().Run(gemm.MakeArgument(a, b, c, {}, {}, {}));
  return c(0, 0);
}

TEST(HostHelpers, TheReferenceGemmUnpacksAndRounds) {
  EXPECT_EQ(dot<ck::pk_i4_t>({1, 100}, {0x5a}), -3 + 200);
  EXPECT_EQ(dot<ck::f4x2_pk_t>({1, 100}, {0x27}), 6 + 100);
  EXPECT_EQ((dot<float, ck::bhalf_t>({257, 1}, {1, 513})), 256 + 512);
  EXPECT_EQ((dot<float, ck::tf32_t, float>({2049, 1}, {1, 4097})), 2048 + 4097);
}

__host__ __device__ bool logs() { return ck::EnvIsEnabled(CK_ENV(CK_HOST_HELPERS_TEST)); }

TEST(HostHelpers, SwitchesComeFromTheEnvironment) {
  EXPECT_FALSE(logs());
  for (const char* value : {"1", "off"}) {
    setenv("CK_HOST_HELPERS_TEST", value, 1);
    EXPECT_EQ(logs(), value[0] == '1');
  }
  unsetenv("CK_HOST_HELPERS_TEST");
}

TEST(HostHelpers, Fills) {
  Tensor<ck::half_t> tensor({3});
  ck::utils::FillMonotonicSeq<ck::half_t>{1, 2}(tensor);
  EXPECT_EQ(floats_of(tensor), (std::vector<float>{1, 3, 5}));
  ck::utils::FillUniformDistributionIntegerValue<ck::half_t>{6.75, 7.25}(tensor.begin(),
                                                                         tensor.end());
  EXPECT_EQ(floats_of(tensor), (std::vector<float>{7, 7, 7}));
}

TEST(HostHelpers, RangesPrint) {
  std::ostringstream text;
  LogRange(text, Sizes{1, 2}, ", ") << '|';
  LogRangeAsType<float>(text, std::array<ck::bhalf_t, 2>{0x3fc0, 0xc000}, ",") << '|';
  text << std::vector{3, 4} << std::array{5};
  EXPECT_EQ(text.str(), "1, 2|1.5,-2|3 4 5 ");
}

TEST(HostHelpers, ConvolutionsDescribeTheirTensors) {
  namespace conv = ck::utils::conv;
  using namespace ck::tensor_layout::convolution;
  const std::vector<conv::ConvParam> layers{{1, 2, 3, 4, 5, {3}, {9}, {2}, {1}, {1}, {0}}};
  const conv::ConvParam& p = layers[0];
  EXPECT_EQ(conv::make_input_host_tensor_descriptor_g_n_c_wis_packed<NWGC>(p).GetStrides(),
            (Sizes{5, 90, 1, 10}));
  EXPECT_EQ(conv::make_weight_host_tensor_descriptor_g_k_c_xs_packed<GKXC>(p).GetStrides(),
            (Sizes{60, 15, 1, 5}));
  EXPECT_EQ(conv::make_output_host_tensor_descriptor_g_n_k_wos_packed<GNWK>(p).GetLengths(),
            (Sizes{2, 3, 4, 4}));
  EXPECT_EQ(testing::PrintToString(p), "1 2 3 4 5 3 9 2 1 1 0");
  EXPECT_EQ(conv::ConvParam().GetOutputSpatialLengths(), (conv::ConvParam::Sizes{36, 36}));
}

TEST(HostHelpers, ListsAreReadWhole) {
  using ck::host_common::getTypeValuesFromString;
  EXPECT_EQ(getTypeValuesFromString<float>("1.5,-2"), (std::vector<float>{1.5, -2}));
  for (const char* list : {"", "1,", "1,x", "1.5"})
    EXPECT_THROW(getTypeValuesFromString<int>(list), std::invalid_argument) << list;
}

TEST(HostHelpers, IndicesAndOffsets) {
  using namespace ck::host_common;
  EXPECT_EQ(get_index_set<2>({2, 2}),
            (std::vector<std::array<ck::index_t, 2>>{{0, 0}, {0, 1}, {1, 0}, {1, 1}}));
  EXPECT_TRUE(get_index_set<2>({2, 0}).empty());
  EXPECT_EQ(get_offset_from_index<2>({1 << 30, 1}, {8, 3}), (std::size_t{1} << 33) + 3);
}

TEST(HostHelpers, BuffersAreDumped) {
  const std::string path = testing::TempDir() + "ck_host_helpers.bin";
  const std::array<std::uint16_t, 2> values{0x6261, 0x6463};
  ck::host_common::dumpBufferToFile(path.c_str(), values.data(), values.size());
  std::ifstream file(path);
  EXPECT_EQ(std::string(std::istreambuf_iterator<char>(file), {}), "abcd");
  EXPECT_THROW(ck::host_common::dumpBufferToFile((path + "/x").c_str(), values.data(), 1),
               std::runtime_error);
  std::remove(path.c_str());
}

TEST(HostHelpers, BracesHoldLengths) {
  const int m = 2, n = 3;
  EXPECT_EQ((HostTensorDescriptor{m, n}.GetStrides()), (Sizes{3, 1}));
  EXPECT_EQ((HostTensorDescriptor{{5}, {2}}.GetStrides()), Sizes{2});
  Tensor<float> tensor{m, n};
  EXPECT_EQ(tensor.GetOffsetFromMultiIndex(1, 2), 5U);
  ck::ranges::fill<float>(tensor, 7);
  EXPECT_EQ(tensor.mData, std::vector<float>(6, 7));
}

TEST(HostHelpers, CheckErrNeedsNoQualifier) {
  const std::vector<ck::half_t> ones(3, ck::half_t(1.0F));
  using ck::utils::check_err;
  EXPECT_TRUE(check_err(ones, ones));
  EXPECT_TRUE(check_err(ones, ones, "ones", 0.0, 0.0));
}

TEST(HostHelpers, ThreadsJoinAtTheEndOfTheirScope) {
  std::array<int, 3> done{};
  {
    std::vector<joinable_thread> threads(done.size());
    for (std::size_t i = 0; i < done.size(); ++i)
      threads[i] = joinable_thread([&done, i] { done.at(i) = 1; });
  }
  EXPECT_EQ(done, (std::array{1, 1, 1}));
}

template <bool PropagateNan>
std::pair<float, int> largest_of(const std::vector<float>& values) {
  using Max = ck::reduce::Max;
  std::pair best{Max::GetIdentityValue<float>(), -1};
  float without_index = best.first;
  for (int i = 0; i < static_cast<int>(values.size()); ++i) {
    ck::detail::AccumulateWithIndexAndNanCheck<PropagateNan, Max, float, int>::Calculate(
        best.first, values[i], best.second, i);
    ck::detail::AccumulateWithNanCheck<PropagateNan, Max, float>::Calculate(without_index,
                                                                            values[i]);
  }
  EXPECT_TRUE(std::isnan(best.first) ? std::isnan(without_index) : without_index == best.first);
  return best;
}

TEST(HostHelpers, ReductionStepsKeepOrSkipNan) {
  EXPECT_EQ(largest_of<false>({1, NAN, 4, 4, 2}), std::pair(4.0F, 2));
  EXPECT_EQ(largest_of<true>({1, 4, 4, 2}), std::pair(4.0F, 1));
  EXPECT_EQ(largest_of<true>({1, NAN, 4}).second, 1);
  EXPECT_TRUE(ck::float_equal_one{}(1.0) && ck::float_equal_zero{}(-0.0F));
  EXPECT_FALSE(ck::float_equal_one{}(1.0000001) || ck::float_equal_zero{}(NAN));
}

TEST(HostHelpers, SmallUtilities) {
  std::vector<int> visited;
  const auto visit = [&](auto i) { visited.push_back(decltype(i)::value); };
  ck::static_for<1, 5, 2>{}(visit);
  ck::static_for<0, 0, 1>{}(visit);
  ck::static_for<1, -1, -1>{}(visit);
  EXPECT_EQ(visited, (std::vector{1, 3, 1, 0}));
  ck::ignore = visited;
  EXPECT_EQ(ck::math::sqrt(2.0), std::sqrt(2.0));
  EXPECT_EQ(ck::math::sqrt(ck::type_convert<ck::bhalf_t>(9)), ck::type_convert<ck::bhalf_t>(3));
  using ck::tensor_operation::device::TensorSpecialization;
  EXPECT_EQ(getTensorSpecializationString(TensorSpecialization::Packed), "Packed");
}

template <class Op, class T = float>
float fold() {
  T total = Op::template GetIdentityValue<T>();
  for (const T value : {T(-2), T(-4)}) Op{}(total, value);
  return total;
}

TEST(HostHelpers, ReductionsAreCallable) {
  using namespace ck::reduce;
  EXPECT_EQ((std::vector{fold<Add>(), fold<Mul>(), fold<Min, std::int8_t>(),
                         fold<Max, ck::half_t>(), fold<AMax>()}),
            (std::vector<float>{-6, 8, -4, -2, 0}));
  float largest = 1;
  bool changed = false;
  Max{}(largest, 1.0F, changed);
  EXPECT_FALSE(changed);
  Max{}(largest, 2.0F, changed);
  EXPECT_TRUE(changed);
}

TEST(HostHelpers, TheDeviceHasOneFamily) {
  const std::string name = ck::get_device_name();
  if (name.empty()) GTEST_SKIP() << "there is no usable GPU";
  EXPECT_EQ(name.find(':'), std::string::npos);
  EXPECT_FALSE(ck::is_gfx13_supported() || ck::is_gfx125_supported());
  EXPECT_EQ(ck::is_wmma_supported(), name.rfind("gfx1", 0) == 0);
  EXPECT_EQ(ck::is_xdl_supported(), name.rfind("gfx9", 0) == 0);
  EXPECT_EQ(ck::is_xdl_supported() + ck::is_gfx11_supported() + ck::is_gfx12_supported(),
            name.rfind("sm_", 0) == 0 ? 0 : 1);
}

}  // namespace
