// The operations whose inputs lie at the output's own index.
#pragma once

#include "ck_tile/ops/epilogue/steps.hpp"
#include "ck_tile/ops/sweep/access.hpp"

namespace ck_tile {

struct Elementwise {
  static constexpr int kInputs = 1;
  /// Its kernels for f32 can write f16 and bf16 too.
  static constexpr bool kNarrows = true;
  using Slot = ElementwiseSettings::Slot;

  template <class Piece>
  CK_TILE_DEVICE static void apply(const Piece& piece) {
    const ElementwiseSettings& settings = piece.args.settings.elementwise;
    auto y = piece.inputs[0] * settings.first_factor;
    if (settings.op >= ElementwiseOp::add) {
      y = combined(piece, y, piece.load(Slot::second) * settings.second_factor);
    } else {
      if (settings.op != ElementwiseOp::copy) y = activated(settings, y);
      if (piece.has(Slot::second)) y = y * (piece.load(Slot::second) * settings.second_factor);
    }
    using Access = typename Piece::Access;
    if constexpr (is_same_v<Access, Packed<float>> || is_same_v<Access, Unaligned<float>>) {
      const DataType type = piece.args.views[Slot::y].type;
      if (type == DataType::f16) return piece.store_as(Slot::y, convert<half_t>(y));
      if (type == DataType::bf16) return piece.store_as(Slot::y, convert<bf16_t>(y));
    }
    piece.store(Slot::y, y);
  }

 private:
  /// Were the kind an argument, clang would put all formulas into one function, and call that.
  template <StepKind Kind, class T, int N>
  CK_TILE_DEVICE static Array<T, N> each(const Array<T, N>& x) {
    return zip([](T v) { return formula(Kind, v); }, x);
  }

  template <class T, int N>
  CK_TILE_DEVICE static Array<T, N> activated(const ElementwiseSettings& settings,
                                              const Array<T, N>& x) {
    switch (settings.op) {
      case ElementwiseOp::abs:
        return each<StepKind::abs>(x);
      case ElementwiseOp::square:
        return each<StepKind::square>(x);
      case ElementwiseOp::sqrt:
        return each<StepKind::sqrt>(x);
      case ElementwiseOp::relu:
        return zip([&](T v) { return detail::at_least(T{0}, v, settings.relu_keeps_nan); }, x);
      case ElementwiseOp::gelu:
        return each<StepKind::gelu>(x);
      case ElementwiseOp::fast_gelu:
        return each<StepKind::fast_gelu>(x);
      case ElementwiseOp::sigmoid:
        return each<StepKind::sigmoid>(x);
      case ElementwiseOp::silu:
        return each<StepKind::silu>(x);
      default:
        return each<StepKind::tanh>(x);
    }
  }

  template <class Piece, class T, int N>
  CK_TILE_DEVICE static Array<T, N> combined(const Piece& piece, const Array<T, N>& a,
                                             const Array<T, N>& b) {
    const ElementwiseSettings& settings = piece.args.settings.elementwise;
    switch (settings.op) {
      case ElementwiseOp::add:
        return a + b;
      case ElementwiseOp::subtract:
        return a - b;
      case ElementwiseOp::multiply:
        return a * b;
      case ElementwiseOp::min:
        return zip([](T x, T y) { return -arch::max_or_nan(-x, -y); }, a, b);
      case ElementwiseOp::max:
        return zip([](T x, T y) { return arch::max_or_nan(x, y); }, a, b);
      default:
        auto variance = piece.load(Slot::third);
        if (settings.op == ElementwiseOp::normalize_by_squares) variance = variance - b * b;
        const auto inv_std =
            zip([&](T v) { return arch::rsqrt(v + settings.epsilon.as<T>()); }, variance);
        return (a - b) * inv_std * piece.load(Slot::gamma) + piece.load(Slot::beta);
    }
  }
};

struct Rope {
  static constexpr int kInputs = 2;

  template <class Piece>
  CK_TILE_DEVICE static void apply(const Piece& piece) {
    using Slot = RopeSettings::Slot;
    constexpr int kSize = Piece::kSize;
    auto a = piece.inputs[0];
    auto b = piece.inputs[1];
    if (piece.has(Slot::cos)) {
      const bool interleaved = Piece::Access::kPacked && piece.args.settings.rope.interleaved;
      if (interleaved) {
        const auto feature = [&](int i) { return piece.inputs[i / kSize][i % kSize]; };
        a = generate<kSize>([&](int pair) { return feature(2 * pair); });
        b = generate<kSize>([&](int pair) { return feature(2 * pair + 1); });
      }
      const auto cos = piece.load(Slot::cos);
      const auto sin = piece.load(Slot::sin) * piece.args.settings.rope.direction;
      const decltype(a) turned[] = {a * cos - b * sin, b * cos + a * sin};
      a = turned[0];
      b = turned[1];
      if (interleaved) {
        a = generate<kSize>([&](int i) { return turned[i % 2][i / 2]; });
        b = generate<kSize>([&](int i) { return turned[i % 2][(kSize + i) / 2]; });
      }
    }
    piece.store(Slot::y_first, a);
    piece.store(Slot::y_second, b);
  }
};

struct Dropout {
  static constexpr int kInputs = 1;

  template <class Piece>
  CK_TILE_DEVICE static void apply(const Piece& piece) {
    using Slot = DropoutSettings::Slot;
    const DropoutSettings& settings = piece.args.settings.dropout;
    const auto keep = [&](auto x, uint8_t random) {
      return random <= settings.largest_kept ? x : 0;
    };
    piece.store(Slot::y, zip(keep, piece.inputs[0] * settings.factor,
                             piece.template load_as<uint8_t>(Slot::random)));
  }
};

struct Mask {
  static constexpr int kInputs = 1;

  template <class Piece>
  CK_TILE_DEVICE static void apply(const Piece& piece) {
    using Slot = MaskSettings::Slot;
    using Acc = typename Piece::Acc;
    using Index = typename Piece::Index;
    const auto lowest = static_cast<Index>(piece.args.settings.mask.lowest);
    const auto highest = static_cast<Index>(piece.args.settings.mask.highest);
    const auto hide = [&](Acc x, Index diagonal) {
      return diagonal >= lowest && diagonal <= highest ? x : -kInfinity<Acc>;
    };
    piece.store(Slot::y, zip(hide, piece.inputs[0], piece.coordinates(Slot::diagonal_coordinate)));
  }
};

}  // namespace ck_tile
