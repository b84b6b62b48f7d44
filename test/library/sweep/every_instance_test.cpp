// Each instance outside the GEMMs, on seeded random problems that it accepts.
#include <cmath>
#include <cstdlib>
#include <set>

#include "ck/select.hpp"
#include "library/sweep/random_problems.hpp"
#include "library/sweep/sweep_case.hpp"
#include "sweep/fields.hpp"

namespace ck::test {
namespace {

std::vector<std::string> instance_names() {
  std::vector<std::string> names;
  for (const Instance* instance : all_instances()) {
    if (instance->operation().ends_with("gemm") || is_attention(*instance) || is_quant(*instance) ||
        is_conv(*instance))
      continue;
    if (instance->traits().general) names.push_back(instance->operation() + "_auto");
    names.push_back(instance->name());
  }
  return names;
}

class EverySweep : public testing::TestWithParam<std::string> {
 protected:
  /// The seed is 0, unless `--gtest_random_seed` gives another.
  std::mt19937 random{std::hash<std::string>{}(GetParam()) + GTEST_FLAG_GET(random_seed)};
  const Instance& instance = *find_instance(GetParam());

  Problem accepted_problem() {
    for (int attempt = 0; attempt < 100'000; ++attempt) {
      Problem problem = random_problem(instance.operation(), random);
      const std::string why = instance.why_unsupported(problem);
      if (why.empty()) return problem;
      if (instance.traits().general) throw std::runtime_error(describe(problem) + ": " + why);
    }
    throw std::runtime_error("it accepts no random problem");
  }
};

TEST_P(EverySweep, MatchesTheReference) {
  for (int round = 0; round < (instance.traits().general ? 16 : 8); ++round) {
    const SweepCase each(
        accepted_problem(), round == 0 ? 1 : 0,
        round % 3 == 2 ? profiler::Distribution::integers : profiler::Distribution::normal);
    const bool has_workspace = round % 4 != 1 || instance.operation() == "scatter_add";
    ASSERT_EQ(each.why_wrong(instance, has_workspace), "")
        << describe(each.problem) << " in round " << round;
  }
}

TEST_P(EverySweep, MatchesTheReferenceOnValuesThatAreNotFinite) {
  for (int round = 0; round < 4; ++round) {
    const SweepCase each(accepted_problem());
    const auto spoil = [&](std::string_view field, const auto& tensor) {
      const bool is_index = field == "indices" || field == "topk_ids" || field == "local_tokens";
      const bool is_data =
          field == "x" || field == "inputs" || field == "image" || field == "columns";
      const bool is_wide_float = size_of(tensor.type) > 1 && tensor.type != DataType::i32;
      if (!is_index && !(is_data && is_wide_float)) return;
      std::vector<double> values = each.get(field);
      const auto odd = is_index ? std::vector{-1.0, -0x1p31, 0x1p31 - 1, 1e6}
                                : std::vector{std::nan(""), HUGE_VAL, -HUGE_VAL, -HUGE_VAL};
      for (int i = 0; i < 3 && !values.empty(); ++i)
        values[random() % values.size()] = odd[random() % odd.size()];
      each.set(field, values);
    };
    sweep::with_fields(each.problem,
                       [&](const auto& problem) { sweep::for_each_tensor(problem, spoil); });
    ASSERT_EQ(each.why_wrong(instance), "") << describe(each.problem) << " in round " << round;
  }
}

INSTANTIATE_TEST_SUITE_P(Library, EverySweep, testing::ValuesIn(instance_names()),
                         [](const auto& info) { return info.param; });
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(EverySweep);

TEST(SweepFields, ADescriptionReadsBackAsTheSameProblem) {
  std::mt19937 random;
  for (const std::string& name : instance_names()) {
    const Problem problem = random_problem(find_instance(name)->operation(), random);
    const std::string text = describe(problem);
    const Problem blank =
        std::visit([]<class P>(const P& /*alternative*/) { return Problem{P{}}; }, problem);
    const Problem again = problem_of(blank, text.substr(text.rfind(' ') + 1));
    EXPECT_EQ(describe(again), text);
    EXPECT_EQ(&select(again), &select(problem)) << text;
  }
}

}  // namespace
}  // namespace ck::test
