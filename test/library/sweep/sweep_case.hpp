// A problem outside the GEMMs on the device, with poison in and around all of its tensors.
#pragma once

#include <gmock/gmock.h>

#include <cstdint>
#include <deque>
#include <map>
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

bool is_attention(const Instance& instance);
/// Scaled and sparse GEMMs, what prepares them, and MoE layers.
bool is_quant(const Instance& instance);
/// Convolutions and contractions.
bool is_conv(const Instance& instance);

/// The names of a family's instances, and of its automatic ones.
std::vector<std::string> names_with_automatic(bool (*is_of_family)(const Instance&));

/// A general instance must take it, its description must make the same problem, and pointers must
/// change neither who takes it nor with how much workspace.
void expect_listed_and_described(const Problem& problem);

/// How `output` differs from `answer`, or nothing.
std::string why_unlike(const OutputTensor& output, const std::vector<profiler::Expected>& answer);

/// Every instance must refuse the problem, with `cause` in its reason.
void expect_refused(const Problem& blank, const std::string& fields, const char* cause);

using NamedValues = std::map<std::string_view, std::vector<double>>;

/// Every instance that accepts must give outputs that start with these values.
void expect(const Problem& blank, const std::string& fields, const NamedValues& inputs,
            const NamedValues& outputs, double tolerance = 0);

class SweepCase {
 public:
  /// Fills the inputs. Each tensor starts `misalignment` elements past an aligned address.
  explicit SweepCase(Problem shapes, int misalignment = 0,
                     profiler::Distribution distribution = profiler::Distribution::normal);

  /// The first tensor of that field, with the last dimension fastest.
  std::vector<double> get(std::string_view field) const;
  /// Repeats `values` to fill it.
  void set(std::string_view field, const std::vector<double>& values) const;

  void fill_outputs(profiler::Distribution distribution = profiler::Distribution::poison) const;
  /// Poisons the outputs, and returns all of its memory.
  std::vector<std::vector<char>> snapshot() const;

  /// Fills the outputs, and launches the instance. Its workspace is poisoned and misaligned.
  void run(const Instance& instance, bool has_workspace = true,
           profiler::Distribution outputs = profiler::Distribution::poison) const;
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

  std::deque<Buffer> buffers_;
};

/// With every instance, a graph must give what a launch does, whatever `input` holds by then.
void expect_captured(const SweepCase& each, std::string_view input, std::string_view output);

}  // namespace ck::test
