// Each convolution and contraction, on seeded random problems that it accepts.
#include <stdexcept>

#include "ck/select.hpp"
#include "library/conv/random_problems.hpp"
#include "library/sweep/sweep_case.hpp"

namespace ck::test {
namespace {

class EveryConv : public testing::TestWithParam<std::string> {
 protected:
  /// The seed is 0, unless `--gtest_random_seed` gives another.
  std::mt19937 random{std::hash<std::string>{}(GetParam()) + GTEST_FLAG_GET(random_seed)};
  const Instance& instance = *find_instance(GetParam());

  Problem accepted_problem(bool is_large) {
    for (int attempt = 0; attempt < 100'000; ++attempt) {
      Problem problem = random_conv_problem(instance.operation(), random, is_large);
      if (instance.why_unsupported(problem).empty()) return problem;
    }
    throw std::runtime_error("it accepts no random problem");
  }
};

TEST_P(EveryConv, MatchesTheReference) {
  for (int round = 0; round < 16; ++round) {
    const SweepCase each(accepted_problem(round == 15), round == 0 ? 1 : 0);
    ASSERT_EQ(each.why_wrong(instance, round % 8 != 3), "")
        << describe(each.problem) << " in round " << round;
  }
}

INSTANTIATE_TEST_SUITE_P(Library, EveryConv, testing::ValuesIn(names_with_automatic(is_conv)),
                         [](const auto& info) { return info.param; });
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(EveryConv);

TEST(ConvLists, HaveAGeneralInstanceAndReadTheirDescriptionsBack) {
  std::mt19937 random;
  for (const char* operation : {"conv_fwd", "conv_bwd_data", "conv_bwd_weight", "contraction"}) {
    for (int round = 0; round < 100; ++round)
      expect_listed_and_described(random_conv_problem(operation, random, round % 2 == 0));
  }
}

}  // namespace
}  // namespace ck::test
