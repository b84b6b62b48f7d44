// Device memory without a shape, such as a workspace, between two guards.
#pragma once

#include <cstddef>

#include "ck/instance.hpp"
#include "ck_tile/host/device_memory.hpp"

namespace ck::selftest {

class GuardedBytes {
 public:
  GuardedBytes() = default;
  /// All of it holds poison. It starts `misalignment` bytes past an aligned address.
  explicit GuardedBytes(std::size_t bytes, int misalignment = 0);

  /// Null if it is empty.
  void* get() const;
  bool guards_are_intact() const;

 private:
  std::size_t bytes_ = 0;
  std::size_t start_ = 0;
  ck_tile::DeviceMem memory_;
};

/// Launches with a poisoned, misaligned workspace, or with none. Throws if its guards change.
void launch_guarded(const Instance& instance, const Problem& problem, bool has_workspace = true);

}  // namespace ck::selftest
