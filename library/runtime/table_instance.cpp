#include "runtime/table_instance.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "runtime/fields.hpp"

namespace ck {
namespace {

/// That of the last tensor that holds f8, which is a result if any does, or else the device's.
DataType encoding_of(const Problem& problem) {
  DataType encoding = device_f8();
  for_each_tensor(problem, [&](std::string_view /*name*/, const auto& tensor) {
    if (tensor.type == DataType::f8_ocp || tensor.type == DataType::f8_fnuz) encoding = tensor.type;
  });
  return encoding;
}

class TableInstance final : public Planner {
 public:
  TableInstance(Listing listing, PlanFunction plan)
      : Planner(std::move(listing.name), listing.operation,
                listing.needs_hopper ? kHopperTarget : build_info().targets,
                {.general = listing.general}),
        type_(listing.type),
        quantized_(listing.quantized),
        plans_{{listing.f8, std::move(plan)}} {}

  /// False if it has a kernel for that encoding already.
  bool add_kernel(DataType f8, const PlanFunction& plan) { return plans_.emplace(f8, plan).second; }

  bool is_listed_for(const ListKey& key) const {
    return key.operation == operation() &&
           (!type_ || (type_ == key.type && quantized_ == key.quantized));
  }

 private:
  Draft plan(const Problem& problem, Workspace& workspace) const override {
    const ListKey key = list_key_of(problem);
    if (key.operation != operation()) return {fmt::format("it computes {}", operation())};
    if (type_ && quantized_ != key.quantized) {
      return {quantized_ ? fmt::format("its quantized tensors hold {}", name_of(*quantized_))
                         : "it has no quantized tensor"};
    }
    const PlanFunction& of_kernel =
        plans_.size() == 1 ? plans_.begin()->second : plans_.at(encoding_of(problem));
    return of_kernel(problem, workspace);
  }

  std::optional<DataType> type_;
  std::optional<DataType> quantized_;
  /// By the encoding of f8.
  std::map<DataType, PlanFunction> plans_;
};

Planners listed_in(const Family& family, const ListKey& key) {
  Planners list;
  for (const Planner* each : family.instances()) {
    if (static_cast<const TableInstance*>(each)->is_listed_for(key)) list.push_back(each);
  }
  return list;
}

}  // namespace

void add_table_instance(Planners& instances, Listing listing, PlanFunction plan) {
  const auto namesake = std::ranges::find(instances, listing.name, &Planner::name);
  if (namesake != instances.end()) {
    // Nothing else sees the list until it is complete.
    auto* earlier = static_cast<TableInstance*>(const_cast<Planner*>(*namesake));
    if (earlier->add_kernel(listing.f8, plan)) return;
  }
  instances.push_back(new TableInstance(std::move(listing), std::move(plan)));
}

Planners listed_for(const Problem& problem) {
  return listed_in(family_of(problem), list_key_of(problem));
}

std::vector<Estimate> estimate_by_drafts(const Problem& problem, std::size_t room,
                                         bool is_batch_invariant) {
  std::vector<Estimate> estimates;
  for (const Planner* instance : listed_for(problem)) {
    Workspace workspace(stand_in(StandIns::first, 0), room, is_batch_invariant);
    const Draft draft = instance->draft(problem, workspace);
    if (!draft.refusal.empty()) continue;
    // What cannot do without a workspace that it lacks comes last.
    estimates.push_back(
        {instance, room == 0 && workspace.bytes() > 0 ? HUGE_VAL : draft.microseconds});
  }
  return estimates;
}

std::string automatic_name(const Planner& general) {
  return general.name().substr(0, general.name().rfind("_general")) + "_auto";
}

std::vector<const Instance*> instances_for(std::string_view operation, DataType type,
                                           std::optional<DataType> quantized) {
  std::vector<const Instance*> list;
  for (const Family* family : families()) {
    if (family->candidates != listed_for) continue;
    for (const Planner* instance : listed_in(*family, {operation, type, quantized})) {
      if (list.empty()) list.push_back(automatic_instance(*instance));
      list.push_back(instance);
    }
  }
  return list;
}

}  // namespace ck
