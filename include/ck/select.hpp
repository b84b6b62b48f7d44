// Choosing an instance for a problem, from a cost model or from a tuning file.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "ck/instance.hpp"
#include "ck/plan.hpp"

namespace ck {

struct SelectOptions {
  /// A file that `store_tuning` wrote, whose winners are preferred. If empty, the file that the
  /// environment variable `CK_TUNING_FILE` names, if any. A missing file holds no winners.
  /// A process reads a file once, and again after it calls `store_tuning` or `reload_tuning`.
  std::string tuning_file = {};
  /// Whether the instance will be given the workspace that it asks for.
  bool has_workspace = true;
  /// A row of a GEMM, a norm or a softmax, and a sequence of attention, gets the same bits whatever
  /// else is in the batch. No tuning file counts then. Run it with `prepare`, given the same
  /// option.
  bool batch_invariant = false;
};

// An instance outlives any temporary argument, which GCC cannot know.
#pragma GCC diagnostic push
#if __GNUC__ >= 13
#pragma GCC diagnostic ignored "-Wdangling-reference"
#endif
/// The deterministic instance that should run `problem` fastest on the current device. It
/// launches nothing, and the answer does not depend on addresses, which may all be null.
/// Throws `std::runtime_error` with the reason if nothing can run it, or the file is damaged.
CK_API const Instance& select(const Problem& problem, const SelectOptions& options = {});
#pragma GCC diagnostic pop

/// Prepares the fastest plan that fits the workspace, and runs it.
CK_API void run(const Problem& problem, hipStream_t stream = nullptr, void* workspace = nullptr,
                std::size_t workspace_bytes = 0);

/// What `select` thinks of one instance.
struct Verdict {
  const Instance* instance = nullptr;
  /// The cost model's estimate, or the stored time if `tuned`. Infinite where there is neither.
  double microseconds = 0;
  /// Why `select` cannot take it, or nothing. A tuner times those that have no refusal.
  std::string refusal = {};
  /// The tuning file names it as the winner.
  bool tuned = false;
};

/// The instances of the problem's operation and types: what `select` returns, then the others
/// that it could take, fastest first, then the refused ones. Throws as `select` does for an
/// invalid problem, an unusable device or a damaged file.
CK_API std::vector<Verdict> explain(const Problem& problem, const SelectOptions& options = {});

/// The problem as ckProfiler's arguments, such as "gemm --dtype f16 --layout tn -m 1 -n 64 -k 64".
/// Problems with the same text share a winner. Throws `std::runtime_error` for an invalid one.
CK_API std::string describe(const Problem& problem);

/// The instance that ran a problem fastest on the current device, given its workspace.
struct Winner {
  Problem problem = {};
  const Instance* instance = nullptr;
  double microseconds = 0;
};

struct TuneOptions {
  /// The tuner waits for this stream, and then works on one of its own.
  hipStream_t stream = nullptr;
  /// Returns device memory that stays valid until `tune` returns. By default, from `hipMalloc`.
  std::function<void*(std::size_t bytes)> allocate = {};
  /// Called before each instance. It may throw, to stop the tuning.
  std::function<void()> poll = {};
  /// By default, all that `select` could take.
  std::vector<const Instance*> instances = {};
};

/// Races instances on copies of the problem's tensors, which it leaves as they are. The winner is
/// the fastest whose results on random inputs agree with the general kernel's; a faster one that
/// does not is named on standard error. Throws `std::runtime_error` as `select` does, if a pointer
/// is null, if none agrees, or if only the device knows the problem's groups.
CK_API Winner tune(const Problem& problem, const TuneOptions& options = {});

/// Merges `winners` into the tuning file at `path`, which it creates or replaces.
/// Threads and processes may do so at once. With no winners, it checks that this would work.
/// Throws `std::runtime_error`, and changes nothing, if the file is damaged or cannot be written,
/// or if `select` could not take a winner.
CK_API void store_tuning(const std::string& path, const std::vector<Winner>& winners);

/// Has each tuning file read again at its next use, so that another process's winners count.
CK_API void reload_tuning();

}  // namespace ck
