// The interfaces for E = cde_op(A B, D0, D1, ...). A D whose stride is 0 is a vector.
#pragma once

#include <array>
#include <memory>

#include "ck/tensor_operation/gpu/device/detail/preshuffled.hpp"
#include "ck/tensor_operation/gpu/device/device_base.hpp"
#include "ck/utility/tuple.hpp"

namespace ck::tensor_operation::device {

template <class ALayout, class BLayout, class DsLayout, class ELayout, class AType, class BType,
          class DsType, class EType, class AOp, class BOp, class CDEOp>
struct DeviceGemmMultipleD : detail::Interface {
  static constexpr index_t NumDTensor = DsType::Size();

  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const void* a, const void* b, std::array<const void*, NumDTensor> ds, void* e, index_t m,
      index_t n, index_t k, index_t stride_a, index_t stride_b,
      std::array<index_t, NumDTensor> stride_ds, index_t stride_e, AOp a_op, BOp b_op,
      CDEOp cde_op) = 0;
};

template <class ALayout, class BLayout, class DsLayout, class ELayout, class AType, class BType,
          class DsType, class EType, class AOp, class BOp, class CDEOp>
struct DeviceGemmMultipleDSplitK : detail::Interface {
  static constexpr index_t NumDTensor = DsType::Size();

  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const void* a, const void* b, std::array<const void*, NumDTensor> ds, void* e, index_t m,
      index_t n, index_t k, index_t stride_a, index_t stride_b,
      std::array<index_t, NumDTensor> stride_ds, index_t stride_e, index_t k_batch, AOp a_op,
      BOp b_op, CDEOp cde_op) = 0;
};

template <class ALayout, class BLayout, class DsLayout, class ELayout, class AType, class BType,
          class DsType, class EType, class AOp, class BOp, class CDEOp>
struct DeviceGemmMultipleDSplitKBPreShuffle
    : detail::Preshuffled<DeviceGemmMultipleDSplitK<ALayout, BLayout, DsLayout, ELayout, AType,
                                                    BType, DsType, EType, AOp, BOp, CDEOp>> {};

namespace detail {

/// `KBatch` is nothing, or the type of that hint.
template <class DsType, class AOp, class BOp, class CDEOp, class... KBatch>
struct BatchedMultiD : Interface {
  static constexpr index_t NumDTensor = DsType::Size();

  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const void* a, const void* b, const std::array<const void*, NumDTensor>& ds, void* e,
      index_t m, index_t n, index_t k, index_t batch, index_t stride_a, index_t stride_b,
      const std::array<index_t, NumDTensor>& stride_ds, index_t stride_e, index_t batch_stride_a,
      index_t batch_stride_b, const std::array<index_t, NumDTensor>& batch_stride_ds,
      index_t batch_stride_e, AOp a_op, BOp b_op, CDEOp cde_op, KBatch... k_batch) = 0;
};

}  // namespace detail

template <class ALayout, class BLayout, class DsLayout, class ELayout, class AType, class BType,
          class DsType, class EType, class AOp, class BOp, class CDEOp>
struct DeviceBatchedGemmMultiD : detail::BatchedMultiD<DsType, AOp, BOp, CDEOp> {};

template <class ALayout, class BLayout, class DsLayout, class ELayout, class AType, class BType,
          class DsType, class EType, class AOp, class BOp, class CDEOp>
struct DeviceBatchedGemmV2MultiD : detail::BatchedMultiD<DsType, AOp, BOp, CDEOp, index_t> {};

/// `a_op` merges the As into one operand, element by element, and `b_op` the Bs.
template <class AsLayout, class BsLayout, class DsLayout, class ELayout, class AsType, class BsType,
          class DsType, class EType, class AOp, class BOp, class CDEOp>
struct DeviceGemmMultipleABD : detail::Interface {
  static constexpr index_t NumATensor = AsType::Size();
  static constexpr index_t NumBTensor = BsType::Size();
  static constexpr index_t NumDTensor = DsType::Size();

  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      std::array<const void*, NumATensor> as, std::array<const void*, NumBTensor> bs,
      std::array<const void*, NumDTensor> ds, void* e, index_t m, index_t n, index_t k,
      std::array<index_t, NumATensor> stride_as, std::array<index_t, NumBTensor> stride_bs,
      std::array<index_t, NumDTensor> stride_ds, index_t stride_e, AOp a_op, BOp b_op,
      CDEOp cde_op) = 0;
};

/// H is the layer norm of each row of E.
template <class ALayout, class BLayout, class DsLayout, class HLayout, class AType, class BType,
          class DsType, class GammaType, class BetaType, class HType, class AOp, class BOp,
          class CDEOp, class HOp>
struct DeviceGemmMultipleDLayernorm : detail::Interface {
  static constexpr index_t NumDTensor = DsType::Size();

  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const void* a, const void* b, std::array<const void*, NumDTensor> ds, const void* gamma,
      const void* beta, void* h, index_t m, index_t n, index_t k, index_t stride_a,
      index_t stride_b, std::array<index_t, NumDTensor> stride_ds, index_t stride_h, double epsilon,
      AOp a_op, BOp b_op, CDEOp cde_op, HOp h_op) = 0;
};

/// Also reduces each row of C. The lists of operations point to functors on the host.
template <index_t NumDTensor, index_t NumReduce>
struct DeviceGemmReduce : detail::Interface {
  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const void* a, const void* b, const void* bias, std::array<const void*, NumDTensor> ds,
      void* c, std::array<void*, NumReduce> reductions, index_t m, index_t n, index_t k,
      index_t stride_a, index_t stride_b, index_t stride_c,
      std::array<index_t, NumDTensor> stride_ds, std::array<void*, 3> gemm_ops,
      std::array<void*, NumDTensor> d_ops, std::array<void*, NumReduce> reduce_in_ops,
      std::array<void*, NumReduce> reduce_out_ops, index_t batch = 1) = 0;
};

template <index_t NumDTensor, index_t NumReduce>
using DeviceGemmReducePtr = std::unique_ptr<DeviceGemmReduce<NumDTensor, NumReduce>>;

}  // namespace ck::tensor_operation::device
