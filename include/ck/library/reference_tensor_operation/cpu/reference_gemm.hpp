#pragma once

#include "ck/library/utility/host_tensor.hpp"
#include "ck/tensor_operation/gpu/device/device_base.hpp"
#include "ck/tensor_operation/gpu/element/element_wise_operation.hpp"
#include "ck_tile/host/reference/reference_gemm.hpp"

namespace ck::tensor_operation::host {

/// `ck_tile::reference_gemm` in the shape of an operator. An argument refers to its tensors.
template <class A, class B, class C, class Acc, class AOp, class BOp, class COp>
struct ReferenceGemm {
  struct Argument {
    const Tensor<A>& a;
    const Tensor<B>& b;
    Tensor<C>& c;
    AOp a_op;
    BOp b_op;
    COp c_op;
  };

  struct Invoker {
    float Run(const Argument& argument) const {
      ck_tile::reference_gemm<A, B, Acc, C>(
          argument.a, argument.b, argument.c, returning<Acc>(argument.a_op),
          returning<Acc>(argument.b_op), returning<C>(argument.c_op));
      return 0;
    }
  };

  static Argument MakeArgument(const Tensor<A>& a, const Tensor<B>& b, Tensor<C>& c, AOp a_op,
                               BOp b_op, COp c_op) {
    return {a, b, c, a_op, b_op, c_op};
  }
  static Invoker MakeInvoker() { return {}; }

 private:
  template <class Output, class Op>
  static auto returning(const Op& op) {
    return [&op](auto input) {
      Output output{};
      op(output, input);
      return output;
    };
  }
};

}  // namespace ck::tensor_operation::host
