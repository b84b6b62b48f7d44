// The lists and the problems of a plain or fused GEMM whose B may be preshuffled.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "ck/tensor_operation/gpu/device/detail/preshuffled.hpp"
#include "ck/tensor_operation/gpu/device/detail/tensors.hpp"

namespace ck::tensor_operation::device::detail {

/// CK's clients preshuffle only a column-major B of bytes.
inline std::vector<const Instance*> instances_with(
    Packing b_packing, GemmKind kind, std::vector<const Instance*> (*list)(const GemmKind&)) {
  if (b_packing == Packing::strided) return list(kind);
  if (size_of(kind.b) != 1 || kind.b_layout != MatrixLayout::column_major) return {};
  kind.b_packing = b_packing;
  return list(kind);
}

/// The argument for `p`, once its B has the packing that `Operation` takes.
template <class Operation>
std::unique_ptr<BaseArgument> argument_with_packing(const Operation& maker, GemmProblem p) {
  if (kBPacking<Operation> == Packing::strided) return maker.MakeProblemArgument(std::move(p));
  InputTensor& b = p.b[0];
  b.packing = Packing::preshuffled;
  b.strides.clear();
  const std::string defect = why_not_preshuffled(b.lengths[0], b.lengths[1], b.type);
  return with_defect(maker.MakeProblemArgument(std::move(p)), defect);
}

}  // namespace ck::tensor_operation::device::detail
