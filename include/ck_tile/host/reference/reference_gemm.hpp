#pragma once

#include <algorithm>

#include "ck_tile/host/reference/common.hpp"

namespace ck_tile {
namespace detail {

/// sums += left * right. Clients check large GEMMs in builds that do not optimise.
template <class Acc>
#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDACC__)
__attribute__((optimize("O3")))
#endif
void add_scaled(Acc* sums, Acc left, const Acc* right, std::size_t count) {
  for (std::size_t n = 0; n < count; ++n) sums[n] += left * right[n];
}

}  // namespace detail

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
  std::vector<Acc> packed_b(depth * columns);
  detail::in_parallel(depth, packed_b.size(), [&](std::size_t k) {
    for (std::size_t n = 0; n < columns; ++n)
      packed_b[k * columns + n] = type_convert<Acc>(b_op(b(k, n)));
  });

  // The rows of a band share each row of B while it is in the cache.
  constexpr std::size_t kBand = 8;
  detail::in_parallel((rows + kBand - 1) / kBand, rows * packed_b.size(), [&](std::size_t band) {
    const std::size_t first = band * kBand;
    const std::size_t height = std::min(kBand, rows - first);
    std::vector<Acc> sums(height * columns);
    for (std::size_t k = 0; k < depth; ++k) {
      for (std::size_t m = 0; m < height; ++m) {
        detail::add_scaled(sums.data() + m * columns, type_convert<Acc>(a_op(a(first + m, k))),
                           packed_b.data() + k * columns, columns);
      }
    }
    for (std::size_t i = 0; i < sums.size(); ++i)
      c(first + i / columns, i % columns) = type_convert<C>(c_op(sums[i]));
  });
}

}  // namespace ck_tile
