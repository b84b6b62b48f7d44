// Run-time compilation. test/profiler/test_fusion.py has the disk cache, which takes several
// processes.
#include "ck/compile.hpp"

#include <algorithm>
#include <memory>
#include <span>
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
  const auto list = usable(fused_gemm_instances(kind));
  const Instance& instance =
      **std::ranges::find(list.begin() + 2, list.end(), "fused_gemm", &Instance::operation);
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

TEST_F(Compile, APlainTileTakesAnyChainAndAnyDs) {
  // On Hopper, the first has the largest tile and the second computes the transpose.
  for (const char* tile : {"_tn_256x", "_tn_16x"}) {
    const auto list = usable(fused_gemm_instances(kind));
    const auto like = std::ranges::find_if(
        list, [&](const Instance* each) { return each->name().find(tile) != std::string::npos; });
    if (like == list.end()) continue;
    const auto make_case = [&](std::int64_t n) {
      auto gemm = std::make_unique<FusedCase>(
          kind, CaseShape{.m = 150, .n = n, .k = 208, .batch = 2},
          std::vector{EpilogueStep{StepKind::scale, 0, 0.125},
                      expression("max(acc + d0, d1) * d2 - d3 + row - 2 * col + batch")});
      gemm->add_d("n").add_d("mn", DataType::f32).add_d("m", DataType::i8).add_d("nm");
      return gemm;
    };
    const Instance& instance = compile(make_case(138)->problem, {.like = *like});
    for (const int n : {138, 75}) {
      for (const int parts : {1, 3})
        EXPECT_EQ(make_case(n)->fault(instance, {.split_k = parts}), "") << instance.name();
    }
  }
}

TEST_F(Compile, ScaledIntegerSumsKeepTheirFractions) {
  const GemmKind to_half{DataType::i8, DataType::i8, DataType::f16, kind.a_layout, kind.b_layout};
  const auto list = usable(fused_gemm_instances(to_half));
  if (list.empty()) GTEST_SKIP() << "this build has no fused GEMM of i8";
  FusedCase gemm(to_half, {37, 75, 208}, {expression("acc / 4096 + 0.25")});
  // The first is the automatic instance.
  for (const Instance* like : std::span(list).subspan(1))
    EXPECT_EQ(gemm.fault(compile(gemm.problem, {.like = like})), "") << like->name();
}

TEST_F(Compile, SelectionCompilesOnlyStepsThatItsTileLacks) {
  using enum StepKind;
  const auto selected = [&](std::vector<EpilogueStep> steps) {
    GemmProblem gemm{.a = {make_matrix<const void>(nullptr, kind.a, 4096, 64, kind.a_layout, 64)},
                     .b = {make_matrix<const void>(nullptr, kind.b, 64, 4096, kind.b_layout, 64)},
                     .c = make_packed<void>(nullptr, kind.c, {4096, 4096}),
                     .compute_type = kind.compute_type,
                     .ds = {make_packed<const void>(nullptr, kind.c, {1, 4096})},
                     .epilogue = std::move(steps)};
    return select(gemm).name();
  };
  EXPECT_THAT(selected({{add, 0}, {gelu}}), testing::StartsWith("gemm_"));
  EXPECT_THAT(selected({{gelu}, {add, 0}, {tanh}}), HasSubstr("_rtc_"));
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
