#include "profiler/storage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace ck::profiler {
namespace {

/// As `hipMalloc` aligns.
constexpr double kAlignment = 512;
constexpr double kGiB = 1 << 30;
constexpr double kMaxCopies = 512;
/// As much as our partial sums may take.
constexpr std::size_t kPeerWorkspaceBytes = std::size_t{256} << 20;

double allocated_bytes(const OutputTensor& tensor) {
  double span = 1;
  for (std::size_t i = 0; i < tensor.lengths.size() && element_count(tensor) > 0; ++i) {
    span += static_cast<double>(tensor.lengths[i] - 1) * static_cast<double>(tensor.strides[i]);
  }
  return std::ceil(span * size_of(tensor.type) / kAlignment) * kAlignment;
}

double expected_bytes(const OutputTensor& output) {
  return element_count(output) * sizeof(Expected);
}

/// Of the operands that have this role, without gaps.
double element_bytes(const Workload& workload, Role role) {
  double bytes = 0;
  for (const Operand& operand : workload.operands) {
    if (operand.role == role) bytes += element_count(operand.shape) * size_of(operand.shape.type);
  }
  return bytes;
}

double copy_bytes(const Workload& workload) {
  double bytes = 0;
  for (const Operand& operand : workload.operands) bytes += allocated_bytes(operand.shape);
  return bytes;
}

double verification_bytes(const Workload& workload) {
  double bytes = workload.reference_bytes;
  for (const Operand& operand : workload.operands) {
    if (operand.role == Role::output) bytes += expected_bytes(operand.shape);
  }
  return bytes;
}

void require_memory(double bytes, const std::string& culprit) {
  std::size_t free = 0;
  std::size_t total = 0;
  HIP_CHECK_ERROR(hipMemGetInfo(&free, &total));
  if (bytes <= static_cast<double>(free)) return;
  throw std::invalid_argument(fmt::format("{}: needs {:.1f} GiB of memory, and {:.1f} GiB is free",
                                          culprit, bytes / kGiB, static_cast<double>(free) / kGiB));
}

/// How many copies of `bytes` it takes to fill `total_bytes`.
std::size_t copies_to_fill(double total_bytes, double bytes) {
  return static_cast<std::size_t>(
      std::clamp(std::ceil(total_bytes / std::max(bytes, 1.0)), 1.0, kMaxCopies));
}

}  // namespace

double moved_bytes(const Workload& workload, Role role) {
  const Work& work = workload.work;
  return element_bytes(workload, role) -
         (role == Role::input ? work.unread_bytes : work.unwritten_bytes);
}

MemoryPlan plan_memory(const Workload& workload, const Options& options, double cache_bytes) {
  const double input_bytes = element_bytes(workload, Role::input);
  MemoryPlan plan;
  if (options.races()) {
    plan.copies =
        copies_to_fill(4 * cache_bytes, input_bytes + element_bytes(workload, Role::output));
    if (options.find_peers) plan.workspace_bytes = kPeerWorkspaceBytes;
  } else if (options.time) {
    plan.rotating_inputs = copies_to_fill(options.rotating_bytes, input_bytes);
  }
  double bytes = static_cast<double>(plan.copies) * copy_bytes(workload);
  if (options.verify) bytes += verification_bytes(workload);
  require_memory(bytes, workload.size_arguments);

  for (std::size_t variant = 0; variant < workload.variants.size(); ++variant) {
    const Problem problem = workload.problem_without_data(variant);
    for (const Instance* instance : workload.instances) {
      plan.workspace_bytes = std::max(plan.workspace_bytes, instance->workspace_bytes(problem));
    }
  }
  bytes += static_cast<double>(plan.workspace_bytes);
  require_memory(bytes, workload.size_arguments);
  require_memory(bytes + static_cast<double>(plan.rotating_inputs - 1) * copy_bytes(workload),
                 fmt::format("{} ({})", kRotate.position, kRotate.flag));
  return plan;
}

Storage::Storage(const Workload& workload, std::size_t copy_count, Distribution distribution)
    : workload_(workload),
      memory_(copy_count * static_cast<std::size_t>(copy_bytes(workload))),
      copies_(copy_count) {
  auto* next = static_cast<std::byte*>(memory_.GetDeviceBuffer());
  for (Tensors& tensors : copies_) {
    for (const Operand& operand : workload.operands) {
      tensors.emplace_back(operand.shape).data = next;
      next += static_cast<std::size_t>(allocated_bytes(operand.shape));
      if (operand.role == Role::input) fill(tensors.back(), distribution, tensors.size());
    }
    workload.prepare(tensors);
  }
  for (std::size_t i = 0; i < workload.operands.size(); ++i) {
    if (workload.operands[i].role == Role::output) outputs_.push_back(i);
  }
}

void Storage::compute_reference() {
  std::vector<Expected*> places;
  for (const std::size_t output : outputs_) {
    const auto bytes = static_cast<std::size_t>(expected_bytes(copies_[0][output]));
    places.push_back(static_cast<Expected*>(expected_.emplace_back(bytes).GetDeviceBuffer()));
  }
  workload_.reference(copies_[0], places);
}

void Storage::poison_outputs() const {
  for (const std::size_t output : outputs_) fill(copies_[0][output], Distribution::poison);
}

std::string Storage::why_outputs_wrong(Overflow overflow) const {
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const auto* expected = static_cast<const Expected*>(expected_.at(i).GetDeviceBuffer());
    const std::string why = why_wrong(copies_[0][outputs_[i]], expected, overflow);
    if (!why.empty()) return "in " + workload_.operands[outputs_[i]].name + ", " + why;
  }
  return {};
}

}  // namespace ck::profiler
