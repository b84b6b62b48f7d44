// NVIDIA's `mma.sync`. `Mma` is described in ck_tile/ops/gemm/warp_gemm.hpp.
//
// A lane feeds whole chunks to the instructions, in an order along K that is not theirs but is the
// same for A and B.
#pragma once

#include "ck_tile/arch/nvidia/memory.hpp"
#include "ck_tile/core/numeric.hpp"

namespace ck_tile::arch {

inline constexpr DataType kWidenedFloat8 = DataType::f16;

CK_TILE_HOST_DEVICE constexpr bool has_mma(DataType type, int size) {
  return size == 16 && type != DataType::f32 && !is_float8(type);
}

template <DataType Type, int Size>
struct Mma {
  static constexpr int kSize = Size;
  static constexpr int kDepthChunks = 4;
  static constexpr int kAChunks = 2;
  static constexpr int kBChunks = 2;
  static constexpr int kSums = 8;
  static constexpr int kInstructions = 4;

  CK_TILE_DEVICE static Coord a_chunk(int lane, int i) { return {lane / 4 + 8 * i, lane % 4}; }
  CK_TILE_DEVICE static Coord b_chunk(int lane, int i) { return a_chunk(lane, i); }
  CK_TILE_DEVICE static constexpr Coord sum_at(int lane, int i) {
    return {lane / 4 + i / 2 % 2 * 8, i / 4 * 8 + lane % 4 * 2 + i % 2};
  }

  /// `ldmatrix` deals out words, and would tear an f64.
  static constexpr bool kLoadsMatrices = Type != DataType::f64;

  /// A fragment from shared memory, in the registers where the instructions want it. K is then in
  /// their own order, so the other operand must be loaded this way too. `at(Coord)` gives a chunk.
  /// If it is `Transposed`, it has 16 bits, and its rows in memory are its K: 32 of two chunks.
  template <bool IsA, bool Transposed = false, class At>
  CK_TILE_DEVICE static Array<Chunk, 2> load(int lane, At at) {
    const int matrix = lane / 8;
    const auto rows_of = [](int m) { return IsA ? m % 2 : m / 2; };
    const auto depth_of = [](int m) { return IsA ? m / 2 : m % 2; };
    Array<Chunk, 2> fragment;
    CK_TILE_UNROLL
    for (int k = 0; k < kDepthChunks; k += 2) {
      const Coord place = Transposed
                              ? Coord{8 * k + (8 * depth_of(matrix) + lane % 8), rows_of(matrix)}
                              : Coord{8 * rows_of(matrix) + lane % 8, k + depth_of(matrix)};
      const Chunk words = load_matrices<Transposed>(at(place));
      CK_TILE_UNROLL
      for (int m = 0; m < 4; ++m) fragment[rows_of(m)][k + depth_of(m)] = words[m];
    }
    return fragment;
  }

  template <class Sums>
  CK_TILE_DEVICE static void multiply(Sums& sums, const Array<Chunk, 2>& a,
                                      const Array<Chunk, 2>& b) {
    using Register = conditional_t<Type == DataType::f64, double, uint32_t>;
    constexpr int kHeld = kChunkBytes / sizeof(Register);
    const auto x = bit_cast<Array<Array<Register, kHeld>, 2>>(a);
    const auto y = bit_cast<Array<Array<Register, kHeld>, 2>>(b);
    CK_TILE_UNROLL
    for (int k = 0; k < kHeld; k += 2) {
      CK_TILE_UNROLL
      for (int half = 0; half < 2; ++half) {
        m16n8(&sums[4 * half], Array<Register, 4>{x[0][k], x[1][k], x[0][k + 1], x[1][k + 1]},
              Array<Register, 2>{y[half][k], y[half][k + 1]});
      }
    }
  }

