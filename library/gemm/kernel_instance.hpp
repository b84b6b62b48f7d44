// What the plain and the grouped GEMM instances have in common.
#pragma once

#include <functional>
#include <mutex>
#include <string>

#include "ck/instance.hpp"
#include "gemm/blueprint.hpp"
#include "gemm/compiled.hpp"
#include "gemm/matrices.hpp"

namespace ck::gemm {

struct Images {
  ck_tile::KernelImage gemm;
  ck_tile::KernelImage sum_partials;
};
/// Called once, when a device of the instance's target is current.
using LoadImages = std::function<Images()>;

class KernelInstance : public Instance {
 public:
  KernelInstance(const Blueprint& blueprint, LoadImages load, std::string target);

  const GemmSpec& spec() const { return blueprint_.spec; }
  Form form() const { return blueprint_.form(); }
  /// Whether it follows whichever steps a problem has.
  bool interprets() const { return blueprint_.fused && !blueprint_.recipe; }

  /// Whether it takes these types, as they are or through a converted copy.
  bool serves(GemmTypes types) const;
  /// Whether it takes operands of any layout, because only one suits its instruction.
  bool transposes_copies() const;
  /// `matrices` are oriented for it.
  bool takes_layouts(const Matrices& matrices) const;

 protected:
  bool is_hopper() const { return ck_tile::is_hopper(spec().config); }
  /// The spec as the kernel computes it.
  const GemmSpec& computed() const { return computed_; }
  /// The blocks, or clusters, that the current device holds at once.
  int resident() const;
  /// A portable kernel gets a block for each item, and a Hopper kernel is persistent.
  void launch_items(const void* args, std::int64_t items, hipStream_t stream) const;
  const ck_tile::KernelImage& sum_partials() const { return images().sum_partials; }

  /// Why it declines the problem's epilogue, or its lack of one. This compiles the twin, so it
  /// comes last.
  std::string why_fusion_declined(const Problem& problem) const;
  /// No kernel can interpret text. For an epilogue that has some, this is the instance with the
  /// same spec and that epilogue compiled in, which takes the run; otherwise it is null.
  const Instance* twin_for(const Problem& problem) const;

  std::string why_types_declined(GemmTypes types) const;
  /// The reasons that hold whatever the operands' alignment.
  std::string why_matrices_declined(const Matrices& matrices) const;

 private:
  const Images& images() const;
  bool takes_layout(const Operand& operand, Access access) const;

  Blueprint blueprint_;
  GemmSpec computed_;
  LoadImages load_;
  mutable std::once_flag loaded_;
  mutable Images images_{};
};

}  // namespace ck::gemm
