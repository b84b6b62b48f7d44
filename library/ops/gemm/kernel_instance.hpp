// What the plain, gated and grouped GEMM instances have in common.
#pragma once

#include <functional>
#include <mutex>
#include <string>

#include "ops/gemm/blueprint.hpp"
#include "ops/gemm/compiled.hpp"
#include "ops/gemm/matrices.hpp"
#include "runtime/planner.hpp"

namespace ck::gemm {

struct Images {
  ck_tile::KernelImage gemm;
  ck_tile::KernelImage sum_partials;
};
/// Called once, when a device of the instance's target is current.
using LoadImages = std::function<Images()>;

class KernelInstance : public Planner {
 public:
  KernelInstance(const Blueprint& blueprint, LoadImages load, std::string target);

  const GemmSpec& spec() const { return blueprint_.spec; }
  Form form() const { return blueprint_.form(); }
  bool takes(Form form) const { return blueprint_.takes(form); }
  Epilogue epilogue() const { return blueprint_.epilogue; }

  /// Whether it takes these types, as they are or through a converted copy.
  bool serves(GemmTypes types) const;
  /// Whether it takes operands of any layout, by copying those that its instruction cannot read.
  bool transposes_copies() const;
  bool takes_layouts(Access a, Access b) const;
  /// `matrices` are oriented for it.
  bool takes_layouts(const Matrices& matrices) const;

 protected:
  bool is_hopper() const { return ck_tile::is_hopper(spec().config); }
  /// The spec as the kernel computes it.
  const GemmSpec& computed() const { return computed_; }
  /// The blocks, or clusters, that the current device holds at once.
  int resident() const;
  void launch_items(const auto& args, std::int64_t items, Launches& launches) const {
    launches.add(images().gemm, args, clusters_for(items), spec().config.cluster.size());
  }
  const ck_tile::KernelImage& sum_partials() const { return images().sum_partials; }

  /// Why it declines the problem's epilogue, or its lack of one. This compiles the JIT variant, so
  /// it comes last.
  std::string why_fusion_declined(const Problem& problem) const;
  /// The instance with the same spec that takes the run instead, or null. No kernel can interpret
  /// text, and a JIT variant on Hopper reads its Ds in only one way.
  const Planner* jit_variant_for(const Problem& problem) const;

  std::string why_types_declined(GemmTypes types) const;
  /// The reasons that hold whatever the operands' alignment.
  std::string why_matrices_declined(const Matrices& matrices) const;

 private:
  const Images& images() const;
  /// A portable kernel gets a block for each item, and a Hopper kernel is persistent.
  int clusters_for(std::int64_t items) const;
  /// `own` is the access for which B's side of the kernel was built.
  bool takes_preshuffled(Access own) const;
  bool takes_layout(const Operand& operand, Access access) const;

  Blueprint blueprint_;
  GemmSpec computed_;
  LoadImages load_;
  mutable std::once_flag loaded_;
  mutable Images images_{};
};

}  // namespace ck::gemm
