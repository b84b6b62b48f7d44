// The device memory of one run.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "ck_tile/host/device_memory.hpp"
#include "profiler/operation.hpp"

namespace ck::profiler {

// Sizes are doubles until they are known to fit in memory, so that none overflows.

double element_count(const OutputTensor& tensor);
/// The bytes of the elements of the operands that have this role, without gaps.
double element_bytes(const Workload& workload, Role role);
/// The memory that holds one copy of the operands.
double copy_bytes(const Workload& workload);
/// The memory that `Storage::compute_reference` needs.
double verification_bytes(const Workload& workload);

/// Equal copies of a workload's operands, and what its outputs should hold.
class Storage {
 public:
  Storage(const Workload& workload, std::size_t copy_count, Distribution distribution);

  const std::vector<Tensors>& copies() const { return copies_; }

  // These concern the first copy.
  void compute_reference();
  void poison_outputs() const;
  std::string why_outputs_wrong(Overflow overflow) const;

 private:
  const Workload& workload_;
  ck_tile::DeviceMem memory_;
  std::vector<Tensors> copies_;
  std::vector<std::size_t> outputs_;
  std::vector<ck_tile::DeviceMem> expected_;
};

}  // namespace ck::profiler
