// How narrow weights become 16-bit floats, and how their scales are read.
#pragma once

#include "ck_tile/core/values.hpp"
#include "ck_tile/ops/quant/mixed_args.hpp"

namespace ck_tile {

/// Widens weights without rounding: every value fits, less its zero too.
template <DataType Wide, DataType Stored, WeightFormat Format>
class Widening {
  using T = scalar_t<Wide>;
  static constexpr bool kIsHalf = Wide == DataType::f16;
  /// The float whose last bit is worth 1. An integer goes into its mantissa, with no conversion.
  static constexpr uint32_t kAnchors = kIsHalf ? 0x64006400 : 0x43004300;
  static constexpr int kAnchor = kIsHalf ? 1024 : 128;

 public:
  static constexpr bool kHasZeros = Stored == DataType::i4 || Stored == DataType::i8;
  using Eight = Bytes<bits_of(Stored)>;

  /// What `pair` subtracts from its two weights, given their zeros.
  CK_TILE_DEVICE static uint32_t offsets(Array<int, 2> zeros) {
    constexpr int kBias = Stored == DataType::i4 ? kAnchor + 8 : 0;
    return bit_cast<uint32_t>(
        convert<T>(zip([](int zero) { return static_cast<float>(zero + kBias); }, zeros)));
  }

  /// Weights `2 i` and `2 i + 1`.
  CK_TILE_DEVICE static uint32_t pair(const Eight& packed, int i, uint32_t offsets) {
    const auto pick = [&](uint32_t picks) {
      return arch::pick_bytes(packed[0], Eight::kSize > 1 ? packed[Eight::kSize - 1] : 0, picks);
    };
    if constexpr (Stored == DataType::i4) {
      const uint32_t nibbles =
          Format == WeightFormat::int4 ? pick(0x4440 + i) * 0x100001 >> 4 : packed[0] >> 4 * i;
      return arch::subtract_exactly<T>(anchored(nibbles, 0xf), offsets);
    } else if constexpr (Stored == DataType::i8) {
      const uint32_t bytes = pick(0x0100 + 0x0202 * i);
      return arch::subtract_exactly<T>(
          arch::subtract_exactly<T>(anchored(bytes, 0x7f), anchored(bytes, 0x80)), offsets);
    } else if constexpr (Stored == DataType::e2m1) {
      return from_e2m1(pick(0x4440 + i));
    } else {
      const auto two = static_cast<uint16_t>(pick(0x10 + 0x22 * i));
      return bit_cast<uint32_t>(convert<T>(bit_cast<Array<scalar_t<Stored>, 2>>(two)));
    }
  }

 private:
  CK_TILE_DEVICE static uint32_t anchored(uint32_t bits, uint32_t mask) {
    return arch::mask_and_set(bits, mask * 0x10001, kAnchors);
  }

  /// With its bits in the lowest of a wider exponent, a value is right but for a power of two.
  CK_TILE_DEVICE static uint32_t from_e2m1(uint32_t byte) {
    constexpr int kShift = kIsHalf ? 9 : 6;
    constexpr uint32_t kToBothHalves = 0x1001;
    constexpr uint32_t kPowers = kIsHalf ? 0x74007400 : 0x7e807e80;
    const uint32_t magnitudes = byte * (kToBothHalves << kShift) & 0x70007 << kShift;
    return arch::multiply_pairs<T>(
        arch::mask_and_set(byte * (kToBothHalves << 12), 0x80008000, magnitudes), kPowers);
  }
};

template <ScaledSpec Spec>
using NarrowWeights = Widening<Spec.gemm.types.a, Spec.gemm.types.b, Spec.format>;

struct Absent {};

/// Reads a scale of this type. An absent one is 1.
template <class T>
struct ScaleReader {
  static constexpr int kBytes = sizeof(T);

  CK_TILE_DEVICE float operator()(const char* address) const {
    if constexpr (is_same_v<T, Absent>) {
      return 1;
    } else if constexpr (is_same_v<T, e8m0_t>) {
      return static_cast<float>(*reinterpret_cast<const T*>(address));
    } else {
      return convert_saturating<float>(*reinterpret_cast<const Array<T, 1>*>(address))[0];
    }
  }
};

/// Calls `use` with the view's reader. With the choice outside them, several loads can be in
/// flight.
template <class Use>
CK_TILE_DEVICE auto with_scales(const GroupView& view, Use use) {
  if (view.data == nullptr) return use(ScaleReader<Absent>{});
  if (view.type == DataType::f16) return use(ScaleReader<half_t>{});
  if (view.type == DataType::e8m0) return use(ScaleReader<e8m0_t>{});
  if (view.type == DataType::f8_ocp) return use(ScaleReader<f8_ocp_t>{});
  return view.type == DataType::bf16 ? use(ScaleReader<bf16_t>{}) : use(ScaleReader<float>{});
}

/// 1 if the view is null.
CK_TILE_DEVICE float scale_at(const GroupView& view, const char* row, int group = 0) {
  return with_scales(view, [&](auto read) { return read(row + group * view.group_stride); });
}

/// A row's scales are multiplied by `inverse` before they meet the weights, and its sums by
/// `factor`. That keeps the weights within f16's range, and a row with one scale exact.
struct RowFactor {
  float inverse = 1;
  float factor = 1;

  /// Each `Lanes` neighbours ask about one row, and all lanes of the wave must call it.
  template <DataType Wide, int Lanes>
  CK_TILE_DEVICE static RowFactor of(const QuantizedView& view, int batch, int row) {
    // With this for the largest scale, the largest f8 still fits f16.
    constexpr float kTop = 64;
    const GroupView& scales = view.scales;
    const bool may_not_fit =
        Wide == DataType::f16 && scales.type != DataType::f16 && scales.type != DataType::f8_ocp;
    RowFactor found;
    if (scales.data != nullptr && (scales.group_stride == 0 || may_not_fit)) {
      const char* first = view.row_of(scales, batch, row);
      const int last = scales.group_stride == 0 ? 0 : view.group.divide(max(view.length - 1, 0));
      float largest = with_scales(scales, [&](auto read) {
        float most = 0x1p-120F;
        for (int group = arch::lane_id() % Lanes; group <= last; group += Lanes)
          most = arch::max_number(most, arch::abs(read(first + group * scales.group_stride)));
        return most;
      });
      CK_TILE_UNROLL
      for (int bit = 1; bit < Lanes; bit *= 2)
        largest = max(largest, bit_cast<float>(arch::exchange(bit_cast<uint32_t>(largest), bit)));
      found = {kTop / largest, largest / kTop};
    }
    if (view.factors.data != nullptr)
      found.factor *= *reinterpret_cast<const float*>(view.factors.of_row(batch, row));
    return found;
  }
};

}  // namespace ck_tile
