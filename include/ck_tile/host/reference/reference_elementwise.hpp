#pragma once

#include "ck_tile/host/reference/common.hpp"

namespace ck_tile {

template <class A, class B, class Compute, class Op>
void reference_elementwise(const HostTensor<A>& a, HostTensor<B>& b, Op op) {
  detail::require(a.get_lengths() == b.get_lengths(), __func__, "equal");
  detail::for_each_index(b.get_lengths(), [&](const detail::Lengths& index) {
    b(index) = type_convert<B>(op(type_convert<Compute>(a(index))));
  });
}

template <class A, class B, class C, class Compute, class Op>
void reference_elementwise(const HostTensor<A>& a, const HostTensor<B>& b, HostTensor<C>& c,
                           Op op) {
  detail::require(a.get_lengths() == c.get_lengths() && b.get_lengths() == c.get_lengths(),
                  __func__, "equal");
  detail::for_each_index(c.get_lengths(), [&](const detail::Lengths& index) {
    c(index) =
        type_convert<C>(op(type_convert<Compute>(a(index)), type_convert<Compute>(b(index))));
  });
}

template <class A, class B, class Compute, class Op>
void reference_unary_elementwise(const HostTensor<A>& a, HostTensor<B>& b, Op op) {
  reference_elementwise<A, B, Compute>(a, b, op);
}

template <class A, class B, class C, class Compute, class Op>
void reference_binary_elementwise(const HostTensor<A>& a, const HostTensor<B>& b, HostTensor<C>& c,
                                  Op op) {
  reference_elementwise<A, B, C, Compute>(a, b, c, op);
}

}  // namespace ck_tile
