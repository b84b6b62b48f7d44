// Each attention instance, on seeded random problems that it accepts.
#include <cmath>
#include <stdexcept>

#include "ck/select.hpp"
#include "library/attention/random_problems.hpp"
#include "library/attention/sequences.hpp"
#include "profiler/options.hpp"
#include "sweep/fields.hpp"

namespace ck::test {
namespace {

using profiler::Distribution;
using profiler::kEmulated;

/// The sum of the last lengths of the tensors that hold features.
std::int64_t width_of(const Problem& problem) {
  std::int64_t width = 0;
  sweep::with_fields(problem, [&](const auto& alternative) {
    sweep::for_each_tensor(alternative, [&](std::string_view field, const auto& tensor) {
      if (field == "key" || field == "out") width += tensor.lengths.back();
    });
  });
  return width;
}

class EveryAttention : public testing::TestWithParam<std::string> {
 protected:
  /// The seed is 0, unless `--gtest_random_seed` gives another.
  std::mt19937 random{std::hash<std::string>{}(GetParam()) + GTEST_FLAG_GET(random_seed)};
  const Instance& instance = *find_instance(GetParam());

  Problem accepted_problem(bool is_crowded = false) {
    for (int attempt = 0; attempt < 100'000; ++attempt) {
      Problem problem = random_attention_problem(instance.operation(), random, is_crowded);
      if (instance.why_unsupported(problem).empty()) return problem;
    }
    throw std::runtime_error("it accepts no random problem");
  }

  /// An instance for large heads accepts small ones too, and would seldom meet its own.
  Problem wide_problem() {
    std::vector<Problem> problems(6);
    std::ranges::generate(problems, [&] { return accepted_problem(); });
    return std::ranges::max(problems, {}, width_of);
  }

  /// Outputs that keep their poison must keep other contents too, and all the rest
  /// must come out the same.
  void expect_same_again(const SweepCase& each, bool has_workspace) {
    each.run(instance, has_workspace);
    NamedValues outputs;
    const auto note = [&]<class Pointee>(std::string_view field,
                                         const BasicTensor<Pointee>& tensor) {
      if (!std::is_const_v<Pointee> && tensor.type != DataType::i8)
        outputs[field] = each.get(field);
    };
    sweep::with_fields(each.problem, [&](const auto& p) { sweep::for_each_tensor(p, note); });
    each.run(instance, has_workspace, Distribution::ones);
    for (auto& [field, values] : outputs) {
      std::ranges::replace_if(values, [](double value) { return std::isnan(value); }, 1);
      EXPECT_TRUE(each.get(field) == values) << field << " of " << describe(each.problem);
    }
  }
};

TEST_P(EveryAttention, MatchesTheReference) {
  for (int round = 0; round < (kEmulated ? 8 : 12); ++round) {
    const SweepCase each(round % 3 == 1 ? wide_problem() : accepted_problem(), round == 0 ? 1 : 0,
                         round % 8 == 5 ? Distribution::integers : Distribution::normal);
    if (round % 8 != 4) make_ragged(each, random);
    if (round % 4 != 2) poison_unused(each);
    const bool has_workspace = round % 4 != 3;
    ASSERT_EQ(each.why_wrong(instance, has_workspace), "")
        << describe(each.problem) << " in round " << round;
    if (round % 4 == 2) expect_same_again(each, has_workspace);
  }
}

TEST_P(EveryAttention, MatchesTheReferenceOnManyTiles) {
  if (kEmulated) return;
  const SweepCase each(accepted_problem(true));
  if (random() % 3 == 0) make_ragged(each, random);
  ASSERT_EQ(each.why_wrong(instance), "") << describe(each.problem);
}

// Sequences may then overlap, so the results are unspecified. But a read of a guard would give NaN.
TEST_P(EveryAttention, StaysInsideItsTensorsWhateverTheIndicesHold) {
  for (int round = 0, tried = 0; round < 2 && tried < 8; ++tried) {
    const SweepCase each(accepted_problem());
    bool has_indices = false;
    change_inputs(each,
                  {"query_starts", "key_starts", "query_lengths", "key_lengths",
                   "cumulative_query_lengths", "cumulative_key_lengths", "page_table",
                   "cache_batches", "cached_lengths", "query_scale_starts", "key_scale_starts"},
                  [&](std::vector<double>& values) {
                    has_indices = true;
                    const std::vector odd{-1.0, -0x1p31, 0x1p31 - 1, 1e6, 0.0, 1.0, 33.0};
                    for (double& value : values)
                      value = random() % 2 == 0 ? odd[random() % odd.size()] : value;
                  });
    if (!has_indices) continue;
    ++round;
    const auto before = each.snapshot();
    each.run(instance, true, Distribution::ones);
    const std::vector<double> out =
        each.get(instance.operation() == "append_kv" ? "key_cache" : "out");
    EXPECT_TRUE(std::ranges::none_of(out, [](double value) { return std::isnan(value); }))
        << describe(each.problem);
    EXPECT_TRUE(each.snapshot() == before) << describe(each.problem);
  }
}

INSTANTIATE_TEST_SUITE_P(Library, EveryAttention,
                         testing::ValuesIn(names_with_automatic(is_attention)),
                         [](const auto& info) { return info.param; });
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(EveryAttention);

TEST(AttentionLists, HaveAGeneralInstanceAndReadTheirDescriptionsBack) {
  std::mt19937 random;
  for (const char* operation : {"fmha_fwd", "sageattn_fwd", "batched_gemm_gemm", "append_kv"}) {
    for (int round = 0; round < 100; ++round)
      expect_listed_and_described(random_attention_problem(operation, random));
  }
}

}  // namespace
}  // namespace ck::test
