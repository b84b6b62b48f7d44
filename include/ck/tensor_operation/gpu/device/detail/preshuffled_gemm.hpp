// The lists and the problems of a plain or fused GEMM whose B may be preshuffled.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ck/tensor_operation/gpu/device/detail/preshuffled.hpp"
#include "ck/tensor_operation/gpu/device/detail/tensors.hpp"

namespace ck::tensor_operation::device::detail {

/// CK has preshuffled GEMMs from f8 to f16. Here only the scaled kernels have those types.
constexpr bool runs_as_scaled(DataType a, DataType b, DataType c) {
  return is_float8(a) && b == a && c == DataType::f16;
}

/// CK's clients preshuffle only a column-major B of bytes.
inline std::vector<const Instance*> instances_with(
    Packing b_packing, GemmKind kind, std::vector<const Instance*> (*list)(const GemmKind&)) {
  if (b_packing == Packing::strided) return list(kind);
  if (size_of(kind.b) != 1 || kind.b_layout != MatrixLayout::column_major) return {};
  if (runs_as_scaled(kind.a, kind.b, kind.c)) return instances_for("scaled_gemm", kind.a);
  kind.b_packing = b_packing;
  return list(kind);
}

/// First steps that multiply by vectors of f32 become scales, which need no workspace.
inline ScaledGemmProblem as_scaled(const GemmProblem& p) {
  const InputTensor& b = p.b[0];
  const auto lengths = packed_lengths(b.lengths[0], b.lengths[1], b.type, b.packing);
  ScaledGemmProblem scaled{p.a[0], make_packed(b.data, b.type, lengths), p.c};
  auto step = p.epilogue.begin();
  for (; step != p.epilogue.end() && step->kind == StepKind::multiply; ++step) {
    InputTensor d = p.ds.at(step->d);
    const int along_k = d.strides[0] == 0 ? 0 : 1;
    std::optional<InputTensor>& scale = along_k == 0 ? scaled.b_scale : scaled.a_scale;
    if (d.type != DataType::f32 || d.strides[along_k] != 0 || scale) break;
    d.lengths[along_k] = 1;
    scale = std::move(d);
  }
  scaled.epilogue.assign(step, p.epilogue.end());
  if (!scaled.epilogue.empty()) scaled.ds = p.ds;
  return scaled;
}

/// With N and K each split into [length / 16, 16], a preshuffled B is a strided tensor.
inline ContractionProblem as_contraction(const GemmProblem& p) {
  const auto split_columns = [](auto matrix) {
    matrix.lengths = {matrix.lengths[0], matrix.lengths[1] / 16, 16};
    matrix.strides = {matrix.strides[0], matrix.strides[1] * 16, matrix.strides[1]};
    return matrix;
  };
  const std::int64_t k = p.b[0].lengths[0], n = p.b[0].lengths[1];
  ContractionProblem made{
      split_columns(p.a[0]),
      {p.b[0].data, p.b[0].type, {n / 16, 16, k / 16, 16}, {16 * k, 16, 256, 1}},
      split_columns(p.c)};
  for (const InputTensor& d : p.ds) made.options.ds.push_back(split_columns(d));
  made.options.epilogue = p.epilogue;
  return made;
}

/// The argument for `p`, once its B has the packing that `Operation` takes.
template <class Operation>
std::unique_ptr<BaseArgument> argument_with_packing(const Operation& maker, GemmProblem p) {
  if (kBPacking<Operation> == Packing::strided) return maker.MakeProblemArgument(std::move(p));
  InputTensor& b = p.b[0];
  b.packing = Packing::preshuffled;
  b.strides.clear();
  const std::string defect = why_not_preshuffled(b.lengths[0], b.lengths[1], b.type);
  if (!runs_as_scaled(p.a[0].type, b.type, p.c.type))
    return with_defect(maker.MakeProblemArgument(p), defect);
  const ScaledGemmProblem scaled = as_scaled(p);
  std::unique_ptr<BaseArgument> argument = with_defect(maker.MakeProblemArgument(scaled), defect);
  // The scaled kernels leave steps to a second pass, which reads the product from the workspace.
  if (auto* ours = dynamic_cast<ProblemArgument*>(argument.get()); ours && !scaled.epilogue.empty())
    ours->without_workspace = as_contraction(p);
  return argument;
}

}  // namespace ck::tensor_operation::device::detail
