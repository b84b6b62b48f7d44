#pragma once

#include <functional>

#include "ck_tile/host/reference/common.hpp"

namespace ck_tile {

/// C = op(a_op(A), b_op(B)). A and B have the rank of C, and broadcast where their length is 1.
template <class A, class B, class Acc, class C, class AOp = identity, class BOp = identity,
          class Op = std::plus<Acc>>
void reference_batched_elementwise(const HostTensor<A>& a, const HostTensor<B>& b, HostTensor<C>& c,
                                   const AOp& a_op = {}, const BOp& b_op = {}, const Op& op = {}) {
  const detail::Lengths& lengths = c.get_lengths();
  const auto broadcast = [&](const HostTensorDescriptor& input) {
    detail::Lengths strides = input.get_strides();
    bool fits = strides.size() == lengths.size();
    for (std::size_t d = 0; fits && d < lengths.size(); ++d) {
      if (input.get_lengths()[d] == 1) strides[d] = 0;
      fits = input.get_lengths()[d] == 1 || input.get_lengths()[d] == lengths[d];
    }
    detail::require(fits, "reference_batched_elementwise", "those of C, or 1");
    return HostTensorDescriptor(lengths, strides);
  };
  const HostTensorDescriptor of_a = broadcast(a.mDesc);
  const HostTensorDescriptor of_b = broadcast(b.mDesc);
  detail::for_each_index(lengths, [&](const detail::Lengths& index) {
    c(index) =
        type_convert<C>(op(type_convert<Acc>(a_op(a.mData[of_a.GetOffsetFromMultiIndex(index)])),
                           type_convert<Acc>(b_op(b.mData[of_b.GetOffsetFromMultiIndex(index)]))));
  });
}

}  // namespace ck_tile
