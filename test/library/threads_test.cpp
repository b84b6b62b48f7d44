// Threads that enter each part of the library at once. Nothing else has called it by then, so they
// also race to set it up: keep these tests in a program of their own, and in this order.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>
#include <latch>
#include <memory>
#include <set>
#include <thread>

#include "ck/compile.hpp"
#include "ck/library/tensor_operation_instance/gpu/gemm.hpp"
#include "library/select/fixture.hpp"
#include "profiler/selftest/groups_case.hpp"
#include "profiler/selftest/random_problems.hpp"
#include "profiler/selftest/sweep_case.hpp"
#include "runtime/fields.hpp"

namespace ck::test {
namespace {

constexpr int kThreads = 4;

/// Returns what `work(thread)` gave in each. A lock that one thread takes after another orders
/// them, and hides races from ThreadSanitizer, so `work` should begin with the call under test.
template <class Work>
auto at_once(const Work& work) {
  std::array<std::invoke_result_t<Work, int>, kThreads> results;
  std::latch start(kThreads);
  std::array<std::jthread, kThreads> threads;
  for (int thread = 0; thread < kThreads; ++thread) {
    threads[thread] = std::jthread([&, thread] {
      start.arrive_and_wait();
      EXPECT_NO_THROW(results[thread] = work(thread));
    });
  }
  for (std::jthread& thread : threads) thread.join();
  return results;
}

void expect_one_answer(const char* question, const auto& ask) {
  const auto answers = at_once([&](int /*thread*/) { return ask(); });
  EXPECT_THAT(answers, testing::Each(answers[0])) << question;
}

void expect_no_fault(const std::string& what, const std::function<std::string(int)>& fault) {
  EXPECT_THAT(at_once(fault), testing::Each("")) << what;
}

std::vector<std::string> names_from_factory() {
  namespace device = tensor_operation::device;
  using Row = tensor_layout::gemm::RowMajor;
  using None = tensor_operation::element_wise::PassThrough;
  using Gemm = device::DeviceGemm<Row, Row, Row, half_t, half_t, half_t, None, None, None>;
  const auto operations = device::instance::DeviceOperationInstanceFactory<Gemm>::GetInstances();
  std::vector<std::string> names(operations.size());
  std::ranges::transform(operations, names.begin(), &Gemm::GetTypeString);
  return names;
}

TEST(FirstCalls, GiveAllThreadsTheSameLists) {
  expect_one_answer("the device", why_device_unusable);
  expect_one_answer("a factory", names_from_factory);
  expect_one_answer("groups", [] { return fused_grouped_gemm_instances(kHalf); });
  expect_one_answer("norms", [] { return instances_for("norm", DataType::f16); });
  expect_one_answer("all", all_instances);
  expect_one_answer("a name", [] { return find_instance("gemm_f16_auto"); });
}

class Threads : public Selection {
 protected:
  /// The first of a seeded series of problems that this build has instances for.
  static std::pair<Problem, const Instance*> draw(const std::string& operation, unsigned seed) {
    for (std::mt19937 random(seed);;) {
      const Problem problem = selftest::random_problem(operation, random);
      const auto [name, type, quantized] = list_key_of(problem);
      const auto list = instances_for(name, type, quantized);
      if (!list.empty()) return {problem, list[0]};
    }
  }
};

TEST_F(Threads, SelectAndLogWhileWinnersAreStored) {
  constexpr int kProblems = 8;
  const std::string log = folder + "/log";
  setenv("CK_LOG_PROBLEMS", log.c_str(), 1);
  setenv("CK_TUNING_FILE", file.c_str(), 1);
  const Instance& chooser = automatic();
  const Instance* winner = &general();
  for (int m = 1; m <= kProblems; ++m) {
    const Problem problem = half_gemm(m, 64, 4096);
    expect_one_answer("the workspace", [&] { return chooser.workspace_bytes(problem); });
    const auto chosen = at_once([&](int thread) {
      if (thread == m % kThreads) store_tuning(file, {{problem, winner, 1}});
      return thread % 2 == 0 ? &select(problem) : explain(problem).at(0).instance;
    });
    EXPECT_EQ(chosen[m % kThreads], winner);
  }
  EXPECT_EQ(std::ranges::count(read_all(log), '\n'), kProblems);
}

TEST_F(Threads, RunGemms) {
  // Pairs of threads have the same shape, here and below.
  const auto shape = [](int thread) { return CaseShape{24 + thread / 2, 40, 136}; };
  const auto gemms =
      at_once([&](int thread) { return std::make_unique<GemmCase>(kHalf, shape(thread)); });
  for (const auto& gemm : gemms) gemm->c.poison_device();
  expect_no_fault("gemm", [&](int thread) {
    run(gemms[thread]->problem);
    return gemms[thread]->why_wrong();
  });

  for (const Instance* instance : usable(grouped_gemm_instances(kHalf))) {
    expect_no_fault(instance->name(), [&](int thread) {
      const selftest::GroupsCase groups(kHalf, {shape(thread), {5, 8, 16}});
      if (!instance->why_unsupported(groups.on_host).empty()) return std::string();
      return groups.fault(*instance, groups.on_host);
    });
  }
}

TEST_F(Threads, RunEveryOtherOperation) {
  std::set<std::string> operations;
  for (const Instance* instance : all_instances()) operations.insert(instance->operation());
  for (const char* gemm :
       {"gemm", "grouped_gemm", "fused_gemm", "fused_grouped_gemm", "gated_gemm"})
    operations.erase(gemm);

  for (const std::string& operation : operations) {
    const auto drawn = at_once([&](int thread) { return draw(operation, thread / 2); });
    const auto cases = at_once(
        [&](int thread) { return std::make_unique<selftest::SweepCase>(drawn[thread].first); });
    at_once([&](int thread) { return drawn[thread].second->workspace_bytes(drawn[thread].first); });
    expect_no_fault(operation,
                    [&](int thread) { return cases[thread]->why_wrong(*drawn[thread].second); });
  }
}

TEST_F(Threads, CompileAndRunEpilogues) {
  const auto instances = usable(fused_gemm_instances(kHalf));
  if (instances.empty()) GTEST_SKIP() << "built without fused GEMMs";
  const auto gemms = at_once([](int thread) {
    const EpilogueStep step{.kind = StepKind::expression,
                            .text = fmt::format("acc + {}", thread / 2)};
    return std::make_unique<FusedCase>(kHalf, CaseShape{24, 40, 64}, std::vector{step});
  });
  // The steps of a scaled GEMM may have compiled others.
  std::vector<const Instance*> expected = compiled_instances();
  const auto compiled = at_once([&](int thread) {
    const Instance* instance = &compile(gemms[thread]->problem);
    EXPECT_EQ(find_instance(instance->name()), instance);
    return instance;
  });
  expected.insert(expected.end(), {compiled[0], compiled[2]});
  EXPECT_THAT(compiled_instances(), testing::UnorderedElementsAreArray(expected));
  expect_no_fault("compiled", [&](int thread) { return gemms[thread]->fault(*compiled[thread]); });
  expect_no_fault("automatic", [&](int thread) { return gemms[thread]->fault(*instances[0]); });
}

}  // namespace
}  // namespace ck::test
