#pragma once

#include <tuple>
#include <utility>

#include "ck/utility/data_type.hpp"
#include "ck/utility/type.hpp"

namespace ck {

/// Mostly a list of types. It is not `std::tuple`, because clients tell the two apart.
template <class... Ts>
struct Tuple {
  constexpr Tuple() = default;
  constexpr Tuple(Ts... values) : values_(std::move(values)...) {}

  static constexpr index_t Size() { return sizeof...(Ts); }
  static constexpr bool IsTuple() { return true; }

  template <index_t I>
  constexpr auto& At(Number<I> /*position*/) {
    return std::get<I>(values_);
  }
  template <index_t I>
  constexpr const auto& At(Number<I> /*position*/) const {
    return std::get<I>(values_);
  }

 private:
  std::tuple<Ts...> values_;
};

template <>
struct Tuple<> {
  static constexpr index_t Size() { return 0; }
};

template <index_t I, class T>
struct tuple_element;
template <index_t I, class... Ts>
struct tuple_element<I, Tuple<Ts...>> : std::tuple_element<I, std::tuple<Ts...>> {};

template <index_t I, class T>
using tuple_element_t = typename tuple_element<I, remove_cvref_t<T>>::type;

}  // namespace ck
