// A problem outside the GEMMs on the device, with poison in and around all of its tensors.
#pragma once

#include <gmock/gmock.h>

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "ck/instance.hpp"
#include "ck_tile/host/device_memory.hpp"
#include "profiler/verify/verify.hpp"

namespace ck::test {

/// `fields` is as `ckProfiler --fields` takes it.
Problem problem_of(Problem blank, const std::string& fields);

/// The instances that accept the problem, the automatic one first.
std::vector<const Instance*> takers_of(const Problem& problem);

class SweepCase {
 public:
  /// Fills the inputs. Each tensor starts `misalignment` elements past an aligned address.
  explicit SweepCase(Problem shapes, int misalignment = 0,
                     profiler::Distribution distribution = profiler::Distribution::normal);

  /// The first tensor of that field, with the last dimension fastest.
  std::vector<double> get(std::string_view field) const;
  /// Repeats `values` to fill it.
  void set(std::string_view field, const std::vector<double>& values) const;

  /// Launches the instance on poisoned outputs. Its workspace is poisoned and misaligned too.
  void run(const Instance& instance, bool has_workspace = true) const;
  /// Runs it, and says how an output differs from the reference, or which other memory changed.
  std::string why_wrong(const Instance& instance, bool has_workspace = true) const;

  Problem problem;

 private:
  struct Buffer {
    std::string_view field;
    bool is_output;
    OutputTensor tensor = {};
    /// The tensor, its gaps and its guards.
    OutputTensor whole = {};
    ck_tile::DeviceMem memory = {};
  };

  const Buffer& find(std::string_view field) const;
  void poison_outputs() const;
  std::vector<std::vector<char>> snapshot() const;

  std::deque<Buffer> buffers_;
};

}  // namespace ck::test
