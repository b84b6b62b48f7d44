// Functors that are called as `f(output, inputs...)`.
#pragma once

#include "ck/utility/data_type.hpp"

namespace ck::tensor_operation::element_wise {

struct PassThrough {
  template <class Y, class X>
  CK_TILE_HOST_DEVICE constexpr void operator()(Y& y, const X& x) const {
    y = type_convert<Y>(x);
  }
};

}  // namespace ck::tensor_operation::element_wise
