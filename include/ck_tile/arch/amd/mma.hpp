// AMD's matrix instructions. `Mma` is described in ck_tile/ops/gemm/warp_gemm.hpp.
//
// A lane feeds whole chunks to the instructions, in an order along K that is not theirs but is the
// same for A and B. The operands go in swapped, so that a lane's sums lie along a row.
#pragma once

#include "ck_tile/arch/amd/wave.hpp"
#include "ck_tile/core/numeric.hpp"

namespace ck_tile::arch {

/// What 8-bit floats are widened to where no instruction takes them. gfx90a would flush the
/// smallest of them in f16.
inline constexpr DataType kWidenedFloat8 = DataType::bf16;

CK_TILE_HOST_DEVICE constexpr bool has_mma(DataType type, int size) {
  if (size != 16 && (size != 32 || kWaveSize == 32 || type == DataType::f64)) return false;
#if defined(__gfx908__)
  if (type == DataType::f64) return false;
#endif
#if defined(__gfx942__)
  constexpr DataType kF8 = DataType::f8_fnuz;
  constexpr DataType kBf8 = DataType::bf8_fnuz;
#elif defined(__gfx950__) || defined(__GFX12__)
  constexpr DataType kF8 = DataType::f8_ocp;
  constexpr DataType kBf8 = DataType::bf8_ocp;
#else
  constexpr DataType kF8 = DataType::i8;
  constexpr DataType kBf8 = DataType::i8;
#endif
  if (is_float8(type)) return type == kF8 || type == kBf8;
  return kWaveSize == 64 || size_of(type) <= 2;
}

namespace detail {

#if defined(CK_TILE_EMULATED)
using F16 = uint16_t;
using Bf16 = uint16_t;
template <class T, int N>
using Vector = Array<T, N>;
#else
using F16 = _Float16;
using Bf16 = __bf16;
template <class T, int N>
using Vector = T __attribute__((ext_vector_type(N)));
#endif

/// Issues `instruction` once for each `Operand` in the lane's chunks.
template <class Operand, class Sum, int Sums, int Chunks, class Instruction>
CK_TILE_DEVICE void issue(Array<Sum, Sums>& sums, const Array<Chunk, Chunks>& a,
                          const Array<Chunk, Chunks>& b, Instruction instruction) {
  constexpr int kCount = Chunks * kChunkBytes / sizeof(Operand);
  const auto a_parts = bit_cast<Array<Operand, kCount>>(a);
  const auto b_parts = bit_cast<Array<Operand, kCount>>(b);
  auto d = bit_cast<Vector<Sum, Sums>>(sums);
  CK_TILE_UNROLL
  for (int i = 0; i < kCount; ++i) d = instruction(b_parts[i], a_parts[i], d);
  sums = bit_cast<Array<Sum, Sums>>(d);
}

}  // namespace detail

#define CK_TILE_ISSUE(call, ...) \
  detail::issue<__VA_ARGS__>(sums, a, b, [](auto x, auto y, auto d) { return call; })

#if defined(__GFX11__) || defined(__GFX12__)

template <DataType Type, int Size>
struct Mma {
  static constexpr int kSize = Size;
  static constexpr int kSums = 8;
  static constexpr int kInstructions = 1;
#if defined(__GFX11__)
  // Both half-waves hold all 16 of K.
  static constexpr int kDepthChunks = size_of(Type);
  static constexpr int kAChunks = kDepthChunks;
  CK_TILE_DEVICE static Coord a_chunk(int lane, int i) { return {lane % 16, i}; }
  CK_TILE_DEVICE static constexpr Coord sum_at(int lane, int i) {
    return {lane % 16, 2 * i + lane / 16};
  }
#else
  static constexpr int kDepthChunks = 2;
  static constexpr int kAChunks = 1;
  CK_TILE_DEVICE static Coord a_chunk(int lane, int /*i*/) { return {lane % 16, lane / 16}; }
  CK_TILE_DEVICE static constexpr Coord sum_at(int lane, int i) {
    return {lane % 16, lane / 16 * 8 + i};
  }
#endif
  static constexpr int kBChunks = kAChunks;
  CK_TILE_DEVICE static Coord b_chunk(int lane, int i) { return a_chunk(lane, i); }

  template <class Sums, class Fragment>
  CK_TILE_DEVICE static void multiply(Sums& sums, const Fragment& a, const Fragment& b) {
    using detail::Vector;
    using enum DataType;
#if defined(__GFX11__)
#define CK_TILE_WMMA(name) __builtin_amdgcn_wmma_##name##_w32
    constexpr int kHeld = 16;
#else
#define CK_TILE_WMMA(name) __builtin_amdgcn_wmma_##name##_w32_gfx12
    constexpr int kHeld = 8;
    if constexpr (Type == f8_ocp) {
      CK_TILE_ISSUE(CK_TILE_WMMA(f32_16x16x16_fp8_fp8)(x, y, d), Vector<int, 2>);
    } else if constexpr (Type == bf8_ocp) {
      CK_TILE_ISSUE(CK_TILE_WMMA(f32_16x16x16_bf8_bf8)(x, y, d), Vector<int, 2>);
    }
#endif
    if constexpr (Type == f16) {
      CK_TILE_ISSUE(CK_TILE_WMMA(f32_16x16x16_f16)(x, y, d), Vector<detail::F16, kHeld>);
    } else if constexpr (Type == bf16) {
      CK_TILE_ISSUE(CK_TILE_WMMA(f32_16x16x16_bf16)(x, y, d), Vector<short, kHeld>);
    } else if constexpr (Type == i8) {
      CK_TILE_ISSUE(CK_TILE_WMMA(i32_16x16x16_iu8)(true, x, true, y, d, false),
                    Vector<int, kHeld / 4>);
    }
#undef CK_TILE_WMMA
  }
};

#else

template <DataType Type, int Size>
struct Mma {
  static constexpr int kSize = Size;
  static constexpr int kDepthChunks = 64 / Size;
  static constexpr int kAChunks = 1;
  static constexpr int kBChunks = 1;
  static constexpr int kSums = Size * Size / 64;
  /// Typical for a chunk; it only guides the instruction scheduler.
  static constexpr int kInstructions = 2;

