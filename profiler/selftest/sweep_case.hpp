// A problem outside the GEMMs on the device, with poison in and around all of its tensors.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "ck/instance.hpp"
#include "ck_tile/host/device_memory.hpp"
#include "profiler/reference/reference.hpp"

namespace ck::selftest {

/// How `output` differs from `answer`, or nothing.
std::string why_unlike(const OutputTensor& output, const std::vector<profiler::Expected>& answer);

class SweepCase {
 public:
  using Snapshot = std::vector<std::vector<std::uint8_t>>;

  /// Fills the inputs. Each tensor starts `misalignment` elements past an aligned address.
  explicit SweepCase(Problem shapes, int misalignment = 0,
                     profiler::Distribution distribution = profiler::Distribution::normal);

  /// The first tensor of that field, with the last dimension fastest.
  std::vector<double> get(std::string_view field) const;
  /// Repeats `values` to fill it.
  void set(std::string_view field, const std::vector<double>& values) const;

  /// Calls `visit(field, tensor, is_output)`.
  void for_each_tensor(auto visit) const {
    for (const Buffer& buffer : buffers_) visit(buffer.field, buffer.tensor, buffer.is_output);
  }

  void fill_outputs(profiler::Distribution distribution = profiler::Distribution::poison) const;
  /// Poisons the outputs, and returns all of its memory.
  Snapshot snapshot() const;
  /// Poisons the outputs, and says which memory differs from `before` then, or nothing.
  std::string first_stray_write(const Snapshot& before) const;

  /// Fills the outputs, and calls `launch_guarded`.
  void run(const Instance& instance, bool has_workspace = true,
           profiler::Distribution outputs = profiler::Distribution::poison) const;
  /// Runs it, and says how an output differs from the reference, or which other memory changed.
  std::string why_wrong(const Instance& instance, bool has_workspace = true) const;
  /// The same, for instances that share one reference.
  std::string why_wrong(const Instance& instance, bool has_workspace,
                        const profiler::Answers& answers) const;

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

  std::deque<Buffer> buffers_;
};

}  // namespace ck::selftest
