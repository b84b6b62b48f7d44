// Fused GEMMs that are compiled at run time. See docs/epilogues.md. This header needs C++20.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ck/instance.hpp"
#include "ck_tile/ops/gemm/config.hpp"

namespace ck {

struct CompileOptions {
  /// By default, that of `like`, or else of the instance that `select` picks.
  std::optional<ck_tile::GemmConfig> config = {};
  /// One of the problem's `fused_gemm_instances` or `fused_grouped_gemm_instances`, but the first.
  const Instance* like = nullptr;
  /// One of `build_info().targets`; by default the current device's. With no such device, the
  /// kernel is still compiled and cached, and the default config is the general instance's.
  std::string target = {};
};

// An instance outlives any temporary argument, which GCC cannot know.
#pragma GCC diagnostic push
#if __GNUC__ >= 13
#pragma GCC diagnostic ignored "-Wdangling-reference"
#endif
/// An instance that has the problem's epilogue compiled in. It takes other sizes and parameters
/// too. A process compiles each once, and later ones load it from the disk cache. Throws
/// `std::runtime_error` with the reason, or with the compiler's first error and its line.
CK_API const Instance& compile(const Problem& problem, const CompileOptions& options = {});
#pragma GCC diagnostic pop

/// Those that this process has compiled or loaded. `find_instance` finds them too.
CK_API std::vector<const Instance*> compiled_instances();

}  // namespace ck
