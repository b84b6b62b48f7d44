#include "ck/select.hpp"

#include <algorithm>
#include <stdexcept>

#include "gemm/cost.hpp"

namespace ck {

std::vector<Verdict> explain(const Problem& problem, const SelectOptions& options) {
  for (const std::string& why : {why_invalid(problem), why_device_unusable()}) {
    if (!why.empty()) throw std::runtime_error(why);
  }
  std::vector<Estimate> estimates;
  gemm::estimate(problem, options.has_workspace, estimates);
  std::vector<Verdict> verdicts;
  for (const auto& [instance, microseconds] : estimates) {
    verdicts.push_back({instance, microseconds, instance->why_unsupported(problem)});
  }
  std::ranges::stable_sort(verdicts, {}, [](const Verdict& verdict) {
    return std::pair{!verdict.refusal.empty(), verdict.microseconds};
  });
  return verdicts;
}

const Instance& select(const Problem& problem, const SelectOptions& options) {
  const std::vector<Verdict> verdicts = explain(problem, options);
  if (verdicts.empty()) throw std::runtime_error("the library was built without these types");
  if (!verdicts[0].refusal.empty()) throw std::runtime_error(verdicts[0].refusal);
  return *verdicts[0].instance;
}

void run(const Problem& problem, hipStream_t stream, void* workspace, std::size_t workspace_bytes) {
  const Instance& best = select(problem);
  if (best.workspace_bytes(problem) > workspace_bytes) workspace = nullptr;
  best.launch(problem, stream, workspace);
}

void store_tuning(const std::string& path, const std::vector<Winner>& /*winners*/) {
  throw std::runtime_error(path + ": this build cannot write tuning files");
}

}  // namespace ck
