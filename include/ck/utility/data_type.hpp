// The scalar types under CK's names.
#pragma once

#include "ck/ck.hpp"
#include "ck/utility/mx_types.hpp"
#include "ck_tile/core/numeric.hpp"
#include "ck_tile/ops/quant/choices.hpp"

// CK's clients mark host code with these too. On the other platforms the runtime defines them.
#if defined(CK_PLATFORM_EMU) && !defined(__host__)
#define __host__
#define __device__
#endif

namespace ck {

using ck_tile::bf8_fnuz_t;
using ck_tile::bf8_ocp_t;
using ck_tile::f8_fnuz_t;
using ck_tile::f8_ocp_t;
using ck_tile::half_t;
using ck_tile::tf32_t;
using ck_tile::type_convert;

using bhalf_t = ck_tile::bf16_t;
using pk_i4_t = ck_tile::pk_int4_t;
using bhalf16_t = ck_tile::Array<bhalf_t, 16>;

/// The values that one object holds.
template <class T>
inline constexpr index_t packed_size_v =
    is_same_v<remove_cvref_t<T>, pk_i4_t> || is_same_v<remove_cvref_t<T>, f4x2_pk_t> ? 2 : 1;

#if CK_FP8_TYPE_FNUZ
using f8_t = f8_fnuz_t;
using bf8_t = bf8_fnuz_t;
#else
using f8_t = f8_ocp_t;
using bf8_t = bf8_ocp_t;
#endif

}  // namespace ck
