// Turns the types and functors of a convolution's or a contraction's interface into options.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <type_traits>

#include "ck/tensor_operation/gpu/device/detail/epilogue_steps.hpp"
#include "ck/tensor_operation/gpu/device/detail/tensors.hpp"

namespace ck::tensor_operation::device::detail {

/// An operand's type is a scalar, or a tuple for several tensors of one shape.
template <class T>
struct OperandTensors {
  using First = T;
  using Pointers = const void*;
  static constexpr index_t kCount = 1;
  template <class Op>
  static constexpr bool kMergedBy = kPassThrough<Op>;

  static const void* first(Pointers data) { return data; }
};

template <class T, class... Rest>
struct OperandTensors<Tuple<T, Rest...>> {
  using First = T;
  using Pointers = const std::array<const void*, 1 + sizeof...(Rest)>&;
  static constexpr index_t kCount = 1 + sizeof...(Rest);
  template <class Op>
  static constexpr bool kMergedBy =
      kCount == 1 ? kPassThrough<Op>
                  : is_same_v<Tuple<Rest...>, Tuple<T>> &&
                        (is_same_v<Op, element_wise::ScaleAdd> || is_same_v<Op, element_wise::Add>);

  static const void* first(Pointers data) { return data[0]; }
};

template <class T>
using FirstOf = typename OperandTensors<T>::First;

/// Nothing if rounding to `Compute` changes no value, so that the type's own kernels can run.
template <class T, class Compute>
constexpr std::optional<DataType> compute_type_of() {
  constexpr bool kWidens =
      is_same_v<Compute, float> && OperandTensors<T>::kCount == 1 && sizeof(FirstOf<T>) == 2;
  if (kWidens || is_same_v<FirstOf<T>, Compute>) return std::nullopt;
  return data_type_v<Compute>;
}

template <class A, class B, class DsTypes, class AOp, class BOp, class CDEOp,
          class ACompute = FirstOf<A>, class BCompute = FirstOf<B>>
struct ProductSignature;

template <class A, class B, class... Ds, class AOp, class BOp, class CDEOp, class ACompute,
          class BCompute>
struct ProductSignature<A, B, Tuple<Ds...>, AOp, BOp, CDEOp, ACompute, BCompute> {
  template <class T>
  using PerD = std::array<T, sizeof...(Ds)>;

  static constexpr List list(const char* operation) {
    return {operation, data_type_v<FirstOf<A>>,
            OperandTensors<A>::template kMergedBy<AOp> &&
                OperandTensors<B>::template kMergedBy<BOp> && steps::kIsKnown<CDEOp> &&
                sizeof...(Ds) <= ck_tile::kMaxProductDs};
  }

  static OutputTensor output(OutputTensor tensor) {
    tensor.to_integer = steps::kToInteger<CDEOp>;
    return tensor;
  }

  template <class Lengths = Sizes>
  static ProductOptions options([[maybe_unused]] const CDEOp& op, index_t split_k = 0,
                                const PerD<const void*>& ds = {},
                                const PerD<Lengths>& d_lengths = {},
                                const PerD<Lengths>& d_strides = {}) {
    ProductOptions made;
    for (const DataType type : PerD<DataType>{data_type_v<Ds>...}) {
      const std::size_t i = made.ds.size();
      made.ds.push_back({ds[i], type, widened(d_lengths[i]), widened(d_strides[i])});
    }
    if constexpr (steps::kIsKnown<CDEOp>) made.epilogue = steps::of(op);
    made.a_compute = compute_type_of<A, ACompute>();
    made.b_compute = compute_type_of<B, BCompute>();
    made.split_k = split_k;
    return made;
  }
};

}  // namespace ck::tensor_operation::device::detail
