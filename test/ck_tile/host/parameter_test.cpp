// Command-line options, and the sizes of convolutions.
#include <gmock/gmock.h>

#include <stdexcept>
#include <vector>

#include "ck_tile/host/arg_parser.hpp"
#include "ck_tile/host/convolution_host_tensor_descriptor_helper.hpp"

namespace ck_tile {
namespace {

using std::invalid_argument;
using testing::ElementsAre;

struct Options : testing::Test {
  Options() { parser.insert("m", "128", "rows").insert("name", "", "a label"); }

  bool parse(std::vector<const char*> words) {
    words.insert(words.begin(), "program");
    return parser.parse(static_cast<int>(words.size()), words.data());
  }
  const ArgParser& with(const char* word) {
    EXPECT_TRUE(parse({word}));
    return parser;
  }

  ArgParser parser;
};

TEST_F(Options, KeepTheirDefaultsUntilSet) {
  EXPECT_TRUE(parse({"-name=first", "-name=a=b"}));
  EXPECT_EQ(parser.get_str("name"), "a=b");
  EXPECT_EQ(parser.get_int("m"), 128);
  EXPECT_THROW(parser.get_str("n"), invalid_argument);
  EXPECT_THROW(parser.insert("m", "1", ""), invalid_argument);
}

TEST_F(Options, AreReadAsEachType) {
  EXPECT_EQ(with("-m=-3").get_int("m"), -3);
  EXPECT_EQ(with("-m=4294967295").get_uint32("m"), UINT32_MAX);
  EXPECT_EQ(with("-m=18446744073709551615").get_uint64("m"), UINT64_MAX);
  EXPECT_EQ(with("-m=1e-5").get_float("m"), 1e-5F);
  EXPECT_EQ(with("-m=.1").get_double("m"), 0.1);
  for (const char* word : {"-m=t", "-m=true", "-m=2"}) EXPECT_TRUE(with(word).get_bool("m"));
  for (const char* word : {"-m=f", "-m=false", "-m=0"}) EXPECT_FALSE(with(word).get_bool("m"));
  for (const char* word : {"-m=", "-m=12x", "-m=1.5", "-m=-1", "-m=4294967296"}) {
    EXPECT_THROW(with(word).get_uint32("m"), invalid_argument) << word;
  }
}

TEST_F(Options, RefuseOtherWords) {
  for (const char* word : {"-n=1", "-m", "m=1", "--m=1", "-=1", ""})
    EXPECT_FALSE(parse({word})) << word;
  testing::internal::CaptureStdout();
  EXPECT_FALSE(parse({"-m=1", "-?"}));
  EXPECT_THAT(testing::internal::GetCapturedStdout(),
              testing::HasSubstr("-m    rows (default: 128)"));
}

conv::ConvParam example() {
  return {2, 2, 3, 5, 7, {3, 2}, {11, 13}, {2, 3}, {1, 4}, {1, 0}, {2, 1}};
}

TEST(ConvParam, CountsPositionsFlopsAndBytes) {
  const conv::ConvParam p = example();
  EXPECT_THAT(p.GetOutputSpatialLengths(), ElementsAre(6, 4));
  EXPECT_EQ(p.GetFlops(), 2U * 210 * 6 * 24);
  EXPECT_EQ((p.GetByte<float, int8_t, half_t>()), 4U * 42 * 143 + 70 * 6 + 2 * 30 * 24);

  const std::vector<index_t> one{1};
  EXPECT_THAT(conv::ConvParam(1, 1, 1, 1, 1, {5}, {2}, {3}, one, one, one).output_spatial_lengths_,
              ElementsAre(0));
  EXPECT_THROW(conv::ConvParam(2, 1, 1, 1, 1, one, one, one, one, one, one), invalid_argument);
  EXPECT_THROW(conv::ConvParam(1, 1, 1, 1, 1, one, one, {0}, one, one, one), invalid_argument);
  EXPECT_THROW(conv::ConvParam(1, 1, -1, 1, 1, one, one, one, one, one, one), invalid_argument);
}

TEST(ConvParam, ReadsTheProfilersWords) {
  std::vector<const char*> words{"1", "2", "3", "5", "7", "4", "30", "6", "8", "9", "10", nullptr};
  const conv::ConvParam p = conv::parse_conv_param(1, 1, words.data());
  EXPECT_THAT(
      (std::vector{p.G_, p.N_, p.K_, p.C_, p.filter_spatial_lengths_[0],
                   p.input_spatial_lengths_[0], p.conv_filter_strides_[0],
                   p.conv_filter_dilations_[0], p.input_left_pads_[0], p.input_right_pads_[0]}),
      ElementsAre(2, 3, 5, 7, 4, 30, 6, 8, 9, 10));
  for (const int rank : {-1, 0, 2})
    EXPECT_THROW(conv::parse_conv_param(rank, 1, words.data()), invalid_argument);
  words[3] = "5x";
  EXPECT_THROW(conv::parse_conv_param(1, 1, words.data()), invalid_argument);
}

TEST(ConvDescriptors, AreInLogicalOrderWhateverTheLayout) {
  using namespace conv;
  using namespace tensor_layout::convolution;
  const ConvParam p = example();
  const auto input = make_input_host_tensor_descriptor_g_n_c_wis_packed<NHWGC>(p);
  EXPECT_THAT(input.get_lengths(), ElementsAre(2, 3, 7, 11, 13));
  EXPECT_THAT(input.get_strides(), ElementsAre(7, 2002, 1, 182, 14));
  EXPECT_THAT(make_input_host_tensor_descriptor_g_n_c_wis_packed<NCHW>(p).get_strides(),
              ElementsAre(3003, 1001, 143, 13, 1));
  const auto weight = make_weight_host_tensor_descriptor_g_k_c_xs_packed<GKYXC>(p);
  EXPECT_THAT(weight.get_lengths(), ElementsAre(2, 5, 7, 3, 2));
  EXPECT_THAT(weight.get_strides(), ElementsAre(210, 42, 1, 14, 7));
  const auto output = make_output_host_tensor_descriptor_g_n_k_wos_packed<NGKHW>(p);
  EXPECT_THAT(output.get_lengths(), ElementsAre(2, 3, 5, 6, 4));
  EXPECT_THAT(output.get_strides(), ElementsAre(120, 240, 24, 4, 1));
  EXPECT_THROW(make_input_host_tensor_descriptor_g_n_c_wis_packed<NWGC>(p), invalid_argument);
  EXPECT_THROW(make_input_host_tensor_descriptor_g_n_c_wis_packed<NHWGK>(p), invalid_argument);
}

}  // namespace
}  // namespace ck_tile
