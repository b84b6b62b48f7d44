#pragma once

#include "ck_tile/host/reference/common.hpp"

namespace ck_tile {

/// C[b, m, n] = c_op(sum over k of a_op(A[b, m, k]) * b_op(B[b, n, k])), summed in `Acc`.
template <class A, class B, class Acc, class C, class AOp = identity, class BOp = identity,
          class COp = identity>
void reference_batched_gemm(const HostTensor<A>& a, const HostTensor<B>& b, HostTensor<C>& c,
                            const AOp& a_op = {}, const BOp& b_op = {}, const COp& c_op = {}) {
  const detail::Lengths& lengths = c.get_lengths();
  const std::size_t depth = a.get_num_of_dimension() == 3 ? a.get_lengths()[2] : 0;
  detail::require(lengths.size() == 3 &&
                      a.get_lengths() == detail::Lengths{lengths[0], lengths[1], depth} &&
                      b.get_lengths() == detail::Lengths{lengths[0], lengths[2], depth},
                  __func__, "[batch, M, K], [batch, N, K] and [batch, M, N]");
  detail::for_each_index(lengths, [&](const detail::Lengths& at) {
    Acc sum = 0;
    for (std::size_t k = 0; k < depth; ++k) {
      sum +=
          type_convert<Acc>(a_op(a(at[0], at[1], k))) * type_convert<Acc>(b_op(b(at[0], at[2], k)));
    }
    c(at) = type_convert<C>(c_op(sum));
  });
}

}  // namespace ck_tile
