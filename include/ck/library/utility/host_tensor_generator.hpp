#pragma once

#include <cstdlib>

#include "ck/utility/data_type.hpp"

/// Random integers in [min_value, max_value). CK's clients seed it with `std::srand`.
template <class T>
struct GeneratorTensor_2 {
  int min_value = 0;
  int max_value = 1;

  template <class... Indices>
  T operator()(Indices... /*indices*/) const {
    const int choices = max_value - min_value;
    return ck::type_convert<T>(min_value + (choices > 0 ? std::rand() % choices : 0));
  }
};
