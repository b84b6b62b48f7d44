// Preparing a problem once, to run it often.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "ck/instance.hpp"

namespace ck {

struct PrepareOptions {
  /// By default, the fastest. Where this one cannot take the pointers' alignment, or cannot do with
  /// the workspace, the plan has the fastest that can.
  const Instance* instance = nullptr;
  /// As in `SelectOptions`.
  std::string tuning_file = {};
  /// The most that the plan may ask for.
  std::size_t workspace_limit = SIZE_MAX;
  /// As in `SelectOptions`. Such a plan throws where another would do with less workspace.
  bool batch_invariant = false;
};

class PreparedProblem;

/// The launches that compute a problem, wherever its tensors lie. Copies are cheap, and threads,
/// streams and devices may share one.
class CK_API Plan {
 public:
  const Instance& instance() const;
  std::size_t workspace_bytes() const;

  /// Enqueues the work on `stream`, without allocating device memory or synchronising. `pointers`
  /// are in the order of `pointers_of`. The workspace holds `workspace_bytes()` bytes, of any
  /// content and alignment. Without one, or with pointers that are aligned otherwise than the
  /// problem's were, it runs the fastest plan that fits. Throws `std::runtime_error` for a wrong
  /// count of pointers, or a null one.
  void run(const std::vector<const void*>& pointers, hipStream_t stream = nullptr,
           void* workspace = nullptr) const;

 private:
  friend CK_API Plan prepare(const Problem& problem, const PrepareOptions& options);
  explicit Plan(std::shared_ptr<const PreparedProblem> prepared) : prepared_(std::move(prepared)) {}

  std::shared_ptr<const PreparedProblem> prepared_;
};

/// Validates the problem, selects an instance, and lays out its launches and its workspace. It
/// launches nothing. Of the pointers it notes only their alignment, and null ones count as aligned.
/// Throws `std::runtime_error` with the reason if nothing can run the problem.
CK_API Plan prepare(const Problem& problem, const PrepareOptions& options = {});

/// The pointers of the tensors that are present, in the order of the problem's fields.
CK_API std::vector<const void*> pointers_of(const Problem& problem);

}  // namespace ck
