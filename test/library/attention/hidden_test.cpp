// What a mask hides has no effect, not even on the last bit.
#include <functional>

#include "library/attention/tokens.hpp"
#include "profiler/selftest/sequences.hpp"

namespace ck::test {
namespace {

/// `is_hidden` takes the number of a row of the keys. `rows` of the result must not change.
void expect_no_effect(const SweepCase& each, const std::function<bool(int)>& is_hidden,
                      const std::vector<std::string_view>& fields = {"key", "value"},
                      std::size_t rows = 0) {
  constexpr std::size_t kFeatures = 64;
  const auto hide = [&](double garbage) {
    each.for_each_tensor(
        [&](std::string_view field, const OutputTensor& tensor, bool /*is_output*/) {
          if (std::ranges::count(fields, field) == 0) return;
          const double stored = tensor.type == DataType::i8 && garbage != 0 ? -128 : garbage;
          selftest::change_inputs(each, {field}, [&](Values& values) {
            for (std::size_t i = 0; i < values.size(); ++i)
              values[i] = is_hidden(static_cast<int>(i / kFeatures)) ? stored : values[i];
          });
        });
  };
  const auto result_of = [&](const Instance& instance) {
    each.run(instance);
    Values out = each.get("out");
    if (rows > 0) out.resize(rows * kFeatures);
    return out;
  };
  for (const Instance* instance : takers_of(each.problem)) {
    hide(0);
    const Values clean = result_of(*instance);
    for (const double garbage : {kNan, -kInf, 400.0}) {
      hide(garbage);
      EXPECT_TRUE(result_of(*instance) == clean) << instance->name() << " with " << garbage;
    }
  }
}

TEST(Hidden, KeysOutsideEveryWindow) {
  const std::string in_8_bits =
      "/query=i8:1x1x3x64/key=i8:1x1x300x64/value=f8:1x1x300x64/"
      "out=bf16:1x1x3x64";
  const std::string tensors = tensors_of_a_head(3, 300, 64);
  for (const auto& [blank, fields] : {std::pair<Problem, std::string>{AttentionProblem{}, tensors},
                                      {AttentionProblem{}, tensors + "/soft_cap=30/splits=2"},
                                      {SageAttentionProblem{}, tensors},
                                      {SageAttentionProblem{}, tensors + in_8_bits}}) {
    SCOPED_TRACE(fields);
    expect_no_effect(SweepCase(problem_of(blank, fields + "/left=60/bottom_right=1")),
                     [](int key) { return key < 237; });
    expect_no_effect(SweepCase(problem_of(blank, fields + "/right=130")),
                     [](int key) { return key > 132; });
  }
}

TEST(Hidden, PagesBeforeTheWindowWhateverTheTableSays) {
  const SweepCase each(problem_of(
      AttentionProblem{}, one_head(1, 16, 64) +
                              "/key=f16:20x1x16x64/value=f16:20x1x16x64/page_table=i32:1x20/"
                              "key_lengths=i32:1/left=63/right=0/bottom_right=1"));
  for (int length = 200; length <= 320; length += 24) {
    Values table(20);
    for (int page = 0; page < 20; ++page) {
      const bool is_freed = 16 * (page + 1) <= length - 64;
      table[page] = is_freed && page % 3 != 0 ? std::array{0, -1, 99}.at(page % 3) : page;
    }
    each.set("page_table", table);
    each.set("key_lengths", {1.0 * length});
    expect_no_effect(each, [&](int key) { return key < length - 64; });
  }
}

TEST(Hidden, KeysBehindTheBias) {
  const auto is_padding = [](int key) { return key % 7 == 3 || key > 170; };
  for (const std::string bias : {"f16:1x1x1x200", "f32:1x1x70x200"}) {
    const SweepCase each(problem_of(AttentionProblem{}, one_head(70, 200, 64) + "/bias=" + bias));
    Values row(200);
    for (int key = 0; key < 200; ++key) row[key] = is_padding(key) ? -kInf : 0;
    each.set("bias", row);
    expect_no_effect(each, is_padding);
  }
}

TEST(Hidden, KeysBehindABooleanMask) {
  // Whole steps of keys are hidden, at the start and inside, and others are wholly shown.
  const auto is_hidden = [](int key) { return key < 130 || (key > 390 && key < 650); };
  // Hopper stages the rows that are whole vectors apart.
  for (const std::string fields :
       {"1x1x1x700", "1x1x260x700", "1x1x260x700/splits=5", "1x1x260x700:0,0,704,1/splits=1"}) {
    const SweepCase each(
        problem_of(AttentionProblem{}, one_head(260, 700, 64) + "/bias=i8:" + fields));
    Values row(700);
    for (int key = 0; key < 700; ++key) row[key] = is_hidden(key) ? 0 : 1;
    each.set("bias", row);
    for (const Instance* instance : takers_of(each.problem))
      EXPECT_EQ(each.why_wrong(*instance), "") << instance->name();
    expect_no_effect(each, is_hidden);
  }
}

TEST(Hidden, ABatchOfNoneReadsNoBias) {
  const Problem problem = problem_of(
      AttentionProblem{},
      "query=f16:0x4x128x64/key=f16:0x4x4096x64/value=f16:0x4x4096x64/out=f16:0x4x128x64/"
      "bias=f16:0x4x128x4096");
  for (const Instance* instance : takers_of(problem))
    EXPECT_EQ(instance->workspace_bytes(problem), 0) << instance->name();
}

TEST(Hidden, AKeyThatTheWindowAndTheBiasHideInTurn) {
  const SweepCase each(
      problem_of(AttentionProblem{}, one_head(8, 8, 64) + "/bias=f32:1x1x8x8/right=0"));
  Values bias(64);
  for (std::size_t query = 5; query < 8; ++query) bias[8 * query + 5] = -kInf;
  each.set("bias", bias);
  expect_no_effect(each, [](int key) { return key == 5; });
}

TEST(Hidden, AKeyThatTheBiasShowsOnlyOutsideTheWindow) {
  constexpr std::size_t kKeys = 1536;
  const SweepCase each(problem_of(
      AttentionProblem{},
      one_head(200, kKeys, 64) + "/bias=f16:1x1x200x1536/right=0/bottom_right=1/splits=1"));
  // It also rises so slowly that the softmax keeps an earlier top for a step or two.
  Values bias(200 * kKeys);
  for (std::size_t i = 0; i < bias.size(); ++i) {
    const bool is_hidden = i % kKeys == 1500 && i / kKeys >= 164;
    bias[i] = is_hidden ? -kInf : static_cast<double>(i % kKeys) / 128;
  }
  each.set("bias", bias);
  for (const Instance* instance : takers_of(each.problem))
    EXPECT_EQ(each.why_wrong(*instance), "") << instance->name();
  expect_no_effect(each, [](int key) { return key == 1500; });
}

TEST(Hidden, AScoreThatOnlyOtherRowsSee) {
  const SweepCase each(problem_of(AttentionProblem{}, one_head(2, 9, 64) + "/bias=f16:1x1x2x9"));
  Values bias(18);
  bias[4] = -kInf;
  each.set("bias", bias);
  expect_no_effect(each, [](int key) { return key == 4; }, {"key"}, 1);
}

TEST(Visible, NanAndInfinityReachTheResult) {
  for (const double bad : {kNan, kInf}) {
    const NamedValues in_a_key{{"query", {1}}, {"key", tokens({0, bad, 0})}, {"value", {1}}};
    expect(AttentionProblem{}, one_head(1, 3) + "/bias=f16:1x1x1x3", in_a_key,
           {{"out", tokens({kNan})}});
    expect(SageAttentionProblem{}, tensors_of_a_head(1, 3), in_a_key, {{"out", tokens({kNan})}});
    expect(SageAttentionProblem{}, tensors_of_a_head(1, 3), {{"value", tokens({1, bad, 1})}},
           {{"out", tokens({kNan})}});
  }
  expect(AttentionProblem{}, one_head(1, 3) + "/bias=f16:1x1x1x3",
         {{"bias", {-kInf, 0, 0}}, {"value", tokens({1, kNan, 1})}}, {{"out", tokens({kNan})}});
}

TEST(SageAttention, KeepsANanKeyFromTheRowsBeforeItsBlock) {
  Values keys(40, 1);
  keys[35] = kNan;
  expect(SageAttentionProblem{}, tensors_of_a_head(40, 40) + "/right=0",
         {{"key", tokens(keys)}, {"value", {2}}}, {{"out", tokens(Values(32, 2))}});
}

}  // namespace
}  // namespace ck::test
