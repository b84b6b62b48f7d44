#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <random>

namespace ck::selftest {

/// The draws from which random problems are made.
class Dice {
 public:
  explicit Dice(std::mt19937& random) : random_(random) {}

  std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>(random_()) % limit; }
  std::int64_t between(std::int64_t least, std::int64_t most) {
    return least + below(most - least + 1);
  }
  /// From 1, with each order of magnitude equally likely.
  std::int64_t up_to(std::int64_t most) {
    return std::llround(std::pow(most, static_cast<double>(below(1001)) / 1000));
  }
  bool one_in(std::int64_t count) { return below(count) == 0; }
  bool coin() { return one_in(2); }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }

 protected:
  std::mt19937& random_;
};

}  // namespace ck::selftest
