// The rounds of random problems that instances outside the GEMMs run.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

#include "profiler/options.hpp"
#include "profiler/selftest/checks.hpp"
#include "profiler/selftest/random_problems.hpp"
#include "profiler/selftest/sequences.hpp"
#include "profiler/sweep/inputs.hpp"
#include "runtime/fields.hpp"

namespace ck::selftest {
namespace {

using profiler::Distribution;
using profiler::kEmulated;
using std::int64_t;

constexpr int kMostDraws = 100'000;
/// A round that prefers some problems compares this many.
constexpr int kCandidates = 6;

enum class Inputs : std::uint8_t { plausible, not_finite, ragged, any_indices };

struct Round {
  bool is_misaligned = false;
  bool has_workspace = true;
  Distribution distribution = Distribution::normal;
  bool is_large = false;
  Inputs inputs = Inputs::plausible;
  bool poisons_unused = false;
  bool runs_again = false;
  bool is_for_general = false;
  /// An instance takes the problem whose tensors are worth the most.
  int64_t (*worth)(std::string_view field, const InputTensor& tensor) = nullptr;
};

/// An instance for large heads accepts small ones too, and would seldom meet its own.
int64_t features(std::string_view field, const InputTensor& tensor) {
  return field == "key" || field == "out" ? tensor.lengths.back() : 0;
}

int64_t is_index(std::string_view /*field*/, const InputTensor& tensor) {
  return tensor.type == DataType::i32 ? 1 : 0;
}

std::vector<Round> sweep_rounds() {
  std::vector<Round> rounds(16);
  for (int i = 0; i < std::ssize(rounds); ++i) {
    rounds[i] = {.is_misaligned = i == 0,
                 .has_workspace = i % 4 != 1,
                 .distribution = i % 3 == 2 ? Distribution::integers : Distribution::normal,
                 .is_for_general = i >= 8};
  }
  rounds.insert(rounds.end(), 4, {.inputs = Inputs::not_finite});
  return rounds;
}

std::vector<Round> attention_rounds(const std::string& operation) {
  std::vector<Round> rounds(kEmulated ? 8 : 12);
  for (int i = 0; i < std::ssize(rounds); ++i) {
    rounds[i] = {.is_misaligned = i == 0,
                 .has_workspace = i % 4 != 3,
                 .distribution = i % 8 == 5 ? Distribution::integers : Distribution::normal,
                 .inputs = i % 8 == 4 ? Inputs::plausible : Inputs::ragged,
                 .poisons_unused = i % 4 != 2,
                 .runs_again = i % 4 == 2,
                 .worth = i % 3 == 1 ? features : nullptr};
  }
  if (operation != "batched_gemm_gemm")
    rounds.insert(rounds.end(), 2, {.inputs = Inputs::any_indices, .worth = is_index});
  return rounds;
}

std::vector<Round> product_rounds(int count) {
  std::vector<Round> rounds(count);
  for (int i = 0; i < count; ++i)
    rounds[i] = {.is_misaligned = i == 0, .has_workspace = i % 8 != 3};
  return rounds;
}

std::vector<Round> rounds_of(const std::string& operation, bool crowded) {
  const Family family = family_of(operation);
  if (family == Family::sweep) return sweep_rounds();
  std::vector<Round> rounds = family == Family::attention
                                  ? attention_rounds(operation)
                                  : product_rounds(family == Family::quant && !kEmulated ? 12 : 16);
  if (family == Family::conv) {
    rounds.back().is_large = true;
  } else if (crowded) {
    rounds.push_back({.is_large = true});
  }
  return rounds;
}

std::string manner_of(const Round& round, std::size_t number) {
  constexpr std::array kInputs{"", ", NaNs and infinities", ", ragged sequences", ", any indices"};
  return fmt::format("round {}{}{}{}", number, round.is_misaligned ? ", misaligned" : "",
                     round.has_workspace ? "" : ", no workspace",
                     kInputs.at(static_cast<std::size_t>(round.inputs)));
}

int64_t worth_of(const Problem& problem, const Round& round) {
  int64_t worth = 0;
  const auto add = [&](std::string_view field, const auto& tensor) {
    worth += round.worth(field, {nullptr, tensor.type, tensor.lengths, tensor.strides});
  };
  with_fields(problem, [&](const auto& each) { for_each_tensor(each, add); });
  return worth;
}

void make_not_finite(const SweepCase& each, std::mt19937& random) {
  each.for_each_tensor([&](std::string_view field, const OutputTensor& tensor, bool /*is_output*/) {
    const bool is_index = field == "indices" || field == "topk_ids" || field == "local_tokens" ||
                          field == "target" || field == "target_high";
    const bool is_data = field == "x" || field == "inputs" || field == "image" ||
                         field == "columns" || field == "logits";
    const bool is_wide_float = size_of(tensor.type) > 1 && tensor.type != DataType::i32;
    if (!is_index && !(is_data && is_wide_float)) return;
    std::vector<double> values = each.get(field);
    const auto odd = is_index ? std::vector{-1.0, -0x1p31, 0x1p31 - 1, 1e6}
                              : std::vector{std::nan(""), HUGE_VAL, -HUGE_VAL, -HUGE_VAL};
    for (int i = 0; i < 3 && !values.empty(); ++i)
      values[random() % values.size()] = odd[random() % odd.size()];
    each.set(field, values);
  });
}

/// Outputs that kept their poison must keep other contents too, and the rest come out the same.
std::string why_another_run_differs(const SweepCase& each, const Instance& instance,
                                    bool has_workspace) {
  each.run(instance, has_workspace);
  std::map<std::string_view, std::vector<double>> outputs;
  each.for_each_tensor([&](std::string_view field, const OutputTensor& tensor, bool is_output) {
    if (is_output && tensor.type != DataType::i8) outputs[field] = each.get(field);
  });
  each.run(instance, has_workspace, Distribution::ones);
  const auto agree = [](double first, double second) {
    return std::isnan(first) ? std::isnan(second) || second == 1 : first == second;
  };
  for (const auto& [field, values] : outputs) {
    if (!std::ranges::equal(values, each.get(field), agree))
      return fmt::format("a second run gives another {}", field);
  }
  return {};
}

/// Appended tokens that share a place leave any of them there. A read of a guard would give NaN.
std::string why_it_strays(const SweepCase& each, const Instance& instance) {
  const SweepCase::Snapshot before = each.snapshot();
  each.run(instance, true, Distribution::ones);
  for (const double value : each.get("value_cache")) {
    if (std::isnan(value)) return "it read outside its inputs";
  }
  return each.first_stray_write(before);
}

bool needs_workspace(const Problem& problem) {
  const auto* norm = std::get_if<NormBackwardProblem>(&problem);
  if (norm != nullptr) return !norm->inv_std && (norm->dgamma || norm->dbeta);
  const auto* scaled = std::get_if<ScaledGemmProblem>(&problem);
  if (scaled != nullptr) return !scaled->epilogue.empty() || scaled->gate;
  const std::string_view operation = operation_of(problem);
  return operation == "scatter_add" || operation == "fmha_bwd" || operation == "fused_moe" ||
         operation == "fused_experts";
}

Check check_of(const Problem& problem, Round round, std::size_t number, std::mt19937 random) {
  round.has_workspace = round.has_workspace || needs_workspace(problem);
  const auto each =
      std::make_shared<const SweepCase>(problem, round.is_misaligned ? 1 : 0, round.distribution);
  if (round.inputs == Inputs::not_finite) make_not_finite(*each, random);
  if (round.inputs == Inputs::ragged) make_ragged(*each, random);
  if (round.inputs == Inputs::any_indices) scramble_indices(*each, random);
  if (round.poisons_unused) poison_unused(*each);
  if (const auto* backward = std::get_if<AttentionBackwardProblem>(&each->problem)) {
    profiler::run_forward_pass(*backward);
  }

  Check check{each->problem, manner_of(round, number), {}};
  if (round.inputs == Inputs::any_indices && std::holds_alternative<AppendKvProblem>(problem)) {
    check.fault = [each](const Instance& instance) { return why_it_strays(*each, instance); };
    return check;
  }
  check.fault = [each, round,
                 answers = profiler::reference_of(each->problem)](const Instance& instance) {
    const std::string why = each->why_wrong(instance, round.has_workspace, answers);
    return why.empty() && round.runs_again && instance.traits().deterministic
               ? why_another_run_differs(*each, instance, round.has_workspace)
               : why;
  };
  return check;
}

/// An instance's best problem so far, by its place in the round's series.
struct Search {
  const Instance* instance;
  int candidates = 0;
  int best = -1;
  int64_t worth = -1;
};

/// All instances look through one series of problems, so that many share a reference.
void run_round(const std::string& operation, const Round& round, std::size_t number,
               Examiner& examiner) {
  std::vector<Search> searches;
  for (const Instance* instance : examiner.pending()) {
    if (!round.is_for_general || instance->traits().general) searches.push_back({instance});
  }
  const std::size_t seed = std::hash<std::string>{}(
      fmt::format("{} {} {}", operation, examiner.settings().seed, number));
  std::mt19937 random(seed);
  const int wanted = round.worth == nullptr ? 1 : kCandidates;
  // Only a sweep's general instance is not bound to one type.
  const bool general_takes_all = family_of(operation) == Family::sweep;

  std::map<int, Problem> accepted;
  for (int draw = 0, open = static_cast<int>(searches.size()); draw < kMostDraws && open > 0;
       ++draw) {
    const Problem problem = random_problem(operation, random, round.is_large);
    for (Search& search : searches) {
      if (search.candidates == wanted) continue;
      const bool must_accept = general_takes_all && search.instance->traits().general;
      if (!must_accept && !search.instance->why_unsupported(problem).empty()) continue;
      if (++search.candidates == wanted) --open;
      const int64_t worth = round.worth == nullptr ? 0 : worth_of(problem, round);
      if (worth <= search.worth) continue;
      search.best = draw;
      search.worth = worth;
      accepted.try_emplace(draw, problem);
    }
  }

  std::map<int, Instances> takers;
  for (const Search& search : searches) {
    if (search.candidates == 0) {
      examiner.fail_for_want_of_a_problem(*search.instance);
    } else {
      takers[search.best].push_back(search.instance);
    }
  }
  for (const auto& [draw, instances] : takers) {
    examiner.run(instances, [&] {
      return std::vector{check_of(accepted.at(draw), round, number, std::mt19937(seed + 1 + draw))};
    });
  }
}

}  // namespace

void check_random_problems(const std::string& operation, Examiner& examiner) {
  const std::vector<Round> rounds = rounds_of(operation, examiner.settings().crowded);
  for (std::size_t number = 0; number < rounds.size(); ++number)
    run_round(operation, rounds[number], number, examiner);
}

}  // namespace ck::selftest
