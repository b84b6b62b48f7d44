#pragma once

#include <string>

#include "ck_tile/host/check_err.hpp"

namespace ck::utils {

/// As `ck_tile::check_err`, except that 8-bit floats have tolerances like any other type.
template <class Range, class RefRange, class T = ck_tile::ranges::range_value_t<Range>>
bool check_err(const Range& out, const RefRange& ref,
               const std::string& message = ck_tile::detail::kDefaultMessage,
               double rtol = ck_tile::detail::kDefaultRtol<T>,
               double atol = ck_tile::detail::kDefaultAtol<T>) {
  return ck_tile::detail::all_close(out, ref, message, /*allow_infinity_ref=*/false,
                                    ck_tile::detail::within_tolerance(rtol, atol));
}

}  // namespace ck::utils
