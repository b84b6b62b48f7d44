// The gradient of an activation or a gate, and in the same pass that of the bias before it.
#pragma once

#include "ck_tile/ops/epilogue/steps.hpp"
#include "ck_tile/ops/rows/reductions.hpp"
#include "ck_tile/ops/sweep/settings.hpp"

namespace ck_tile {

class ActivationBackward {
 public:
  static constexpr int kInputs = 2;
  static constexpr bool kAddsResidual = false;

  template <class Row>
  CK_TILE_DEVICE static void run(Row& row) {
    using Slot = ActivationBackwardSettings::Slot;
    using Acc = typename Row::Acc;
    const auto sums = row.template reduce<TwoSums<Acc>>([&](const auto& piece) {
      const bool is_gated = row.has(Slot::up);
      const auto& dy = piece.inputs[1];
      const auto dactivated = is_gated ? dy * piece.load(Slot::up) : dy;
      const ElementwiseOp op = row.args.settings.activation_backward.op;
      const auto points = points_of(op, piece.inputs[0]);
      // As in PyTorch, a ReLU that is shut stops a NaN too.
      const auto dx = zip(
          [&](Acc g, Point<Acc> at) {
            return op == ElementwiseOp::relu && at.slope == 0 ? 0 : g * at.slope;
          },
          dactivated, points);
      const auto dup = zip([](Acc g, Point<Acc> at) { return g * at.value; }, dy, points);
      piece.store(Slot::dx, dx);
      if (is_gated) piece.store(Slot::dup, dup);
      return zip([](Acc a, Acc b) { return TwoSums<Acc>{a, b}; }, dx, dup);
    });
    if (!row.reports()) return;
    row.store(Slot::dbias, zip([](TwoSums<Acc> both) { return both.first; }, sums));
    row.store(Slot::dup_bias, zip([](TwoSums<Acc> both) { return both.second; }, sums));
  }

 private:
  template <class T>
  struct Point {
    T value;
    T slope;
  };

  /// Of x sigmoid(u), where u has the derivative `du`.
  template <class T>
  CK_TILE_DEVICE static Point<T> times_sigmoid(T x, T u, T du) {
    const T gate = sigmoid(u);
    return {x * gate, gate + x * (gate * (1 - gate)) * du};
  }

  template <class T, int N>
  CK_TILE_DEVICE static Array<Point<T>, N> points_of(ElementwiseOp op, const Array<T, N>& xs) {
    switch (op) {
      case ElementwiseOp::copy:
        return zip([](T x) { return Point<T>{x, 1}; }, xs);
      case ElementwiseOp::relu:
        return zip([](T x) { return x <= 0 ? Point<T>{0, 0} : Point<T>{x, 1}; }, xs);
      case ElementwiseOp::gelu:
        return zip(
            [](T x) {
              const T share = detail::normal_share(x);
              return Point<T>{x * share,
                              share + x * T(0.39894228040143268) * arch::exp(x * x / -2)};
            },
            xs);
      case ElementwiseOp::fast_gelu:
        return zip(
            [](T x) {
              const T cubic = T(kFastGeluCubic) * x * x;
              return times_sigmoid(x, x * (T(kFastGeluLinear) + cubic),
                                   T(kFastGeluLinear) + 3 * cubic);
            },
            xs);
      case ElementwiseOp::silu:
        return zip([](T x) { return times_sigmoid(x, x, T{1}); }, xs);
      case ElementwiseOp::sigmoid:
        return zip([](T y) { return Point<T>{y, y * (1 - y)}; },
                   zip([](T x) { return sigmoid(x); }, xs));
      default:
        return zip([](T y) { return Point<T>{y, 1 - y * y}; },
                   zip([](T x) { return arch::tanh(x); }, xs));
    }
  }
};

}  // namespace ck_tile
