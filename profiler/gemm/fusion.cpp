#include "profiler/gemm/fusion.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <regex>
#include <set>
#include <span>
#include <stdexcept>

#include "ck/compile.hpp"
#include "ops/gemm/blueprint.hpp"
#include "profiler/output.hpp"
#include "profiler/types.hpp"

namespace ck::profiler {
namespace {

DShape read_d(const std::string& text, DataType usual_type) {
  const std::size_t colon = text.find(':');
  const std::string shape = text.substr(colon + 1);
  if (!std::regex_match(shape, std::regex("mn|nm|n|m|1"))) {
    throw std::invalid_argument(fmt::format("the shape '{}' is none of mn, nm, n, m and 1", shape));
  }
  return {{colon == std::string::npos ? usual_type : type_named(text.substr(0, colon)),
           shape == "nm" || shape == "m" ? MatrixLayout::column_major : MatrixLayout::row_major},
          shape.find('m') != std::string::npos,
          shape.find('n') != std::string::npos};
}

std::size_t ds_read_by(const std::vector<EpilogueStep>& steps) {
  const std::regex name(R"(\bd([0-3])\b)");
  int count = 0;
  for (const EpilogueStep& step : steps) {
    if (reads_a_d(step.kind)) count = std::max(count, step.d + 1);
    for (std::sregex_iterator match(step.text.begin(), step.text.end(), name), end; match != end;
         ++match) {
      count = std::max(count, std::stoi((*match)[1]) + 1);
    }
  }
  return count;
}

/// Calls `read` with each entry of the flag's list, or else of `fixed`.
void for_each_entry(const Arguments& arguments, const Parameter& flag, const char* fixed,
                    const auto& read) {
  if (!arguments.has(flag) && (fixed == nullptr || *fixed == '\0')) return;
  std::string list = arguments.has(flag) ? arguments.text(flag) : fixed;
  std::erase(list, ' ');
  try {
    for (const std::string& entry : split(list, ',')) read(entry);
  } catch (const std::invalid_argument& error) {
    arguments.reject(flag, error.what());
  }
}

}  // namespace

EpilogueStep read_step(const std::string& text, int& next_d) {
  const std::vector<std::string> words = split(text, ':');
  const auto names = std::span(kStepNames).first(static_cast<std::size_t>(StepKind::expression));
  const auto name = std::ranges::find(names, words[0]);
  if (name == names.end())
    throw std::invalid_argument(
        fmt::format("'{}' is none of {}", words[0], fmt::join(names, ", ")));
  EpilogueStep step{static_cast<StepKind>(name - names.begin()), next_d};
  std::vector unset{&step.gamma, &step.beta, &step.alpha};
  for (const std::string& word : std::span(words).subspan(1)) {
    const std::vector<double> number = parse_list<double>(word);
    if (reads_a_d(step.kind) && std::regex_match(word, std::regex("d[0-4]"))) {
      step.d = word[1] - '0';
    } else if (number.size() == 1 && !unset.empty()) {
      *unset.back() = number[0];
      unset.pop_back();
    } else {
      throw std::invalid_argument(
          fmt::format("in '{}', expected one of d0 to d4, or up to three numbers", text));
    }
  }
  if (reads_a_d(step.kind)) next_d = step.d + 1;
  return step;
}

FusionRequest read_fusion(const Arguments& arguments, const FixedFusion& fixed, DataType d_type) {
  FusionRequest fusion{.row_means = fixed.row_means || arguments.has(kRowMeans),
                       .layer_norm = fixed.layer_norm || arguments.has(kLayerNorm)};
  int next_d = 0;
  for_each_entry(arguments, kSteps, fixed.steps, [&](const std::string& entry) {
    fusion.steps.push_back(read_step(entry, next_d));
  });
  if (arguments.has(kSumFactor)) fusion.steps.at(0).alpha = arguments.reals(kSumFactor, {1})[0];
  if (arguments.has(kDFactor)) fusion.steps.at(1).alpha = arguments.reals(kDFactor, {1})[0];
  if (arguments.has(kEpilogue)) {
    fusion.steps.push_back({.kind = StepKind::expression, .text = arguments.verbatim(kEpilogue)});
  }
  for_each_entry(arguments, kGate, nullptr, [&](const std::string& entry) {
    if (fusion.gate) throw std::invalid_argument("expected one step");
    fusion.gate = read_step(entry, next_d);
  });

  for_each_entry(arguments, kDs, nullptr,
                 [&](const std::string& entry) { fusion.ds.push_back(read_d(entry, d_type)); });
  fusion.ds.resize(std::max(fusion.ds.size(), ds_read_by(fusion.steps)), {{d_type}});
  if (fixed.has_scales) {
    // Unless a stride says otherwise, they are vectors.
    fusion.ds = {{{d_type}, false, true}, {{d_type, MatrixLayout::column_major}, true, false}};
  }
  if (fixed.has_bias) fusion.ds[0].has_rows = false;
  std::size_t next = fixed.has_bias ? 1 : 0;
  for (const Parameter* stride : {&kStrideD0, &kStrideD1}) {
    if (arguments.has(*stride)) {
      DShape& d = fusion.ds.at(next);
      d.leading = arguments.integer(*stride, {});
      (d.kind.layout == MatrixLayout::row_major ? d.has_rows : d.has_columns) = d.leading != 0;
    }
    ++next;
  }
  return fusion;
}

void compile_for_target(const Arguments& arguments, const Problem& problem,
                        const std::vector<const Instance*>& instances) {
  if (!arguments.has(kEpilogue)) arguments.reject(kCompileFor, "needs --epilogue");
  const std::string target = arguments.text(kCompileFor);
  std::set<const Instance*> made;
  for (const Instance* like : instances) {
    const bool is_for_another = like->target() != build_info().targets && like->target() != target;
    if (like->traits().automatic || is_for_another) continue;
    // Hopper's grouped kernels have only the common epilogue.
    if (like->operation() == "grouped_gemm") continue;
    const Instance& instance = compile(problem, {.like = like, .target = target});
    if (made.insert(&instance).second) print_out("{}\n", instance.name());
  }
}

}  // namespace ck::profiler
