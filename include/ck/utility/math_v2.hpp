// Functions of any scalar type, on the host.
#pragma once

#include <cmath>

#include "ck/utility/data_type.hpp"

namespace ck::math {

template <class T>
T sqrt(T x) {
  return type_convert<T>(std::sqrt(type_convert<double>(x)));
}

template <class T>
bool isnan(T x) {
  return std::isnan(type_convert<double>(x));
}

}  // namespace ck::math
