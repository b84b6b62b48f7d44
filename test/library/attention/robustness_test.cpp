// Accuracy, repeatability, streams, aliases and distant elements.
#include <fmt/format.h>

#include <cmath>

#include "ck/select.hpp"
#include "library/sweep/sweep_case.hpp"
#include "profiler/options.hpp"
#include "profiler/reference/reference.hpp"
#include "profiler/selftest/sequences.hpp"
#include "runtime/fields.hpp"

namespace ck::test {
namespace {

using profiler::kEmulated;
using selftest::change_inputs;
using std::int64_t;
using Values = std::vector<double>;

std::string heads_of(const char* type, int heads, int queries, int keys, int features = 64) {
  return fmt::format(
      "query={0}:1x{1}x{2}x{4}/key={0}:1x{1}x{3}x{4}/value={0}:1x{1}x{3}x{4}/out={0}:1x{1}x{2}x{4}",
      type, heads, queries, keys, features);
}

std::string in_8_bits(int heads, int queries, int keys) {
  return heads_of("i8", heads, queries, keys) +
         fmt::format("/value=f8:1x{0}x{1}x64/out=bf16:1x{0}x{2}x64", heads, keys, queries);
}

/// One of each operation, with as many launches as it ever has.
std::vector<Problem> samples() {
  return {
      problem_of(AttentionProblem{},
                 heads_of("f16", 2, 5, 300) + "/splits=3/log_sum_exp=f32:1x2x5"),
      problem_of(SageAttentionProblem{}, heads_of("bf16", 2, 20, 70)),
      problem_of(GemmGemmProblem{}, "a=f16:2x9x64/b0=f16:2x72x64/b1=f16:2x72x64/out=f16:2x9x64"),
      problem_of(
          AppendKvProblem{},
          "key=f16:2x2x3x64/value=f16:2x2x3x64/key_cache=f16:2x2x3x64/value_cache=f16:2x2x3x64/"
          "cached_lengths=i32:2/cos=f16:3x32/sin=f16:3x32")};
}

std::string_view result_of(const Problem& problem) {
  return std::holds_alternative<AppendKvProblem>(problem) ? "value_cache" : "out";
}

TEST(AttentionReference, NoticesOneKeyTooFewOrTooMany) {
  for (const auto& [problem, keys] :
       {std::pair{
            problem_of(AttentionProblem{}, heads_of("bf16", 1, 16, 2000) + "/key_lengths=i32:1"),
            1999},
        {problem_of(SageAttentionProblem{}, in_8_bits(1, 64, 400) + "/key_lengths=i32:1"), 399},
        {problem_of(SageAttentionProblem{}, heads_of("f16", 1, 64, 40) + "/key_lengths=i32:1"),
         39}}) {
    const SweepCase each(problem);
    const OutputTensor out = std::holds_alternative<AttentionProblem>(problem)
                                 ? std::get<AttentionProblem>(each.problem).out
                                 : std::get<SageAttentionProblem>(each.problem).out;
    each.set("key_lengths", {1.0 * keys});
    const auto answer = profiler::reference_of(each.problem).at("out");
    for (const int length : {keys - 1, keys, keys + 1}) {
      each.set("key_lengths", {1.0 * length});
      each.run(select(problem));
      EXPECT_EQ(why_unlike(out, answer).empty(), length == keys) << describe(problem);
    }
  }
}

double cosine_similarity(const Values& found, const std::vector<profiler::Expected>& exact) {
  double product = 0;
  double found_squares = 0;
  double exact_squares = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    product += found[i] * exact[i].value;
    found_squares += found[i] * found[i];
    exact_squares += exact[i].value * exact[i].value;
  }
  return product / std::sqrt(found_squares * exact_squares);
}

TEST(SageAttention, StaysCloseToExactAttentionWhateverTheKeysShare) {
  for (const auto& [precision, least] : {std::pair{"int8", 0.998}, {"f8", 0.997}, {"int4", 0.96}}) {
    for (const double offset : {0, 40}) {
      const char* type = offset == 0 ? "bf16" : "f16";
      // Of so many keys, the centre is taken from a sample.
      const int keys = offset == 0 ? 1500 : 7000;
      const SweepCase each(
          problem_of(SageAttentionProblem{},
                     (kEmulated ? heads_of(type, 1, offset == 0 ? 64 : 8, offset == 0 ? 150 : 4200)
                                : heads_of(type, 2, 500, keys, offset == 0 ? 128 : 64)) +
                         "/precision=" + precision));
      change_inputs(each, {"key"}, [&](Values& key) {
        for (std::size_t i = 0; i < key.size(); ++i) key[i] += offset * std::sin(i % 64);
      });
      const auto exact = profiler::reference_of(each.problem).at("out");
      for (const Instance* instance : takers_of(each.problem)) {
        each.run(*instance);
        EXPECT_GE(cosine_similarity(each.get("out"), exact), least)
            << instance->name() << " in " << precision << " with the offset " << offset;
      }
    }
  }
}

TEST(SageAttention, ComputesIn16BitsWithoutAWorkspace) {
  const SweepCase each(problem_of(SageAttentionProblem{}, heads_of("f16", 1, 20, 70)));
  auto unquantized = std::get<SageAttentionProblem>(each.problem);
  unquantized.precision = SagePrecision::unquantized;
  const auto answer = profiler::reference_of(unquantized).at("out");
  for (const Instance* instance : takers_of(each.problem)) {
    each.run(*instance, false);
    EXPECT_EQ(why_unlike(unquantized.out, answer), "") << instance->name();
  }
}

TEST(SageAttention, NeedsNoMoreWorkspaceForMisalignedAddresses) {
  for (const int heads : {1, 8, 100, 200}) {
    const Problem shapes = problem_of(SageAttentionProblem{},
                                      heads_of("f16", heads, 128, 4000) + "/precision=unquantized");
    auto misaligned = std::get<SageAttentionProblem>(shapes);
    alignas(16) std::array<char, 4> memory{};
    misaligned.query.data = misaligned.key.data = misaligned.value.data = misaligned.out.data =
        &memory[2];
    for (const Instance* instance : takers_of(shapes))
      EXPECT_EQ(instance->workspace_bytes(misaligned), instance->workspace_bytes(shapes));
  }
}

TEST(AttentionRuns, RepeatTheirBits) {
  std::vector<Problem> problems = samples();
  if (!kEmulated) {
    problems.push_back(problem_of(AttentionProblem{}, heads_of("bf16", 8, 1, 9000, 128)));
    problems.push_back(problem_of(AttentionProblem{}, heads_of("f16", 8, 900, 900) + "/right=0"));
    problems.push_back(problem_of(SageAttentionProblem{}, heads_of("f16", 4, 600, 3000, 128)));
  }
  for (const Problem& problem : problems) {
    const SweepCase each(problem);
    for (const Instance* instance : takers_of(problem)) {
      SCOPED_TRACE(instance->name() + ": " + describe(problem));
      each.run(*instance);
      const Values first = each.get(result_of(problem));
      for (int run = 0; run < (kEmulated ? 1 : 10); ++run) {
        each.run(*instance);
        ASSERT_TRUE(each.get(result_of(problem)) == first);
      }
    }
  }
}

TEST(AttentionRuns, AreCapturedOnTheirOwnStream) {
  for (const Problem& problem : samples()) {
    const char* input = std::holds_alternative<GemmGemmProblem>(problem) ? "b1" : "value";
    expect_captured(SweepCase(problem), input, result_of(problem));
  }
}

TEST(AppendKv, RotatesQueriesInPlace) {
  for (const char* interleaved : {"0", "1"}) {
    const SweepCase each(problem_of(
        samples().back(),
        fmt::format("query=f16:2x4x3x64/rotated_query=f16:2x4x3x64/interleaved={}", interleaved)));
    const auto answer = profiler::reference_of(each.problem).at("rotated_query");
    auto in_place = std::get<AppendKvProblem>(each.problem);
    const OutputTensor query = in_place.rotated_query.value_or(OutputTensor{});
    in_place.query = as_input(query);
    for (const Instance* instance : takers_of(in_place)) {
      each.set("rotated_query", each.get("query"));
      instance->launch(in_place);
      EXPECT_EQ(why_unlike(query, answer), "") << instance->name();
    }
  }
}

/// Moves every tensor that is 4 long in dimension `dim` into `memory`, with that stride there.
Problem spread_out(const SweepCase& each, std::size_t dim, int64_t stride, char* memory) {
  Problem problem = each.problem;
  const auto move = [&]<class Pointee>(std::string_view field, BasicTensor<Pointee>& tensor) {
    if (tensor.lengths.size() <= dim || tensor.lengths[dim] != 4 || size_of(tensor.type) > 2)
      return;
    tensor.data = memory += 1 << 13;
    tensor.strides[dim] = stride;
    if constexpr (std::is_const_v<Pointee>) profiler::upload(each.get(field), tensor);
  };
  with_fields(problem, [&](auto& alternative) { for_each_tensor(alternative, move); });
  return problem;
}

TEST(AttentionOffsets, DoNotWrap) {
  // The gaps are never touched. The stride fits 31 bits of bytes, and its multiples do not.
  constexpr int64_t kStride = (1 << 30) - 64;
  const ck_tile::DeviceMem memory(3 * kStride * 2 + (1 << 17));
  const auto all = [](std::initializer_list<const char*> fields, const char* shape) {
    std::vector<std::string> texts;
    for (const char* field : fields) texts.push_back(fmt::format("{}={}", field, shape));
    return fmt::format("{}", fmt::join(texts, "/"));
  };
  for (std::size_t dim = 0; dim < 3; ++dim) {
    const char* shape = std::array{"f16:4x1x2x64", "f16:1x4x2x64", "f16:1x1x4x64"}[dim];
    const std::string heads = all({"query", "key", "value", "out"}, shape);
    const char* sequences = dim == 0 ? "4" : "1";
    for (const Problem& shapes :
         {problem_of(AttentionProblem{}, heads),
          problem_of(AttentionProblem{}, heads + fmt::format("/page_table=i32:{}x1", sequences)),
          problem_of(SageAttentionProblem{}, heads),
          problem_of(GemmGemmProblem{},
                     all({"a", "b0", "b1", "out", "d1"},
                         std::array{"f16:4x2x64", "f16:1x4x64", "f16:1x2x4"}[dim])),
          problem_of(AppendKvProblem{}, all({"key", "value", "key_cache", "value_cache"}, shape) +
                                            "/cached_lengths=i32:" + sequences)}) {
      const SweepCase each(shapes);
      const profiler::Answers answers = profiler::reference_of(each.problem);
      const Problem far =
          spread_out(each, dim, kStride, static_cast<char*>(memory.GetDeviceBuffer()));
      std::map<std::string_view, OutputTensor> outputs;
      with_fields(far, [&](const auto& p) {
        for_each_tensor(p, [&]<class T>(std::string_view field, const BasicTensor<T>& tensor) {
          if constexpr (!std::is_const_v<T>) outputs[field] = tensor;
        });
      });
      for (const Instance* instance : takers_of(far)) {
        const ck_tile::DeviceMem workspace(instance->workspace_bytes(far));
        for (const auto& [field, output] : outputs) fill(output, profiler::Distribution::poison);
        instance->launch(far, nullptr, workspace.GetDeviceBuffer());
        for (const auto& [field, output] : outputs)
          EXPECT_EQ(why_unlike(output, answers.at(field)), "")
              << instance->name() << ": " << describe(far);
      }
    }
  }
}

}  // namespace
}  // namespace ck::test
