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
#include "ck/library/utility/convolution_host_tensor_descriptor_helper.hpp"
#include "ck/library/utility/fill.hpp"
#include "ck/library/utility/host_common_util.hpp"
#include "ck/library/utility/host_tensor_generator.hpp"
#include "ck/tensor_operation/gpu/device/tensor_specialization.hpp"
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
  EXPECT_EQ(ck::is_xdl_supported(), name.rfind("gfx9", 0) == 0);
  EXPECT_EQ(ck::is_xdl_supported() + ck::is_gfx11_supported() + ck::is_gfx12_supported(),
            name.rfind("sm_", 0) == 0 ? 0 : 1);
}

}  // namespace
