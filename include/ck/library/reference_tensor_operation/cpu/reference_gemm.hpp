#pragma once

#include "ck/library/utility/host_tensor.hpp"
#include "ck/tensor_operation/gpu/device/device_base.hpp"
#include "ck/tensor_operation/gpu/element/element_wise_operation.hpp"
#include "ck_tile/host/reference/reference_gemm.hpp"

namespace ck::tensor_operation::host {

/// `ck_tile::reference_gemm` in the shape of an operator. An argument refers to its tensors. The
/// operands are rounded to their compute types.
template <class A, class B, class C, class Acc, class AOp, class BOp, class COp, class ACompute = C,
          class BCompute = ACompute>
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
      ck_tile::reference_gemm<Unpacked<A>, Unpacked<B>, Acc, C>(
          unpacked(argument.a, 1), unpacked(argument.b, 0), argument.c,
          returning<ACompute>(argument.a_op), returning<BCompute>(argument.b_op),
          returning<C>(argument.c_op));
      return 0;
    }
  };

  static Argument MakeArgument(const Tensor<A>& a, const Tensor<B>& b, Tensor<C>& c, AOp a_op,
                               BOp b_op, COp c_op) {
    return {a, b, c, a_op, b_op, c_op};
  }
  static Invoker MakeInvoker() { return {}; }

 private:
  template <class T>
  using Unpacked = conditional_t<packed_size_v<T> == 1, T, float>;

  /// The two values of a byte are neighbours along `k_dim`.
  template <class T>
  static decltype(auto) unpacked(const Tensor<T>& matrix, [[maybe_unused]] int k_dim) {
    if constexpr (packed_size_v<T> == 1) {
      return matrix;
    } else {
      Tensor<float> values(matrix.GetLengths());
      values.ForEach([&](auto& self, const auto& at) {
        self(at) = ck::detail::value_of(matrix(at), at[k_dim] % 2);
      });
      return values;
    }
  }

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
