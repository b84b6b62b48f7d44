// Run-time compilation. test/profiler/test_fusion.py has the disk cache, which takes several
// processes.
#include "ck/compile.hpp"

#include <thread>

#include "ck/select.hpp"
#include "library/gemm/gemm_case.hpp"

namespace ck::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;

class Compile : public OnDevice {
 protected:
  static EpilogueStep expression(std::string text, double alpha = 1) {
    return {.kind = StepKind::expression, .alpha = alpha, .text = std::move(text)};
  }
  static auto throws(const auto& message) {
    return testing::ThrowsMessage<std::runtime_error>(message);
  }

  const GemmKind kind = sample_kinds().back();
};

TEST_F(Compile, AnInstanceThatInterpretsTakesAnExpression) {
  const Instance& instance = *usable(fused_gemm_instances(kind)).at(2);
  for (const double alpha : {0.5, -2.0}) {
    FusedCase gemm(
        kind, {.m = 37, .n = 75, .k = 208, .batch = 2},
        {{StepKind::scale, 0, 0.25},
         expression("gelu(acc + d0) * d1 // Users may comment.\n + alpha * (row - col / 4 + batch)",
                    alpha)});
    gemm.add_d("n").add_d("nm", DataType::f32);
    gemm.for_reference.epilogue[1].text = "gelu(acc + d0) * d1 + alpha * (row - col / 4 + batch)";
    for (const int parts : {1, 3}) EXPECT_EQ(gemm.fault(instance, {.split_k = parts}), "");
  }
}

TEST_F(Compile, GivesAnOrdinaryInstanceWithTheConfigAskedFor) {
  FusedCase gemm(kind, {70, 50, 64}, {{.kind = StepKind::source, .beta = 3, .text = R"(
    struct Step {
      float beta;
      float operator()(float x, const auto& at) const { return x * beta + at.d[0]; }
    };)"}});
  gemm.add_d("m").for_reference.epilogue = {expression("acc * 3 + d0")};
  const CompileOptions options{ck_tile::GemmConfig{.tile = {32, 64, 64}}};
  const Instance* from_thread = nullptr;
  std::jthread other([&] { from_thread = &compile(gemm.problem, options); });
  const Instance& instance = compile(gemm.problem, options);
  other.join();
  EXPECT_EQ(from_thread, &instance);
  EXPECT_EQ(gemm.fault(instance), "");
  EXPECT_THAT(instance.name(), testing::MatchesRegex("fused_gemm_.*_tn_32x64x64_rtc_[0-9a-f]{16}"));
  EXPECT_EQ(find_instance(instance.name()), &instance);
  EXPECT_THAT(compiled_instances(), Contains(&instance));

  gemm.problem.epilogue = {{StepKind::add}};
  EXPECT_THAT(instance.why_unsupported(gemm.problem), HasSubstr("other steps"));
  EXPECT_THAT(explain(gemm.problem), Contains(testing::Field(&Verdict::instance, &instance)));
}

TEST_F(Compile, ServesGroups) {
  FusedCase one(kind, {20, 33, 17}, {expression("max(acc, col)")});
  FusedCase other(kind, {5, 7, 9}, one.problem.epilogue);
  one.poison_output();
  other.poison_output();
  fused_grouped_gemm_instances(kind).at(1)->launch(
      GroupedGemmProblem{{one.problem, other.problem}});
  EXPECT_EQ(one.why_wrong() + other.why_wrong(), "");
}

TEST_F(Compile, AnErrorHasTheUsersLine) {
  const FusedCase gemm(kind, {8, 8, 8}, {{StepKind::relu}, expression("acc +\n  nonesuch * 2")});
  const auto has_line = AllOf(HasSubstr("nonesuch * 2"), testing::ContainsRegex("step1[:(]2"));
  EXPECT_THAT([&] { compile(gemm.problem); }, throws(has_line));
  EXPECT_THAT([&] { run(gemm.problem); }, throws(has_line));
  EXPECT_THAT(fused_gemm_instances(kind)[0]->why_unsupported(gemm.problem), has_line);
}

TEST_F(Compile, RefusesWhatItCannotBuild) {
  FusedCase gemm(kind, {8, 8, 8}, {{StepKind::relu}});
  const auto expect_refused = [&](const char* cause, const CompileOptions& options) {
    EXPECT_THAT([&] { compile(gemm.problem, options); }, throws(HasSubstr(cause)));
  };
  expect_refused("out of range", {ck_tile::GemmConfig{.tile = {0, 64, 64}}});
  expect_refused("does not fit", {ck_tile::GemmConfig{.tile = {1024, 1024, 64}}});
  expect_refused("was built for", {.target = "gfx1"});
  expect_refused("no kernel for this", {.like = gemm_instances(kind).at(1)});
  if (kind.a == DataType::f16) {
    gemm.problem.b.push_back(InputTensor(gemm.problem.b[0]));
    expect_refused("a second A or B", {ck_tile::GemmConfig{.tile = {32, 64, 64}}});
    gemm.problem.b.pop_back();
  }
  gemm.problem.epilogue = {};
  expect_refused("only a GEMM with an epilogue", {});
}

}  // namespace
}  // namespace ck::test
