// The shapes that GEMM instances run. A GPU gets larger ones, for its larger tiles.
#include <fmt/core.h>

#include <cmath>
#include <memory>

#include "profiler/options.hpp"
#include "profiler/selftest/checks.hpp"
#include "profiler/selftest/dice.hpp"
#include "profiler/selftest/fused_case.hpp"
#include "profiler/selftest/groups_case.hpp"
#include "profiler/selftest/ragged_case.hpp"

namespace ck::selftest {
namespace {

using profiler::kEmulated;
using Steps = std::vector<EpilogueStep>;

struct Row {
  const char* purpose;
  CaseShape shape;
  std::vector<GemmHints> hints = {{}};
  bool has_workspace = true;
  bool may_decline = false;
  GemmCase::Values a_values = GemmCase::exact_value;
  GemmCase::Values b_values = GemmCase::exact_value;
};

std::vector<GemmHints> cuts_of_k() {
  return {{.split_k = 3}, {.stream_k = 1, .stream_k_blocks = 5}};
}

auto broadcast(int operand) {
  return [operand](int which, std::vector<int64_t>& strides) {
    if (which == operand) strides[0] = 0;
  };
}

double any_value(DataType type, std::mt19937& random) {
  if (type == DataType::i8) return GemmCase::exact_value(type, random);
  Dice dice(random);
  const int bits = static_cast<int>(dice.between(1, 13));
  const auto mantissa = static_cast<double>(dice.between(-(1 << bits), 1 << bits));
  return std::ldexp(mantissa, static_cast<int>(dice.between(-9, 6)) - bits);
}

double power_of_two(DataType /*type*/, std::mt19937& random) { return 1 << random() % 4; }

std::vector<Row> plain_rows() {
  std::vector<Row> rows{
      {"ends inside a tile",
       kEmulated ? CaseShape{272, 144, 80} : CaseShape{528, 560, 208},
       {{.split_k = 1}},
       false},
      {"wraps around its buffers", {16, 48, 1552}, {{.split_k = 1}}},
      {"odd sizes in aligned rows", {45, 267, 133}},
      {"odd strides", {.m = 131, .n = 37, .k = 75, .pitch = 1}},
      {"odd strides", {.m = 19, .n = 37, .k = 75, .pitch = 1}, {{}}, false},
      {"K is cut", kEmulated ? CaseShape{48, 144, 336} : CaseShape{272, 336, 1008}, cuts_of_k()},
      {"a batch", {32, 48, 160, 3}, {{}, {.stream_k = 1, .stream_k_blocks = 2}}},
      {"one A for the batch", {.m = 16, .n = 32, .k = 48, .batch = 2, .restride = broadcast(0)}},
      {"one B for the batch", {.m = 16, .n = 32, .k = 48, .batch = 2, .restride = broadcast(1)}},
      {"A is misaligned", {.m = 32, .n = 32, .k = 32, .misaligned_a = 1}},
      {"B is misaligned", {.m = 32, .n = 32, .k = 32, .misaligned_b = 1}},
      {"C is misaligned", {.m = 32, .n = 32, .k = 32, .misaligned_c = 1}},
      // Each output is one value times a power of two. That shows how operands are converted and
      // results rounded, ties included.
      {.purpose = "rounds A",
       .shape = {96, 16, 1},
       .a_values = any_value,
       .b_values = power_of_two},
      {.purpose = "rounds B",
       .shape = {16, 96, 1},
       .a_values = power_of_two,
       .b_values = any_value}};
  for (const CaseShape& shape : std::vector<CaseShape>{
           {0, 5, 7}, {5, 0, 7}, {5, 7, 0}, {5, 7, 3, 0}, {1, 1, 1}, {1, 16, 32}}) {
    rows.push_back({"sizes of 0 and 1", shape, {{.split_k = 4}}});
  }
  return rows;
}

Row random_row(std::mt19937& random) {
  Dice dice(random);
  const auto below = [&](int limit) { return static_cast<int>(dice.below(limit)); };
  const auto size = [&] { return dice.coin() ? 16 * dice.between(1, 12) : dice.between(1, 200); };
  const auto restride = [odd_tensor = below(6), oddity = below(4)](int which, auto& strides) {
    if (which != odd_tensor) return;
    if (oddity == 0) strides[1] = -strides[1];
    if (oddity == 1 && which != 2) strides[strides[1] == 1 ? 2 : 1] = 0;
    if (oddity == 2) strides = {3 * strides[0], 3 * strides[1], 3 * strides[2]};
    if (oddity == 3) strides = {256 * 256, 1, 256};
  };
  return {"a random shape",
          {size(), size(), size(), 1 + below(2), dice.coin() ? 16 : 1 + below(8), below(8) / 7,
           below(8) / 7, below(8) / 7, restride},
          {{below(8) - 2, below(5) - 1, below(12)}},
          !dice.one_in(4),
          true};
}

std::vector<Row> fused_rows() {
  std::vector<Row> rows{
      {"ends inside a tile",
       kEmulated ? CaseShape{144, 80, 48} : CaseShape{272, 336, 208},
       {{.split_k = 1}},
       false},
      {"odd strides, and C is misaligned",
       {.m = 45, .n = 67, .k = 33, .pitch = 1, .misaligned_c = 1}},
      {"A is misaligned", {.m = 19, .n = 37, .k = 16, .misaligned_a = 1}, {{}}, false},
      {"K is cut", {21, 75, 336, 2}, cuts_of_k()}};
  for (const CaseShape& shape : std::vector<CaseShape>{{0, 5, 7}, {5, 0, 7}, {5, 7, 0}, {1, 1, 1}})
    rows.push_back({"sizes of 0 and 1", shape});
  return rows;
}

CaseShape seeded(CaseShape shape, const Examiner& examiner) {
  shape.seed = examiner.settings().seed;
  return shape;
}

/// One for each of the row's hints.
template <class Case>
std::vector<Check> checks_of(const Row& row, const std::shared_ptr<Case>& gemm) {
  std::vector<Check> checks;
  for (const GemmHints& hints : row.hints) {
    GemmProblem hinted = gemm->problem;
    hinted.hints = hints;
    checks.push_back({hinted,
                      fmt::format("{}{}", row.purpose, row.has_workspace ? "" : ", no workspace"),
                      [gemm, hints, has_workspace = row.has_workspace](const Instance& instance) {
                        return gemm->fault(instance, hints, has_workspace);
                      },
                      row.may_decline});
  }
  return checks;
}

/// Steps, and the form and type of each D. Without a type, it has C's.
struct Chain {
  Steps steps;
  std::vector<std::pair<const char*, std::optional<DataType>>> ds;
  std::optional<EpilogueStep> gate = {};
};

void check_chain(const GemmKind& kind, const Instances& list, const Row& row, const Chain& chain,
                 Examiner& examiner) {
  examiner.run(list, [&] {
    const auto gemm =
        std::make_shared<FusedCase>(kind, seeded(row.shape, examiner), chain.steps, chain.gate);
    for (const auto& [form, type] : chain.ds) gemm->add_d(form, type);
    return checks_of(row, gemm);
  });
}

/// Between them, the rows take every branch of the common epilogue.
void check_common_epilogues(const GemmKind& kind, const Instances& list, Examiner& examiner) {
  using enum StepKind;
  constexpr DataType kF32 = DataType::f32;
  const Chain everything{
      {{scale, 0, 0.125}, {multiply, 0}, {multiply, 1}, {add, 2, 2}, {add, 3, 0.5}, {gelu}},
      {{"m", kF32}, {"n", {}}, {"n", kF32}, {"mn", {}}}};
  const Chain row_bias{{{multiply, 1}, {add, 0}, {scale, 0, 0.25}, {relu}},
                       {{"m", {}}, {"n", kF32}}};
  // Some kernels for tf32 take no residual.
  const bool may_decline = kind.compute_type == DataType::tf32;
  const std::vector<std::pair<Row, Chain>> cases{
      {{.purpose = "the common epilogue",
        .shape = kEmulated ? CaseShape{70, 78, 16} : CaseShape{275, 334, 80},
        .hints = {{.split_k = 1}},
        .may_decline = may_decline},
       everything},
      {{.purpose = "the common epilogue, and K is cut",
        .shape = {21, 74, 272, 2},
        .hints = {{.split_k = 2}},
        .may_decline = may_decline},
       everything},
      {{"a bias for each row", {.m = kEmulated ? 35 : 261, .n = 35, .k = 16, .misaligned_c = 1}},
       row_bias},
      {{"a bias and SiLU", {19, 48, 32}}, {{{add, 0}, {silu, 0, 0.5}}, {{"n", {}}}}},
      {{"a bias and no K", {5, 7, 0}}, {{{add, 0}, {fast_gelu}}, {{"n", {}}}}},
      {{"CK's ReLU", {1, 1, 16}}, {{{multiply, 0}, {relu, 0, 1, 1, 0}}, {{"1", {}}}}}};
  for (const auto& [row, chain] : cases) check_chain(kind, list, row, chain, examiner);
}

/// A Hopper kernel takes groups from the host, or, if it is indirect, from the device.
enum class Kernel : std::uint8_t { portable, hopper, indirect };

Kernel kernel_of(const Instance& instance) {
  const auto has = [&](const char* word) {
    return instance.name().find(word) != std::string::npos;
  };
  if (has("_indirect")) return Kernel::indirect;
  return has("_hopper") ? Kernel::hopper : Kernel::portable;
}

void check_groups(const char* purpose, std::vector<CaseShape> shapes, bool has_aligned_strides,
                  Examiner& examiner) {
  for (CaseShape& shape : shapes) shape = seeded(shape, examiner);
  for (const GemmKind& kind : all_kinds()) {
    const auto set_up = [&](Kernel kernel) {
      const auto groups = std::make_shared<GroupsCase>(kind, shapes);
      const auto check = [&](const Problem& problem, bool may_decline) {
        return Check{problem, purpose,
                     [=](const Instance& instance) { return groups->fault(instance, problem); },
                     may_decline};
      };
      std::vector<Check> checks;
      if (kernel != Kernel::indirect)
        checks.push_back(check(groups->on_host, kernel == Kernel::hopper && !has_aligned_strides));
      if (kernel != Kernel::hopper && kind.b_packing == Packing::strided)
        checks.push_back(check(groups->on_device(), false));
      return checks;
    };
    for (const Kernel kernel : {Kernel::portable, Kernel::hopper, Kernel::indirect}) {
      Instances list = grouped_gemm_instances(kind);
      std::erase_if(list, [&](const Instance* instance) { return kernel_of(*instance) != kernel; });
      examiner.run(list, [&] { return set_up(kernel); });
    }
  }
}

void check_ragged_groups(const GemmKind& kind, Examiner& examiner) {
  if (kind.b_packing != Packing::strided || size_of(kind.c) == 1 || kind.c == DataType::i32) return;
  Instances list = grouped_gemm_instances(kind);
  std::erase_if(list, [](const Instance* each) { return kernel_of(*each) == Kernel::hopper; });
  const auto check = [&](const char* purpose, const CaseShape& shape, Ragged ragged,
                         const std::vector<int>& offsets) {
    examiner.run(list, [&] {
      const auto each =
          std::make_shared<RaggedCase>(kind, seeded(shape, examiner), ragged, offsets);
      return std::vector{Check{each->problem, purpose,
                               [each](const Instance& instance) { return each->fault(instance); }}};
    });
  };
  // Aligned and odd starts, an empty group, and indices after the last group.
  const int size = kEmulated ? 90 : 300;
  const std::vector offsets{16, 16, 16 + 3, 32, size - 7};
  check("offsets along M", {size, 24, 40}, Ragged::m, offsets);
  check("offsets along N", {20, size, 40}, Ragged::n, offsets);
  check("offsets along K", {20, 24, size}, Ragged::k, offsets);
  check("offsets descend", {20, 8, 8}, Ragged::m, {16, 8, 20});
  check("offsets pass the end", {8, 8, 20}, Ragged::k, {8, 21});
}

enum class GroupSteps : std::uint8_t { common, other, second_b };

Check fused_groups(const GemmKind& kind, GroupSteps which, const Examiner& examiner) {
  const bool has_second_b = which == GroupSteps::second_b;
  using enum StepKind;
  const auto groups = std::make_shared<std::deque<FusedCase>>();
  GroupedGemmProblem problem;
  for (int i = 0; i < 11; ++i) {
    // One has no rows, one no depth, and some are aligned.
    const CaseShape shape{i == 3 ? 0 : 16 + 13 * (i % 2), i == 0 ? 144 : 16 + i % 3,
                          i == 5 ? 0 : 16 + i % 2};
    const bool is_common = which == GroupSteps::common;
    FusedCase& group =
        groups->emplace_back(kind, seeded(shape, examiner),
                             Steps{{scale, 0, 0.125}, {add, 0}, {is_common ? silu : multiply, 1}});
    group.add_d("n", DataType::f32).add_d("mn");
    if (has_second_b) group.add_second(true, OperandOp::multiply);
    problem.groups.push_back(group.problem);
  }
  return {problem, "more groups than one launch holds",
          [=](const Instance& instance) {
            for (const FusedCase& group : *groups) group.poison_output();
            launch_guarded(instance, problem);
            return why_a_group_is_wrong(*groups);
          },
          has_second_b};
}

}  // namespace

void check_gemms(Examiner& examiner) {
  std::mt19937 random(examiner.settings().seed);
  for (const GemmKind& kind : all_kinds()) {
    std::vector<Row> rows = plain_rows();
    for (int i = 0; i < (kEmulated ? 1 : 3); ++i) rows.push_back(random_row(random));
    const Instances list = gemm_instances(kind);
    for (const Row& row : rows) {
      examiner.run(list, [&] {
        return checks_of(row, std::make_shared<GemmCase>(kind, seeded(row.shape, examiner),
                                                         row.a_values, row.b_values));
      });
    }
    check_common_epilogues(kind, fused_gemm_instances(kind), examiner);
  }
}

void check_grouped_gemms(Examiner& examiner) {
  check_groups("ragged and empty groups",
               {{144, 48, 80}, {0, 128, 64}, {16, 48, 0}, {1, 272, 144}, {64, 0, 64}, {33, 21, 50}},
               true, examiner);
  check_groups("misaligned groups",
               {{.m = 32, .n = 32, .k = 32, .misaligned_a = 1},
                {32, 32, 32},
                {.m = 32, .n = 32, .k = 32, .misaligned_b = 1},
                {.m = 32, .n = 32, .k = 32, .misaligned_c = 1}},
               true, examiner);
  check_groups("odd strides", {{.m = 35, .n = 19, .k = 71, .pitch = 1}, {32, 32, 32}}, false,
               examiner);
  for (const GemmKind& kind : all_kinds()) {
    check_ragged_groups(kind, examiner);
    examiner.run(fused_grouped_gemm_instances(kind),
                 [&] { return std::vector{fused_groups(kind, GroupSteps::common, examiner)}; });
  }
}

void check_fused_gemms(Examiner& examiner) {
  using enum StepKind;
  // They give another result if they are applied twice, or to the parts of a sum.
  const Steps steps{{scale, 0, 0.125}, {add, 0, 2}, {relu}, {multiply, 1}, {add, 2}, {max, 3}};
  for (const GemmKind& kind : all_kinds()) {
    Instances list = fused_gemm_instances(kind);
    // The automatic instance may compile a JIT variant for each layout, which takes seconds.
    const bool is_tn = kind.a_layout == MatrixLayout::row_major &&
                       kind.b_layout == MatrixLayout::column_major &&
                       kind.b_packing == Packing::strided;
    if (!is_tn) std::erase_if(list, [](const Instance* each) { return each->traits().automatic; });
    for (const Row& row : fused_rows()) {
      examiner.run(list, [&] {
        const auto gemm = std::make_shared<FusedCase>(kind, seeded(row.shape, examiner), steps);
        gemm->add_d("n").add_d("mn", DataType::f32, row.shape.misaligned_c);
        gemm->add_d("nm").add_d("m", DataType::i8);
        return checks_of(row, gemm);
      });
    }
  }
}

void check_gated_gemms(Examiner& examiner) {
  using enum StepKind;
  const Chain plain{{}, {}, EpilogueStep{silu}};
  const Chain biased{{{scale, 0, 0.125}, {multiply, 0}, {add, 1}},
                     {{"n", DataType::f32}, {"n", {}}},
                     EpilogueStep{gelu}};
  const Chain uncommon{{{scale, 0, 0.125}, {add, 0}}, {{"mn", {}}}, EpilogueStep{sigmoid}};
  const std::vector<std::pair<Row, Chain>> cases{
      {{"ends inside a tile", kEmulated ? CaseShape{144, 160, 48} : CaseShape{528, 560, 208}},
       biased},
      {{"odd halves and strides", {.m = 45, .n = 74, .k = 33, .pitch = 1, .misaligned_c = 1}},
       biased},
      {{"odd halves and strides", {.m = 19, .n = 74, .k = 33, .pitch = 1}, {{}}, false}, plain},
      {{"a batch", {21, 48, 80, 3}}, plain},
      {{"no activation", {16, 32, 32}}, {{}, {}, EpilogueStep{scale}}},
      {{.purpose = "other steps", .shape = {33, 80, 32}, .may_decline = true}, uncommon},
      {{"sizes of 0 and 1", {5, 6, 0}}, biased},
      {{"sizes of 0 and 1", {0, 6, 8}}, plain},
      {{"sizes of 0 and 1", {1, 2, 1}}, biased}};
  for (const GemmKind& kind : all_kinds()) {
    if (kind.b_packing != Packing::strided) continue;
    for (const auto& [row, chain] : cases)
      check_chain(kind, gated_gemm_instances(kind), row, chain, examiner);
  }
}

void check_fused_grouped_gemms(Examiner& examiner) {
  for (const GemmKind& kind : all_kinds()) {
    for (const GroupSteps which : {GroupSteps::other, GroupSteps::second_b}) {
      if (which == GroupSteps::second_b && !takes_second_operands(kind)) continue;
      examiner.run(fused_grouped_gemm_instances(kind),
                   [&] { return std::vector{fused_groups(kind, which, examiner)}; });
    }
  }
}

}  // namespace ck::selftest
