// One step of a reduction on the host, as CK's references of pooling and `DeviceReduce` take it.
#pragma once

#include "ck/tensor_operation/gpu/device/reduction_operator_mapping.hpp"
#include "ck/utility/math_v2.hpp"

namespace ck {

template <int Value>
struct EqualTo {
  template <class T>
  bool operator()(T x) const {
    return type_convert<double>(x) == Value;
  }
};
using float_equal_zero = EqualTo<0>;
using float_equal_one = EqualTo<1>;

namespace detail {

template <bool PropagateNan, class Operation, class T>
struct AccumulateWithNanCheck {
  static void Calculate(T& total, T value) {
    Operation{}(total, value);
    if (PropagateNan && math::isnan(value)) total = value;
  }
};

/// The first of equal values wins, but the last NaN.
template <bool PropagateNan, class Operation, class T, class Index>
struct AccumulateWithIndexAndNanCheck {
  static void Calculate(T& extreme, T value, Index& winner, Index index) {
    bool wins = PropagateNan && math::isnan(value);
    Operation{}(extreme, value, wins);
    if (!wins) return;
    extreme = value;
    winner = index;
  }
};

}  // namespace detail
}  // namespace ck
