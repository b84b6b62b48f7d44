// Turns the template arguments of a GEMM interface that has Ds into problems.
#pragma once

#include <array>
#include <cstddef>

#include "ck/gemm.hpp"
#include "ck/tensor_operation/gpu/device/detail/epilogue_steps.hpp"
#include "ck/tensor_operation/gpu/device/detail/gemm_types.hpp"
#include "ck/tensor_operation/gpu/device/detail/preshuffled_gemm.hpp"

namespace ck::tensor_operation::device::detail {

/// A type and a layout, or tuples of them.
template <class Layout, class Type>
struct MatrixList : MatrixList<Tuple<Layout>, Tuple<Type>> {};

template <class... Layouts, class... Types>
struct MatrixList<Tuple<Layouts...>, Tuple<Types...>> {
  static constexpr std::size_t kSize = sizeof...(Types);
  static constexpr bool kKnown = ((kLayout<Layouts> && kDataType<Types>) && ...);
  static constexpr std::array<MatrixKind, kSize> kKinds{MatrixKind{
      kDataType<Types>.value_or(DataType{}), kLayout<Layouts>.value_or(MatrixLayout{})}...};
  using Pointers = std::array<const void*, kSize>;
  using Strides = std::array<index_t, kSize>;

  static std::vector<InputTensor> tensors(const Pointers& data, index_t rows, index_t columns,
                                          const Strides& strides) {
    std::vector<InputTensor> made;
    made.reserve(kSize);
    for (const MatrixKind& kind : kKinds) {
      made.push_back(make_matrix(data[made.size()], kind.type, rows, columns, kind.layout,
                                 strides[made.size()]));
    }
    return made;
  }

  static std::optional<MatrixLayout> second() {
    return kSize > 1 ? std::optional(kKinds.back().layout) : std::nullopt;
  }

  /// Whether a problem can say that `Op` merges these into an operand.
  template <class Op>
  static constexpr bool kMergedBy =
      kSize == 1 ? is_same_v<Op, PassThrough>
                 : kSize == 2 &&
                       (is_same_v<Op, element_wise::Multiply> || is_same_v<Op, element_wise::Add>);
};

template <class Op>
inline constexpr OperandOp kOperandOp =
    is_same_v<Op, element_wise::Add> ? OperandOp::add : OperandOp::multiply;

template <class ALayout, class BLayout, class DsLayout, class ELayout, class AType, class BType,
          class DsType, class EType, class AOperation, class BOperation, class CDEOperation,
          class Compute = AType>
struct FusedSignature {
  using As = MatrixList<ALayout, AType>;
  using Bs = MatrixList<BLayout, BType>;
  using Ds = MatrixList<DsLayout, DsType>;
  using E = MatrixList<ELayout, EType>;
  using AOp = AOperation;
  using BOp = BOperation;
  using CDEOp = CDEOperation;
  static constexpr bool kFused =
      As::kSize + Bs::kSize + Ds::kSize > 2 || !std::is_base_of_v<PassThrough, CDEOp>;
  static constexpr bool kRounds = !is_same_v<Compute, AType>;

  static GemmKind kind() {
    return {As::kKinds[0].type,   Bs::kKinds[0].type,
            E::kKinds[0].type,    As::kKinds[0].layout,
            Bs::kKinds[0].layout, kRounds ? kDataType<Compute> : std::nullopt};
  }

  static std::vector<const Instance*> instances(bool grouped, bool fused = kFused,
                                                Packing b_packing = Packing::strided) {
    if (!(As::kKnown && Bs::kKnown && Ds::kKnown && E::kKnown && (!kRounds || kDataType<Compute>) &&
          steps::kIsKnown<CDEOp> && As::template kMergedBy<AOp> && Bs::template kMergedBy<BOp>)) {
      return {};
    }
    if (grouped)
      return fused ? fused_grouped_gemm_instances(kind()) : grouped_gemm_instances(kind());
    return instances_with(b_packing, kind(), fused ? fused_gemm_instances : gemm_instances);
  }

  static steps::List epilogue([[maybe_unused]] const CDEOp& op) {
    if constexpr (steps::kIsKnown<CDEOp>) return steps::of(op);
    return {};
  }

  static GemmProblem problem(const typename As::Pointers& a, const typename Bs::Pointers& b,
                             const typename Ds::Pointers& ds, void* e, index_t m, index_t n,
                             index_t k, const typename As::Strides& a_strides,
                             const typename Bs::Strides& b_strides,
                             const typename Ds::Strides& d_strides, index_t e_stride,
                             const CDEOp& op) {
    GemmProblem made;
    made.a = As::tensors(a, m, k, a_strides);
    made.b = Bs::tensors(b, k, n, b_strides);
    made.c = make_matrix(e, E::kKinds[0].type, m, n, E::kKinds[0].layout, e_stride);
    made.c.to_integer = steps::kToInteger<CDEOp>;
    made.compute_type = kind().compute_type;
    made.ds = Ds::tensors(ds, m, n, d_strides);
    made.epilogue = epilogue(op);
    made.a_op = kOperandOp<AOp>;
    made.b_op = kOperandOp<BOp>;
    return made;
  }

  static IndirectGemmProblem indirect_problem(std::size_t groups, const CDEOp& op) {
    IndirectGemmProblem made;
    made.kind = kind();
    made.group_count = static_cast<std::int64_t>(groups);
    made.ds = {Ds::kKinds.begin(), Ds::kKinds.end()};
    made.epilogue = epilogue(op);
    made.to_integer = steps::kToInteger<CDEOp>;
    made.second_a = As::second();
    made.second_b = Bs::second();
    made.a_op = kOperandOp<AOp>;
    made.b_op = kOperandOp<BOp>;
    return made;
  }
};

template <class Operation>
struct SignatureOf;
template <template <class...> class Operation, class... T>
struct SignatureOf<Operation<T...>> : FusedSignature<T...> {};

}  // namespace ck::tensor_operation::device::detail
