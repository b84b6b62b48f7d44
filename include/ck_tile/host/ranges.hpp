#pragma once

#include <iterator>
#include <utility>

namespace ck_tile {

template <class Iterator>
using iter_value_t = typename std::iterator_traits<Iterator>::value_type;

namespace ranges {

template <class Range>
using iterator_t = decltype(std::begin(std::declval<Range&>()));

template <class Range>
using range_value_t = iter_value_t<iterator_t<Range>>;

}  // namespace ranges
}  // namespace ck_tile