  CK_TILE_DEVICE static Coord a_chunk(int lane, int /*i*/) { return {lane % Size, lane / Size}; }
  CK_TILE_DEVICE static Coord b_chunk(int lane, int i) { return a_chunk(lane, i); }
  CK_TILE_DEVICE static constexpr Coord sum_at(int lane, int i) {
    if constexpr (Type == DataType::f64) return {lane % Size, 4 * i + lane / Size};
    return {lane % Size, i / 4 * 8 + lane / Size * 4 + i % 4};
  }

  template <class Sums, class Fragment>
  CK_TILE_DEVICE static void multiply(Sums& sums, const Fragment& a, const Fragment& b) {
    using detail::Vector;
    using enum DataType;
#define CK_TILE_MFMA(small, large, ...)                                          \
  if constexpr (Size == 16) {                                                    \
    CK_TILE_ISSUE(__builtin_amdgcn_mfma_##small(x, y, d, 0, 0, 0), __VA_ARGS__); \
  } else {                                                                       \
    CK_TILE_ISSUE(__builtin_amdgcn_mfma_##large(x, y, d, 0, 0, 0), __VA_ARGS__); \
  }
    if constexpr (Type == f32 || Type == tf32) {
      CK_TILE_MFMA(f32_16x16x4f32, f32_32x32x2f32, float)
#if !defined(__gfx908__)
    } else if constexpr (Type == f64) {
      CK_TILE_ISSUE(__builtin_amdgcn_mfma_f64_16x16x4f64(x, y, d, 0, 0, 0), double);
#endif
#if defined(__gfx950__)
    } else if constexpr (Type == f16) {
      CK_TILE_MFMA(f32_16x16x32_f16, f32_32x32x16_f16, Vector<detail::F16, 8>)
    } else if constexpr (Type == bf16) {
      CK_TILE_MFMA(f32_16x16x32_bf16, f32_32x32x16_bf16, Vector<detail::Bf16, 8>)
    } else if constexpr (Type == i8) {
      CK_TILE_MFMA(i32_16x16x64_i8, i32_32x32x32_i8, Vector<int, 4>)
#else
    } else if constexpr (Type == f16) {
      CK_TILE_MFMA(f32_16x16x16f16, f32_32x32x8f16, Vector<detail::F16, 4>)
    } else if constexpr (Type == bf16) {
#if defined(__gfx908__)
      CK_TILE_MFMA(f32_16x16x8bf16, f32_32x32x4bf16, Vector<short, 2>)
#else
      CK_TILE_MFMA(f32_16x16x16bf16_1k, f32_32x32x8bf16_1k, Vector<short, 4>)
#endif
#endif
#if defined(__gfx908__) || defined(__gfx90a__)
    } else {
      CK_TILE_MFMA(i32_16x16x16i8, i32_32x32x8i8, int)
#else
    } else if constexpr (Type == i8) {
      CK_TILE_MFMA(i32_16x16x32_i8, i32_32x32x16_i8, int64_t)
    } else if constexpr (Type == f8_fnuz || Type == f8_ocp) {
      CK_TILE_MFMA(f32_16x16x32_fp8_fp8, f32_32x32x16_fp8_fp8, int64_t)
    } else {
      CK_TILE_MFMA(f32_16x16x32_bf8_bf8, f32_32x32x16_bf8_bf8, int64_t)
#endif
    }
#undef CK_TILE_MFMA
  }
};

#endif
#undef CK_TILE_ISSUE

#if defined(__gfx942__) || defined(__gfx950__)
inline constexpr bool kHasSparseMma = true;

/// As `Mma`, for an A whose chunks are as ck_tile/ops/sparse/operands.hpp describes.
template <DataType Type>
struct SparseMma : Mma<Type, 16> {
  static constexpr int kInstructions = 1;

  /// Only the first operand can be sparse, so these are not swapped.
  CK_TILE_DEVICE static constexpr Coord sum_at(int lane, int i) {
    return {lane / 16 * 4 + i, lane % 16};
  }

  CK_TILE_DEVICE static void multiply(Array<float, 4>& sums, const Array<Chunk, 1>& a,
                                      const Array<Chunk, 1>& b) {
    using Element = conditional_t<Type == DataType::f16, detail::F16, short>;
    const int lane = lane_id();
    const auto kept = bit_cast<detail::Vector<Element, 4>>(Bytes<8>{a[0][0], a[0][1]});
    const auto dense = bit_cast<detail::Vector<Element, 8>>(b);
    const uint32_t word = lane < 32 ? a[0][2] : a[0][3];
    const auto positions = static_cast<int>(word >> (lane / 8 % 2 * 16 + lane / 16 % 2 * 8));
    auto d = bit_cast<detail::Vector<float, 4>>(sums);
    if constexpr (Type == DataType::f16) {
      d = __builtin_amdgcn_smfmac_f32_16x16x32_f16(kept, dense, d, positions, 0, 0);
    } else {
      d = __builtin_amdgcn_smfmac_f32_16x16x32_bf16(kept, dense, d, positions, 0, 0);
    }
    sums = bit_cast<Array<float, 4>>(d);
  }
};
#else
inline constexpr bool kHasSparseMma = false;
template <DataType Type>
using SparseMma = Mma<Type, 16>;
#endif

}  // namespace ck_tile::arch
