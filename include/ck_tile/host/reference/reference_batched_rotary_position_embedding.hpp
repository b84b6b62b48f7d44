#pragma once

#include "ck_tile/host/reference/common.hpp"

namespace ck_tile {

/// x and y are [batch, seq, d], and the tables [seq, pairs]; with `use_first_row`, only their row 0
/// counts. Pair p is the features 2p and 2p + 1 if `interleaved`, and else p and p + pairs.
template <class T, class Compute = float>
void reference_batched_rotary_position_embedding(const HostTensor<T>& x, const HostTensor<T>& cos,
                                                 const HostTensor<T>& sin, bool interleaved,
                                                 HostTensor<T>& y, bool use_first_row = false) {
  const detail::Lengths& lengths = x.get_lengths();
  const detail::Lengths& table = cos.get_lengths();
  detail::require(lengths.size() == 3 && y.get_lengths() == lengths && table.size() == 2 &&
                      sin.get_lengths() == table && 2 * table[1] <= lengths[2] &&
                      table[0] >= (use_first_row ? 1 : lengths[1]),
                  __func__, "[batch, seq, d] and [seq, at most d / 2]");
  detail::for_each_line(x, 2, [&](const detail::Lengths& index) {
    const auto in = detail::line_of(x, index, 2);
    const auto out = detail::line_of(y, index, 2);
    const std::size_t row = use_first_row ? 0 : index[1];
    for (std::size_t pair = 0; pair < table[1]; ++pair) {
      const std::size_t first = interleaved ? 2 * pair : pair;
      const std::size_t second = first + (interleaved ? 1 : table[1]);
      const auto a = type_convert<Compute>(in(first));
      const auto b = type_convert<Compute>(in(second));
      const auto c = type_convert<Compute>(cos(row, pair));
      const auto s = type_convert<Compute>(sin(row, pair));
      out(first) = type_convert<T>(a * c - b * s);
      out(second) = type_convert<T>(b * c + a * s);
    }
    for (std::size_t i = 2 * table[1]; i < lengths[2]; ++i) out(i) = in(i);
  });
}

}  // namespace ck_tile
