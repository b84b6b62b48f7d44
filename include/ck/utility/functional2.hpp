#pragma once

#include <utility>

#include "ck/utility/type.hpp"
#include "ck_tile/core/basics.hpp"

namespace ck {

struct identity {
  template <class T>
  CK_TILE_HOST_DEVICE constexpr T operator()(T value) const {
    return value;
  }
};

/// `static_for<0, 4, 2>{}(f)` calls `f(Number<0>{})` and then `f(Number<2>{})`.
template <index_t Begin, index_t End, index_t Step>
struct static_for {
  static_assert(Step != 0 && (End - Begin) % Step == 0 && (End - Begin) / Step >= 0,
                "whole steps must lead from Begin to End");

  template <class Function>
  CK_TILE_HOST_DEVICE constexpr void operator()(Function function) const {
    call(function, std::make_integer_sequence<index_t, (End - Begin) / Step>{});
  }

 private:
#ifdef __NVCC__
#pragma nv_exec_check_disable  // `function` is for either the host or the device.
#endif
  template <class Function, index_t... I>
  CK_TILE_HOST_DEVICE static constexpr void call([[maybe_unused]] Function& function,
                                                 std::integer_sequence<index_t, I...> /*steps*/) {
    (static_cast<void>(function(Number<Begin + I * Step>{})), ...);
  }
};

}  // namespace ck
