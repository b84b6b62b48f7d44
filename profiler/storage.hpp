// The device memory of one run.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "ck_tile/host/device_memory.hpp"
#include "profiler/lengths.hpp"
#include "profiler/operation.hpp"
#include "profiler/options.hpp"

namespace ck::profiler {

// Sizes are doubles until they are known to fit in memory, so that none overflows.

inline double element_count(const OutputTensor& tensor) { return count_of<double>(tensor.lengths); }
/// The bytes that a launch must read from the inputs, or write to the outputs.
double moved_bytes(const Workload& workload, Role role);

struct MemoryPlan {
  /// Of all the operands. In a race, they must not stay in the cache.
  std::size_t copies = 1;
  /// The copies that `launch_and_time` makes for itself, the original included.
  std::size_t rotating_inputs = 1;
  std::size_t workspace_bytes = 0;
};

/// Throws, naming the arguments to blame, if the run would not fit in the free memory.
MemoryPlan plan_memory(const Workload& workload, const Options& options, double cache_bytes);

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
