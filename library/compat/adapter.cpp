#include "ck/tensor_operation/gpu/device/detail/adapter.hpp"

#include <fmt/core.h>

#include <stdexcept>
#include <string_view>

#include "ck/library/tensor_operation_instance/device_operation_instance_factory.hpp"
#include "ck/timing.hpp"
#include "runtime/hash.hpp"
#include "runtime/logging.hpp"

namespace ck::tensor_operation::device {
namespace detail {
namespace {

std::string why_foreign(const Instance& instance, const BaseArgument* argument) {
  if (argument == nullptr) return "the argument is null";
  const auto* ours = dynamic_cast<const ProblemArgument*>(argument);
  if (ours == nullptr || ours->maker != &instance) return "another operator made the argument";
  return "";
}

/// Repeating a launch of this many milliseconds would not make its time more exact.
constexpr float kLongLaunch = 20;

/// CK's clients time every instance, 55 times by default, and a general kernel can take seconds on
/// a large problem. So two of the warm-ups first find out whether the launch is a long one.
float launch_or_time(const Instance& instance, const Problem& problem, void* workspace,
                     StreamConfig config) {
  const bool repeats = config.time_kernel_ && config.cold_niters_ > 2 && config.nrepeat_ > 0 &&
                       std::string_view(build_info().platform) != "emu";
  if (repeats) {
    const StreamConfig trial{config.stream_id_, true, config.log_level_, 1, 1};
    const float once = launch_and_time(instance, problem, trial, workspace);
    if (once > kLongLaunch) return once;
    config.cold_niters_ -= 2;
  }
  return launch_and_time(instance, problem, config, workspace);
}

class Invoker final : public BaseInvoker {
 public:
  explicit Invoker(const Instance& instance) : instance_(&instance) {}

  float Run(const BaseArgument* argument, const StreamConfig& config) override {
    const ProblemArgument& ours = own_argument(*instance_, argument);
    if (!ours.defect.empty()) throw std::runtime_error(instance_->name() + ": " + ours.defect);
    return launch_or_time(*instance_, ours.problem, ours.p_workspace_, config);
  }

 private:
  const Instance* instance_;
};

}  // namespace

const ProblemArgument& own_argument(const Instance& instance, const BaseArgument* argument) {
  const std::string reason = why_foreign(instance, argument);
  if (!reason.empty()) throw std::runtime_error(instance.name() + ": " + reason);
  return static_cast<const ProblemArgument&>(*argument);
}

std::string why_unsupported(const Instance& instance, const BaseArgument* argument) {
  std::string reason = why_foreign(instance, argument);
  if (reason.empty()) {
    const ProblemArgument& ours = own_argument(instance, argument);
    reason = ours.defect.empty() ? instance.why_unsupported(ours.problem) : ours.defect;
  }
  if (!reason.empty() && logging_enabled()) log_event(instance, "refused: " + reason);
  return reason;
}

std::size_t workspace_bytes(const Instance& instance, const BaseArgument* argument) {
  if (!why_foreign(instance, argument).empty()) return 0;
  return instance.workspace_bytes(own_argument(instance, argument).problem);
}

std::string hash_of(const Instance& instance) {
  return fmt::format("{:x}", stable_hash(instance.name()));
}

std::unique_ptr<BaseInvoker> make_invoker(const Instance& instance) {
  return std::make_unique<Invoker>(instance);
}

}  // namespace detail

void instance::add_all_instances(std::vector<std::unique_ptr<BaseOperator>>& operators) {
  for (const Instance* each : all_instances()) {
    operators.push_back(std::make_unique<detail::Adapter<detail::Interface>>(*each));
  }
}

std::unique_ptr<BaseOperator> instance::find_operator(std::string_view name) {
  const Instance* found = find_instance(name);
  if (found == nullptr) return nullptr;
  return std::make_unique<detail::Adapter<detail::Interface>>(*found);
}

}  // namespace ck::tensor_operation::device
