// Each scaled GEMM, sparse GEMM and MoE layer, on seeded random problems that it accepts.
#include <stdexcept>

#include "ck/select.hpp"
#include "library/quant/random_problems.hpp"
#include "library/sweep/sweep_case.hpp"
#include "profiler/options.hpp"

namespace ck::test {
namespace {

using profiler::kEmulated;

class EveryQuant : public testing::TestWithParam<std::string> {
 protected:
  /// The seed is 0, unless `--gtest_random_seed` gives another.
  std::mt19937 random{std::hash<std::string>{}(GetParam()) + GTEST_FLAG_GET(random_seed)};
  const Instance& instance = *find_instance(GetParam());

  Problem accepted_problem(bool is_crowded = false) {
    for (int attempt = 0; attempt < 100'000; ++attempt) {
      Problem problem = random_quant_problem(instance.operation(), random, is_crowded);
      if (instance.why_unsupported(problem).empty()) return problem;
    }
    throw std::runtime_error("it accepts no random problem");
  }
};

TEST_P(EveryQuant, MatchesTheReference) {
  for (int round = 0; round < (kEmulated ? 16 : 12); ++round) {
    const SweepCase each(accepted_problem(), round == 0 ? 1 : 0);
    const bool has_workspace = round % 8 != 3 || instance.operation() == "fused_moe";
    ASSERT_EQ(each.why_wrong(instance, has_workspace), "")
        << describe(each.problem) << " in round " << round;
  }
}

TEST_P(EveryQuant, MatchesTheReferenceOnManyTiles) {
  if (kEmulated) return;
  const SweepCase each(accepted_problem(true));
  ASSERT_EQ(each.why_wrong(instance), "") << describe(each.problem);
}

INSTANTIATE_TEST_SUITE_P(Library, EveryQuant, testing::ValuesIn(names_with_automatic(is_quant)),
                         [](const auto& info) { return info.param; });
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(EveryQuant);

TEST(QuantLists, HaveAGeneralInstanceAndReadTheirDescriptionsBack) {
  std::mt19937 random;
  for (const char* operation :
       {"scaled_gemm", "pack_weights", "sparse_gemm", "compress_sparse", "fused_moe"}) {
    for (int round = 0; round < 100; ++round)
      expect_listed_and_described(random_quant_problem(operation, random, false));
  }
}

}  // namespace
}  // namespace ck::test
