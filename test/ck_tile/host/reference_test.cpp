// The references, on values worked by hand.
#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <stdexcept>
#include <vector>

#include "ck_tile/host.hpp"

namespace ck_tile {
namespace {

using std::invalid_argument;
using Floats = HostTensor<float>;
using Ints = HostTensor<index_t>;
using Lengths = std::vector<int>;

constexpr float kInfinity = INFINITY;

/// `values` are in logical order. The first dimension is fastest in memory, and has gaps, so that
/// a reference that ignored strides would fail.
template <class T = float>
HostTensor<T> tensor(const Lengths& lengths, const std::vector<float>& values = {}) {
  Lengths strides{2};
  for (std::size_t d = 1; d < lengths.size(); ++d)
    strides.push_back(strides.back() * lengths[d - 1]);
  HostTensor<T> result(lengths, strides);
  FillConstant<T>{type_convert<T>(99)}(result);
  std::size_t i = 0;
  if (!values.empty())
    result.ForEach([&](auto& self, const auto& at) { self(at) = type_convert<T>(values.at(i++)); });
  return result;
}

template <class T>
std::vector<float> values_of(const HostTensor<T>& tensor) {
  std::vector<float> values;
  tensor.ForEach(
      [&](const auto& self, const auto& at) { values.push_back(type_convert<float>(self(at))); });
  return values;
}

testing::Matcher<std::vector<float>> are(const std::vector<float>& values) {
  return testing::Pointwise(testing::NanSensitiveFloatNear(1e-5F), values);
}

TEST(Reference, Softmax) {
  const float three = std::log(3.0F);
  const Floats x = tensor({1, 3, 2}, {0, three, 1000, 1000, -kInfinity, -kInfinity});
  EXPECT_THAT(values_of(reference_softmax<float, float>(x)), are({0.25, 0.75, 0.5, 0.5, 0, 0}));
  Floats y = tensor({1, 3, 2});
  reference_softmax<float, double, float>(x, y, 1);
  EXPECT_THAT(values_of(y), are({0, 0, 1, 1, 0, 0}));
  EXPECT_THROW((reference_softmax<float, float>(x, 3)), invalid_argument);

  Floats lse = tensor({1, 3});
  reference_batched_softmax<float, float, float>(x, y, [](float p) { return 4 * p; }, lse);
  EXPECT_THAT(values_of(y), are({1, 3, 2, 2, 0, 0}));
  EXPECT_THAT(values_of(lse), are({std::log(4.0F), 1000 + std::log(2.0F), -kInfinity}));
}

TEST(Reference, SoftmaxOfABroadcastIsPacked) {
  EXPECT_EQ((reference_softmax<float, float>(Floats({2, 4}, {0, 1})).mData), std::vector(8, 0.25F));
}

TEST(Reference, Topk) {
  const Floats x = tensor({2, 4}, {3, 7, 3, 1, 5, NAN, -2, 8});
  const auto [values, indices] = reference_topk(x, 3);
  EXPECT_THAT(values_of(values), are({7, 3, 3, NAN, 8, 5}));
  EXPECT_THAT(values_of(indices), are({1, 0, 2, 1, 3, 0}));
  EXPECT_THAT(values_of(std::get<1>(reference_topk(x, 1, 0, /*largest=*/false))),
              are({0, 0, 1, 0}));
  for (const index_t k : {-1, 5}) EXPECT_THROW(reference_topk(x, k), invalid_argument);
}

TEST(Reference, LayerNorm) {
  // The variances are 3 and 0.
  const Floats x = tensor({2, 4}, {1, 1, 1, 5, 6, 6, 6, 6});
  const Floats gamma = tensor({4}, {2, 4, 6, 8}), beta = tensor({4}, {0, 10, 20, 30});
  Floats y = tensor({2, 4}), mean = tensor({2}), inv_std = tensor({2});
  reference_layernorm2d_fwd(x, gamma, beta, y, mean, inv_std, 1.0F);
  EXPECT_THAT(values_of(y), are({-1, 8, 17, 42, 0, 10, 20, 30}));
  EXPECT_THAT(values_of(mean), are({2, 6}));
  EXPECT_THAT(values_of(inv_std), are({0.5, 1}));
  HostTensor<null_type> none({1});
  EXPECT_NO_THROW(reference_layernorm2d_fwd(x, gamma, beta, y, none, none, 1.0F));
  EXPECT_THROW(reference_layernorm2d_fwd(x, mean, beta, y, none, none, 1.0F), invalid_argument);
}

TEST(Reference, RmsNorm) {
  const auto x = tensor<half_t>({1, 2}, {1, -3});
  Floats y = tensor({1, 2}), inv_rms = tensor({1});
  reference_rmsnorm2d_fwd(x, tensor({2}, {3, 2}), y, inv_rms, 4.0F);
  EXPECT_THAT(values_of(y), are({1, -2}));
  EXPECT_THAT(values_of(inv_rms), are({1.0F / 3}));
  // A third is 1365 / 4096 in f16.
  reference_rmsnorm2d_fwd(x, tensor({2}, {3, 2}), y, inv_rms, 4.0F, /*t5=*/true);
  EXPECT_THAT(values_of(y), are({4095.0F / 4096, -2}));
}

TEST(Reference, QuantizationTruncatesAndSaturates) {
  auto q = tensor<int8_t>({2, 4});
  reference_rowwise_quantization2d(tensor({2, 4}, {3.9F, -3.9F, 999, -999, 0, 1, -1, 0}),
                                   tensor({2}, {2, 0}), q);
  EXPECT_THAT(values_of(q), are({1, -1, 127, -128, 0, 127, -128, 0}));
}

TEST(Reference, Rope) {
  const Floats x = tensor({1, 2, 5}, {1, 2, 3, 4, 5, 1, 2, 3, 4, 5});
  const Floats cos = tensor({2, 2}, {0, 2, 1, 1}), sin = tensor({2, 2}, {1, 0, 0, 1});
  Floats y = tensor({1, 2, 5});
  reference_batched_rotary_position_embedding(x, cos, sin, /*interleaved=*/true, y);
  EXPECT_THAT(values_of(y), are({-2, 1, 6, 8, 5, 1, 2, -1, 7, 5}));
  reference_batched_rotary_position_embedding(x, cos, sin, /*interleaved=*/false, y,
                                              /*use_first_row=*/true);
  EXPECT_THAT(values_of(y), are({-3, 4, 1, 8, 5, -3, 4, 1, 8, 5}));
  EXPECT_THROW(
      reference_batched_rotary_position_embedding(x, tensor({2, 3}), tensor({2, 3}), true, y),
      invalid_argument);
}

TEST(Reference, DropoutAndMasking) {
  Floats x = tensor({1, 2, 2}, {1, 2, 3, 4});
  reference_batched_dropout(x, tensor<uint8_t>({1, 2, 2}, {0, 192, 191, 255}), 191, 1.5F);
  EXPECT_THAT(values_of(x), are({1.5, 0, 4.5, 0}));
  struct Causal {
    static bool IsOutOfBound(index_t row, index_t column) { return column > row; }
  };
  reference_batched_masking(x, Causal{});
  EXPECT_THAT(values_of(x), are({1.5, -kInfinity, 4.5, 0}));
}

TEST(Reference, Elementwise) {
  const Floats a = tensor({1, 2, 2}, {1, 2, 3, 4});
  Floats y = tensor({1, 2, 2});
  reference_unary_elementwise<float, float, double>(a, y, std::negate<>());
  EXPECT_THAT(values_of(y), are({-1, -2, -3, -4}));
  reference_binary_elementwise<float, float, float, double>(a, y, y, std::minus<>());
  EXPECT_THAT(values_of(y), are({2, 4, 6, 8}));
  reference_batched_elementwise<float, float, float, float>(tensor({1, 2, 1}, {10, 20}),
                                                            tensor({1, 1, 2}, {1, 2}), y);
  EXPECT_THAT(values_of(y), are({11, 12, 21, 22}));
  EXPECT_THROW((reference_batched_elementwise<float, float, float, float>(a, tensor({1, 3, 1}), y)),
               invalid_argument);
}

TEST(Reference, Permute) {
  const Floats x = tensor({2, 1, 3}, {1, 2, 3, 4, 5, 6});
  const Floats y = reference_permute(x, {2, 0, 1});
  EXPECT_THAT(y.get_lengths(), testing::ElementsAre(3, 2, 1));
  EXPECT_THAT(y.mData, are({1, 4, 2, 5, 3, 6}));
  for (const Lengths& dims :
       {Lengths{0, 1}, Lengths{0, 1, 1}, Lengths{0, 1, 3}, Lengths{0, 1, -1}}) {
    EXPECT_THROW(reference_permute(x, dims), invalid_argument);
  }
}

TEST(Reference, ThreadsShareALargeTensor) {
  Ints x({7, 101, 99});
  FillMonotonicSeq<index_t>{}(x);
  const Ints y = reference_permute(x, {2, 1, 0});
  int wrong = 0;
  y.ForEach([&](const Ints& self, const auto& at) { wrong += self(at) != x(at[2], at[1], at[0]); });
  EXPECT_EQ(wrong, 0);
}

TEST(Reference, Reduce) {
  const auto reduced = [](auto... op) {
    Floats y = tensor({2});
    reference_reduce<float, float, float>(tensor({2, 3}, {1, -4, 2, -1, -2, -3}), y, op...);
    return values_of(y);
  };
  EXPECT_THAT(reduced(), are({-1, -6}));
  EXPECT_THAT(reduced(ReduceOp::Max{}), are({2, -1}));
  EXPECT_THAT(reduced(ReduceOp::AbsMax{}), are({4, 3}));
  EXPECT_THAT(reduced(ReduceOp::SquareAdd{}), are({21, 14}));
}

TEST(Reference, Im2col) {
  // The positions of a row of the image start at -1 and 1, and its taps are 2 apart.
  const conv::ConvParam p(2, 1, 1, 1, 2, {1, 2}, {2, 3}, {1, 2}, {1, 2}, {0, 1}, {0, 1});
  const Floats image = tensor({1, 1, 2, 2, 3}, {1, 2, 3, 4, 5, 6, 10, 20, 30, 40, 50, 60});
  Floats columns = tensor({1, 4, 4});
  reference_im2col<float, float, 2>(image, columns, p);
  EXPECT_THAT(values_of(columns), are({0, 0, 2, 20, 2, 20, 0, 0, 0, 0, 5, 50, 5, 50, 0, 0}));
  EXPECT_THROW((reference_im2col<float, float, 1>(image, columns, p)), invalid_argument);
}

TEST(Reference, BatchedGemmTakesBTransposed) {
  Floats c = tensor({2, 1, 3});
  const Floats a = tensor({2, 1, 2}, {1, 2, 3, 4}),
               b = tensor({2, 3, 2}, {1, 0, 0, 1, 1, 1, 2, 0, 0, 2, 1, -1});
  reference_batched_gemm<float, float, float, float>(a, b, c, std::negate<>(), identity{},
                                                     [](float x) { return x + 10; });
  EXPECT_THAT(values_of(c), are({9, 8, 7, 4, 2, 11}));
  EXPECT_THROW((reference_batched_gemm<float, float, float, float>(a, tensor({2, 2, 3}), c)),
               invalid_argument);
}

TEST(Reference, MoeSorting) {
  const Ints ids = tensor<index_t>({3, 2}, {0, 3, 3, 1, 0, 3});
  const Floats weights = tensor({3, 2}, {1, 2, 3, 4, 5, 6});
  Ints tokens({8}), experts({4});
  Floats sorted({8});
  index_t total = 0;
  const auto sort = [&](index_t unit_size, const auto&... options) {
    reference_moe_sorting(ids, weights, tokens, sorted, experts, total, 4, unit_size, options...);
  };
  sort(2);
  EXPECT_EQ(total, 8);
  EXPECT_EQ(tokens.mData,
            (Lengths{0, 2, 0x1000001, 0x2000003, 0x1000000, 1, 0x1000002, 0x2000003}));
  EXPECT_THAT(sorted.mData, are({1, 5, 4, 0, 2, 3, 6, 0}));
  EXPECT_EQ(experts.mData, (Lengths{0, 1, 3, 3}));

  // The empty expert 2 still takes a number.
  sort(4, Lengths{1, 0, 1, 1}, /*pack_slots=*/false);
  EXPECT_EQ(total, 8);
  EXPECT_EQ(tokens.mData, (Lengths{0, 2, 3, 3, 0, 1, 2, 3}));
  EXPECT_EQ(Lengths(experts.begin(), experts.begin() + 2), (Lengths{0, 2}));
  EXPECT_THROW(sort(4), invalid_argument);
  EXPECT_THROW(sort(2, Lengths{1, 1}), invalid_argument);
}

}  // namespace
}  // namespace ck_tile