  /// One instruction, on 16 rows by 8 columns.
  template <class Sum, class Register>
  CK_TILE_DEVICE static void m16n8(Sum* d, Array<Register, 4> a, Array<Register, 2> b) {
#define CK_TILE_MMA(depth, types, sum, in)                               \
  asm("mma.sync.aligned.m16n8k" depth ".row.col." types                  \
      " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : sum(d[0]), sum(d[1]), sum(d[2]), sum(d[3])                       \
      : in(a[0]), in(a[1]), in(a[2]), in(a[3]), in(b[0]), in(b[1]))
    if constexpr (Type == DataType::f16) {
      CK_TILE_MMA("16", "f32.f16.f16.f32", "+f", "r");
    } else if constexpr (Type == DataType::bf16) {
      CK_TILE_MMA("16", "f32.bf16.bf16.f32", "+f", "r");
    } else if constexpr (Type == DataType::tf32) {
      CK_TILE_MMA("8", "f32.tf32.tf32.f32", "+f", "r");
    } else if constexpr (Type == DataType::i8) {
      CK_TILE_MMA("32", "s32.s8.s8.s32", "+r", "r");
    } else {
#if __CUDA_ARCH__ >= 900
      CK_TILE_MMA("8", "f64.f64.f64.f64", "+d", "d");
#else
      CK_TILE_UNROLL
      for (int i = 0; i < 4; ++i) {
        asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+d"(d[i % 2 * 2]), "+d"(d[i % 2 * 2 + 1])
            : "d"(a[i]), "d"(b[i / 2]));
      }
#endif
    }
#undef CK_TILE_MMA
  }
};

inline constexpr bool kHasSparseMma = true;

/// As `Mma`, for an A whose chunks are as ck_tile/ops/sparse/operands.hpp describes. Two lanes
/// share each run of four of B. The instruction's run 2 i + u is run 4 u + 2 (i % 2) + i / 2 of K.
template <DataType Type>
struct SparseMma : Mma<Type, 16> {
  static constexpr int kBChunks = 4;
  static constexpr int kInstructions = 2;
  static constexpr bool kLoadsMatrices = false;

  CK_TILE_DEVICE static Coord a_chunk(int lane, int i) {
    return {lane / 4 + 8 * i, lane % 2 * 2 + lane / 2 % 2};
  }
  CK_TILE_DEVICE static Coord b_chunk(int lane, int i) {
    return {lane / 4 + i / 2 * 8, (lane & 2) + i % 2};
  }

  CK_TILE_DEVICE static void multiply(Array<float, 8>& sums, const Array<Chunk, 2>& a,
                                      const Array<Chunk, 4>& b) {
    const int odd = lane_id() % 2;
    const auto runs_of = [&](uint32_t word) { return word >> 4 * odd & 0x0f0f0f0f; };
    const uint32_t positions = runs_of(a[0][2]) | runs_of(a[0][3]) << 4;
    CK_TILE_UNROLL
    for (int half = 0; half < 2; ++half) {
      const auto dense = [&](int i) {
        const Chunk& chunk = b[2 * half + i % 2];
        return odd != 0 ? chunk[i / 2 * 2 + 1] : chunk[i / 2 * 2];
      };
      float* d = &sums[4 * half];
#define CK_TILE_SPARSE_MMA(types)                                                              \
  asm("mma.sp::ordered_metadata.sync.aligned.m16n8k32.row.col.f32." types                      \
      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9, %10, %11}, {%0, %1, %2, %3}, %12, 0;" \
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])                                         \
      : "r"(a[0][0]), "r"(a[1][0]), "r"(a[0][1]), "r"(a[1][1]), "r"(dense(0)), "r"(dense(1)),  \
        "r"(dense(2)), "r"(dense(3)), "r"(positions))
      if constexpr (Type == DataType::f16) {
        CK_TILE_SPARSE_MMA("f16.f16");
      } else {
        CK_TILE_SPARSE_MMA("bf16.bf16");
      }
#undef CK_TILE_SPARSE_MMA
    }
  }
};

}  // namespace ck_tile::arch
