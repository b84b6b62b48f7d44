#pragma once

#include "ck_tile/host/reference/common.hpp"

namespace ck_tile {

/// C[m, n] = c_op(sum over k of a_op(A[m, k]) * b_op(B[k, n])), summed in `Acc` in order of k.
template <class A, class B, class Acc, class C, class AOp = identity, class BOp = identity,
          class COp = identity>
void reference_gemm(const HostTensor<A>& a, const HostTensor<B>& b, HostTensor<C>& c,
                    const AOp& a_op = {}, const BOp& b_op = {}, const COp& c_op = {}) {
  const std::size_t rows = a.get_lengths().at(0);
  const std::size_t depth = a.get_lengths().at(1);
  const std::size_t columns = b.get_lengths().at(1);
  using Lengths = std::vector<std::size_t>;
  if (a.get_num_of_dimension() != 2 || b.get_lengths() != Lengths{depth, columns} ||
      c.get_lengths() != Lengths{rows, columns}) {
    throw std::invalid_argument("reference_gemm: the shapes are not [M, K], [K, N] and [M, N]");
  }

  // Converting B once leaves an inner loop that compilers vectorise.
  HostTensor<Acc> packed_b({depth, columns});
  packed_b.ForEach([&](auto& self, const auto& at) { self(at) = type_convert<Acc>(b_op(b(at))); });

  const auto compute_row = [&](std::size_t m) {
    std::vector<Acc> row(columns);
    Acc* const sums = row.data();
    for (std::size_t k = 0; k < depth; ++k) {
      const auto left = type_convert<Acc>(a_op(a(m, k)));
      const Acc* const right = packed_b.data() + k * columns;
      for (std::size_t n = 0; n < columns; ++n) sums[n] += left * right[n];
    }
    for (std::size_t n = 0; n < columns; ++n) c(m, n) = type_convert<C>(c_op(sums[n]));
  };
  make_ParallelTensorFunctor(compute_row, rows)(std::thread::hardware_concurrency());
}

}  // namespace ck_tile
