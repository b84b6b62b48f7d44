// What the plain and the grouped GEMM instances have in common.
#pragma once

#include <string>

#include "ck/instance.hpp"
#include "gemm/compiled.hpp"
#include "gemm/matrices.hpp"

namespace ck::gemm {

#if defined(CK_PLATFORM_NVIDIA)
inline constexpr bool kMayBeHopper = true;
#else
inline constexpr bool kMayBeHopper = false;
#endif

class KernelInstance : public Instance {
 public:
  KernelInstance(const GemmSpec& spec, ck_tile::KernelImage image);

  const GemmSpec& spec() const { return spec_; }

  /// Whether it takes these types, as they are or through a converted copy.
  bool serves(GemmTypes types) const;
  /// Whether it takes operands of any layout, because only one suits its instruction.
  bool transposes_copies() const;
  /// `matrices` are oriented for it.
  bool takes_layouts(const Matrices& matrices) const;

 protected:
  bool is_hopper() const { return ck_tile::is_hopper(spec_.config); }
  /// The spec as the kernel computes it.
  const GemmSpec& computed() const { return computed_; }
  /// The blocks, or clusters, that the current device holds at once.
  int resident() const;
  /// A portable kernel gets a block for each item, and a Hopper kernel is persistent.
  void launch_items(const void* args, std::int64_t items, hipStream_t stream) const;

  std::string why_types_declined(GemmTypes types) const;
  /// The reasons that hold whatever the operands' alignment.
  std::string why_matrices_declined(const Matrices& matrices) const;

 private:
  bool takes_layout(const Operand& operand, Access access) const;

  GemmSpec spec_;
  GemmSpec computed_;
  ck_tile::KernelImage image_;
};

}  // namespace ck::gemm
