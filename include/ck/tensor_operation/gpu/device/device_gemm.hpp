// The interfaces for C[M, N] = A[M, K] B[K, N]. Strides are leading dimensions, in elements.
// Arguments about splitting the work are hints; see `GemmHints`.
#pragma once

#include <array>
#include <memory>

#include "ck/tensor_operation/gpu/device/detail/preshuffled.hpp"
#include "ck/tensor_operation/gpu/device/device_base.hpp"
#include "ck/utility/tuple.hpp"

namespace ck::tensor_operation::device {

template <class ALayout, class BLayout, class CLayout, class AType, class BType, class CType,
          class AOp, class BOp, class COp>
struct DeviceGemm : detail::Interface {
  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(const void* a, const void* b, void* c,
                                                            index_t m, index_t n, index_t k,
                                                            index_t stride_a, index_t stride_b,
                                                            index_t stride_c, AOp a_op, BOp b_op,
                                                            COp c_op) = 0;
};

template <class ALayout, class BLayout, class CLayout, class AType, class BType, class CType,
          class AOp, class BOp, class COp, class ComputeType = CType>
struct DeviceGemmSplitK : detail::Interface {
  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(const void* a, const void* b, void* c,
                                                            index_t m, index_t n, index_t k,
                                                            index_t stride_a, index_t stride_b,
                                                            index_t stride_c, AOp a_op, BOp b_op,
                                                            COp c_op, index_t k_batch) = 0;
};

template <class ALayout, class BLayout, class CLayout, class AType, class BType, class CType,
          class AOp, class BOp, class COp>
struct DeviceGemmV2 : detail::Interface {
  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(const void* a, const void* b, void* c,
                                                            index_t m, index_t n, index_t k,
                                                            index_t stride_a, index_t stride_b,
                                                            index_t stride_c, index_t k_split,
                                                            AOp a_op, BOp b_op, COp c_op) = 0;

  /// Whether the client must reorder an operand first. No operator of this library needs that.
  virtual bool GetPermuteA() { return false; }
  virtual bool GetPermuteB() { return false; }
  /// The tile's extent along K. It is 1 without a fixed tile, because clients divide by it.
  virtual index_t GetKPerBlock() { return 1; }
};

template <class ALayout, class BLayout, class CLayout, class AType, class BType, class CType,
          class AOp, class BOp, class COp>
struct DeviceGemmV2BPreshuffle
    : detail::Preshuffled<
          DeviceGemmV2<ALayout, BLayout, CLayout, AType, BType, CType, AOp, BOp, COp>> {};

template <class ALayout, class BLayout, class DsLayout, class ELayout, class AType, class BType,
          class DsType, class EType, class AOp, class BOp, class CDEOp>
struct DeviceGemmV2R1 : detail::Interface {
  static constexpr index_t NumDTensor = DsType::Size();

  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const void* a, const void* b, std::array<const void*, NumDTensor> ds, void* c, index_t m,
      index_t n, index_t k, index_t stride_a, index_t stride_b,
      std::array<index_t, NumDTensor> stride_ds, index_t stride_c, index_t k_split, AOp a_op,
      BOp b_op, CDEOp c_op) = 0;
};

template <class ALayout, class BLayout, class CLayout, class AType, class BType, class CType,
          class AOp, class BOp, class COp>
struct DeviceGemmStreamK : detail::Interface {
  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(const void* a, const void* b, void* c,
                                                            index_t m, index_t n, index_t k,
                                                            index_t stride_a, index_t stride_b,
                                                            index_t stride_c, AOp a_op, BOp b_op,
                                                            COp c_op,
                                                            index_t stream_k_blocks = 0) = 0;
};

template <class ALayout, class BLayout, class CLayout, class AType, class BType, class CType,
          class AOp, class BOp, class COp>
struct DeviceGemm_Streamk_V2 : detail::Interface {
  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(const void* a, const void* b, void* c,
                                                            index_t m, index_t n, index_t k,
                                                            index_t stride_a, index_t stride_b,
                                                            index_t stride_c, index_t stream_k,
                                                            index_t grid_size, AOp a_op, BOp b_op,
                                                            COp c_op) = 0;
};

template <class ALayout, class BLayout, class CLayout, class AType, class BType, class CType,
          class AOp, class BOp, class COp>
struct DeviceBatchedGemm : detail::Interface {
  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const void* a, const void* b, void* c, index_t m, index_t n, index_t k, index_t stride_a,
      index_t stride_b, index_t stride_c, index_t batch_stride_a, index_t batch_stride_b,
      index_t batch_stride_c, index_t batch, AOp a_op, BOp b_op, COp c_op) = 0;
};

template <class... Parameters>
using DeviceGemmSplitKPtr = std::unique_ptr<DeviceGemmSplitK<Parameters...>>;
template <class... Parameters>
using DeviceGemmStreamKPtr = std::unique_ptr<DeviceGemmStreamK<Parameters...>>;
template <class... Parameters>
using DeviceBatchedGemmPtr = std::unique_ptr<DeviceBatchedGemm<Parameters...>>;

}  // namespace ck::tensor_operation::device
