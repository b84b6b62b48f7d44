// Gradients that were worked out on paper. With 16 features, the scale is 1/4.
#include <numbers>

#include "library/attention/tokens.hpp"

namespace ck::test {
namespace {

using std::numbers::ln2;

constexpr double kRounding = 2e-3;

std::string with_gradients(int queries, int keys) {
  return one_head(queries, keys) +
         fmt::format(
             "/dout=f16:1x1x{0}x16/dquery=f16:1x1x{0}x16/dkey=f16:1x1x{1}x16/dvalue=f16:1x1x{1}x16",
             queries, keys);
}

// Both keys have the probability 1/2, and their scores the gradients -8 and 8.
TEST(AttentionBackward, GivesKnownGradients) {
  const auto differentiate = [](NamedValues inputs, NamedValues gradients) {
    inputs.insert({{"value", tokens({1, 3})}, {"out", {2}}, {"dout", {1}}});
    gradients.insert({"dvalue", tokens({0.5, 0.5})});
    expect(AttentionBackwardProblem{}, with_gradients(1, 2), inputs, gradients, kRounding);
  };
  differentiate({{"query", {0}}, {"key", tokens({1, 2})}, {"log_sum_exp", {ln2}}},
                {{"dquery", tokens({2})}, {"dkey", tokens({0, 0})}});
  differentiate({{"query", {1}}, {"key", {1}}, {"log_sum_exp", {4 + ln2}}},
                {{"dquery", tokens({0})}, {"dkey", tokens({-2, 2})}});
}

TEST(AttentionBackward, GivesZerosToAQueryThatSeesNoKey) {
  expect(AttentionBackwardProblem{}, with_gradients(3, 1) + "/right=0/bottom_right=1",
         {{"query", {0}},
          {"key", {1}},
          {"value", {3}},
          {"out", tokens({0, 0, 3})},
          {"log_sum_exp", {-kInf, -kInf, 0}},
          {"dout", tokens({5, 7, 2})}},
         {{"dquery", tokens({0, 0, 0})}, {"dkey", tokens({0})}, {"dvalue", tokens({2})}},
         kRounding);
}

TEST(AttentionBackward, GivesZerosToAKeyThatNoQuerySees) {
  const NamedValues inputs{{"query", {0}}, {"key", tokens({1, kNan})}, {"value", tokens({3, kInf})},
                           {"out", {3}},   {"log_sum_exp", {0}},       {"dout", {2}}};
  const NamedValues gradients{
      {"dquery", tokens({0})}, {"dkey", tokens({0, 0})}, {"dvalue", tokens({2, 0})}};
  expect(AttentionBackwardProblem{}, with_gradients(1, 2) + "/right=0", inputs, gradients,
         kRounding);
  NamedValues masked = inputs;
  masked["bias"] = {1, 0};
  expect(AttentionBackwardProblem{}, with_gradients(1, 2) + "/bias=i8:1x1x1x2", masked, gradients,
         kRounding);
}

}  // namespace
}  // namespace ck::test
