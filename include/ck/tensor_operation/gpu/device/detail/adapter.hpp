// Puts a `ck::Instance` behind any of CK's interfaces.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ck/instance.hpp"
#include "ck/tensor_operation/gpu/device/device_base.hpp"

namespace ck::tensor_operation::device::detail {

struct CK_API ProblemArgument : BaseArgument {
  ProblemArgument(const Instance& maker, Problem problem, std::string defect)
      : maker(&maker), problem(std::move(problem)), defect(std::move(defect)) {}

  /// No other instance may take it, because its workspace has the size that this one asked for.
  const Instance* maker;
  Problem problem;
  /// What is wrong with the caller's values, where `problem` cannot show it.
  std::string defect;
};

/// Throws `std::runtime_error` unless `instance` made `argument`.
CK_API const ProblemArgument& own_argument(const Instance& instance, const BaseArgument* argument);
CK_API std::string why_unsupported(const Instance& instance, const BaseArgument* argument);
CK_API std::size_t workspace_bytes(const Instance& instance, const BaseArgument* argument);
CK_API std::string hash_of(const Instance& instance);
CK_API std::unique_ptr<BaseInvoker> make_invoker(const Instance& instance);

/// Implements everything of `Operation` but what is particular to it.
template <class Operation>
class Adapter : public Operation {
 public:
  explicit Adapter(const Instance& instance) : instance_(&instance) {}

  bool IsSupportedArgument(const BaseArgument* argument) override {
    return WhyUnsupported(argument).empty();
  }
  std::string WhyUnsupported(const BaseArgument* argument) override {
    return why_unsupported(*instance_, argument);
  }

  std::string GetTypeString() const override { return instance_->name(); }
  std::string GetTypeIdName() const override { return instance_->name(); }
  std::string GetTypeIdHashCode() const override { return hash_of(*instance_); }

  std::size_t GetWorkSpaceSize(const BaseArgument* argument) const override {
    return workspace_bytes(*instance_, argument);
  }
  void SetWorkSpacePointer(BaseArgument* argument, void* workspace,
                           const StreamConfig& /*config*/) const override {
    own(argument).p_workspace_ = workspace;
  }

  std::unique_ptr<BaseArgument> MakeProblemArgument(const Problem& problem) const override {
    return make_argument(problem);
  }
  std::unique_ptr<BaseInvoker> MakeProblemInvoker() const override {
    return make_invoker(*instance_);
  }
  std::unique_ptr<BaseInvoker> MakeInvokerPointer() override { return MakeProblemInvoker(); }

 protected:
  const InstanceTraits& traits() const { return instance_->traits(); }

  std::unique_ptr<BaseArgument> make_argument(Problem problem, std::string defect = {}) const {
    return std::make_unique<ProblemArgument>(*instance_, std::move(problem), std::move(defect));
  }

  const ProblemArgument& own(const BaseArgument* argument) const {
    return own_argument(*instance_, argument);
  }
  ProblemArgument& own(BaseArgument* argument) const {
    own_argument(*instance_, argument);
    return static_cast<ProblemArgument&>(*argument);
  }

 private:
  const Instance* instance_;
};

/// The body of a `DeviceOperationInstanceFactory<Operation>`. `Implementation` derives from
/// `Operation`, and has a static `instances()`.
template <class Operation, class Implementation>
struct Factory {
  using DeviceOp = Operation;

  /// In a stable order. The first accepts every valid problem, and runs what `ck::select` picks.
  static std::vector<std::unique_ptr<Operation>> GetInstances() {
    std::vector<std::unique_ptr<Operation>> operators;
    for (const Instance* instance : Implementation::instances()) {
      operators.push_back(std::make_unique<Implementation>(*instance));
    }
    return operators;
  }

  /// The one of `GetInstances()` that has this name, or null.
  static std::unique_ptr<Operation> FindInstance(std::string_view name) {
    const std::vector<const Instance*> instances = Implementation::instances();
    const auto found = std::find(instances.begin(), instances.end(), find_instance(name));
    if (found == instances.end()) return nullptr;
    return std::make_unique<Implementation>(**found);
  }
};

}  // namespace ck::tensor_operation::device::detail
