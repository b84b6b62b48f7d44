// A compiled kernel behind a non-template interface, and the registry of all of them.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ck/ck.hpp"
#include "ck/problem.hpp"

namespace ck {

struct InstanceTraits {
  /// The part of the output that one block, or one cluster, computes, and its step along K.
  /// All are 0 outside the GEMMs.
  int tile_m = 0;
  int tile_n = 0;
  int tile_k = 0;
  /// It accepts every valid problem of its operation and types.
  bool general = false;
  /// The same input gives the same bits, run after run.
  bool deterministic = true;
  /// It has no kernel or tile of its own, and runs the instance that `select` picks.
  bool automatic = false;
};

/// Instances live as long as the library. Threads, streams and devices may share them.
class CK_API Instance {
 public:
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;
  virtual ~Instance();

  /// Unique, and the same while its kernel exists.
  const std::string& name() const { return name_; }
  /// Such as "gemm", "grouped_gemm" or "softmax".
  const std::string& operation() const { return operation_; }
  /// The GPUs that it was compiled for, separated by commas.
  const std::string& target() const { return target_; }
  const InstanceTraits& traits() const { return traits_; }

  /// Why it cannot run `problem` on the current device, or nothing if it can. The answer depends
  /// on shapes and not on addresses, so a caller may ask with every pointer null.
  virtual std::string why_unsupported(const Problem& problem) const = 0;

  /// The scratch memory with which `launch` is fastest; 0 for a problem that it refuses. This
  /// does not depend on addresses either.
  virtual std::size_t workspace_bytes(const Problem& problem) const = 0;

  /// Enqueues the work on `stream`, without allocating device memory or synchronising. The
  /// workspace is null or holds `workspace_bytes(problem)` bytes, of any content and alignment.
  /// Throws `std::runtime_error` with the reason for a refused problem or one without pointers.
  virtual void launch(const Problem& problem, hipStream_t stream = nullptr,
                      void* workspace = nullptr) const = 0;

 protected:
  Instance(std::string name, std::string operation, std::string target, InstanceTraits traits);

 private:
  std::string name_;
  std::string operation_;
  std::string target_;
  InstanceTraits traits_;
};

/// Every instance in the library but the automatic ones, in a stable order. Needs no GPU.
CK_API const std::vector<const Instance*>& all_instances();

/// The instance of that name, which may be an automatic one, or null.
CK_API const Instance* find_instance(std::string_view name);

/// The instances of an operation other than a GEMM, such as "norm", for problems whose first input
/// has this type, and whose `q`, if they have one, that. The first is automatic, the second is the
/// general kernel, and both accept every valid one. It is empty if the build lacks the operation.
/// SageAttention has a list for each encoding of its f8 precision, and that of i8 for the others.
/// An MoE layer's `q` is that of its weights, and attention's that of its keys, if they have 8
/// bits.
CK_API std::vector<const Instance*> instances_for(std::string_view operation, DataType type,
                                                  std::optional<DataType> quantized = {});

/// Why no instance at all can run `problem` (a negative size, say), or nothing if it is valid.
CK_API std::string why_invalid(const Problem& problem);

/// Why the library cannot run on the current device, or nothing if it can.
CK_API std::string why_device_unusable();

struct BuildInfo {
  const char* version;
  const char* platform;  ///< "amd", "nvidia" or "emu".
  const char* targets;   ///< Separated by commas.
};
CK_API BuildInfo build_info();

}  // namespace ck
