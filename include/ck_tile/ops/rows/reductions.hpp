// What a row can be reduced to. A state is built as that of no elements; `add` takes in one more,
// and `merge` joins two, the earlier first.
#pragma once

#include "ck_tile/core/values.hpp"

namespace ck_tile {

template <class T>
struct Sum {
  T value = 0;

  CK_TILE_DEVICE void add(T x) { value += x; }
  CK_TILE_DEVICE static Sum merge(Sum a, Sum b) { return {a.value + b.value}; }
};

template <class T>
struct TwoSums {
  T first = 0;
  T second = 0;

  CK_TILE_DEVICE void add(TwoSums terms) { *this = merge(*this, terms); }
  CK_TILE_DEVICE static TwoSums merge(TwoSums a, TwoSums b) {
    return {a.first + b.first, a.second + b.second};
  }
};

template <class T>
struct Product {
  T value = 1;

  CK_TILE_DEVICE void add(T x) { value *= x; }
  CK_TILE_DEVICE static Product merge(Product a, Product b) { return {a.value * b.value}; }
};

/// NaN wins.
template <class T>
struct Max {
  T value = -kInfinity<T>;

  CK_TILE_DEVICE void add(T x) { value = arch::max_or_nan(value, x); }
  CK_TILE_DEVICE static Max merge(Max a, Max b) { return {arch::max_or_nan(a.value, b.value)}; }
};

/// NaN wins, and among equals the lowest index, whatever the order of merging.
template <class T>
struct ArgMax {
  /// As wide as the value, so that the state has no padding.
  using Index = conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
  T value = -kInfinity<T>;
  Index index = ~Index{0};

  CK_TILE_DEVICE void add(ArgMax candidate) { *this = merge(*this, candidate); }
  CK_TILE_DEVICE static ArgMax merge(ArgMax a, ArgMax b) {
    // NOLINTBEGIN(misc-redundant-expression): NaN differs from itself.
    const bool a_is_less = !(a.value >= b.value) && a.value == a.value;
    const bool b_is_less = !(b.value >= a.value) && b.value == b.value;
    // NOLINTEND(misc-redundant-expression)
    return a_is_less || (!b_is_less && b.index < a.index) ? b : a;
  }
};

/// The sums of x - pivot and of its square. The pivot stays near the mean, so that neither the
/// variance nor x - mean loses digits to the data's offset.
template <class T>
struct Moments {
  T count = 0;
  T pivot = 0;
  T sum = 0;
  T squares = 0;

  CK_TILE_DEVICE void add(T x) {
    if (count == 0) pivot = x;
    count += 1;
    sum += x - pivot;
    squares += (x - pivot) * (x - pivot);
  }

  CK_TILE_DEVICE static Moments merge(Moments a, Moments b) {
    if (a.count == 0) return b;
    const T count = a.count + b.count;
    const T pivot =
        a.pivot + (a.sum + b.sum + b.count * (b.pivot - a.pivot)) * arch::reciprocal(count);
    a = a.about(pivot);
    b = b.about(pivot);
    return {count, pivot, a.sum + b.sum, a.squares + b.squares};
  }

 private:
  CK_TILE_DEVICE Moments about(T other) const {
    const T moved = sum + count * (pivot - other);
    return {count, other, moved, squares + (pivot - other) * (sum + moved)};
  }
};

/// The largest x, and the sum of exp(x - largest). The largest is never -infinity, so that the
/// difference is never NaN for that.
template <class T>
struct ExpSum {
  T largest = -kLargestFinite<T>;
  T sum = 0;

  CK_TILE_DEVICE void add(T x) { *this = merge(*this, {x, 1}); }
  CK_TILE_DEVICE static ExpSum merge(ExpSum a, ExpSum b) {
    const T fading = arch::exp(-arch::abs(a.largest - b.largest));
    if (b.largest > a.largest) return {b.largest, a.sum * fading + b.sum};
    return {a.largest, b.sum * fading + a.sum};
  }

  // Multiplying by 0 makes both NaN if the row holds an infinity, however the sum was taken.
  /// What turns exp(x - largest) into the softmax.
  CK_TILE_DEVICE T factor(T masked = 0) const {
    return sum == 0 ? masked : (largest * 0 + 1) / sum;
  }
  CK_TILE_DEVICE T logarithm() const { return largest * 0 + largest + arch::log(sum); }
};

}  // namespace ck_tile
