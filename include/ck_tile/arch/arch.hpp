// The hardware vocabulary of the portable kernels. Each vendor's folder defines the same names.
#pragma once

#if defined(__CUDACC__)
#include "ck_tile/arch/nvidia/convert.hpp"
#include "ck_tile/arch/nvidia/memory.hpp"
#include "ck_tile/arch/nvidia/mma.hpp"
#include "ck_tile/arch/nvidia/wave.hpp"
#else
#include "ck_tile/arch/amd/convert.hpp"
#include "ck_tile/arch/amd/memory.hpp"
#include "ck_tile/arch/amd/mma.hpp"
#include "ck_tile/arch/amd/wave.hpp"
#endif

namespace ck_tile {

/// `type_convert` on each element, with the target's own instructions where it has them.
template <class To, class From, int N>
  requires(N % 2 == 0)
CK_TILE_DEVICE Array<To, N> convert(const Array<From, N>& from) {
  if constexpr (is_same_v<To, From>) {
    return from;
  } else {
    const auto pairs = bit_cast<Array<Array<From, 2>, N / 2>>(from);
    Array<Array<To, 2>, N / 2> to;
    CK_TILE_UNROLL
    for (int i = 0; i < N / 2; ++i) {
      if constexpr (is_same_v<From, int> || is_same_v<From, double>) {
        to[i] = {type_convert<To>(pairs[i][0]), type_convert<To>(pairs[i][1])};
      } else {
        to[i] = arch::from_floats<To>(arch::to_floats(pairs[i]));
      }
    }
    return bit_cast<Array<To, N>>(to);
  }
}

}  // namespace ck_tile
