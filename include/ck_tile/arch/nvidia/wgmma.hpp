// Hopper's warpgroup matrix instruction.
#pragma once

#include "ck_tile/arch/nvidia/lanes.hpp"
#include "ck_tile/core/numeric.hpp"

namespace ck_tile::arch {

inline constexpr int kWarpgroupThreads = 128;
inline constexpr int kWgmmaRows = 64;
inline constexpr int kWgmmaDepthBytes = 32;

/// Describes a tile whose rows of `RowBytes` are swizzled as TMA leaves them. Adding n to the
/// result moves it on by 16 n bytes. `box_bytes` leads to the next columns of an MN-major tile.
template <int RowBytes>
  requires(RowBytes == 32 || RowBytes == 64 || RowBytes == 128)
CK_TILE_DEVICE uint64_t tile_descriptor(uint32_t address, uint32_t box_bytes) {
  constexpr uint64_t kSwizzle = RowBytes == 128 ? 1 : 4 - RowBytes / 32;
  constexpr uint64_t kEightRows = 8 * RowBytes;
  return (address & 0x3ffff) >> 4 | box_bytes >> 4 << 16 | kEightRows >> 4 << 32 | kSwizzle << 62;
}

CK_TILE_DEVICE void wgmma_begin() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
CK_TILE_DEVICE void wgmma_commit() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

/// Waits until at most `Groups` committed groups are still running.
template <int Groups>
CK_TILE_DEVICE void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Groups) : "memory");
}

/// Keeps the compiler from moving uses of the sums across a wait.
template <class Sum, int Count>
CK_TILE_DEVICE void pin(Array<Sum, Count>& sums) {
  CK_TILE_UNROLL
  for (int i = 0; i < Count; ++i) {
    if constexpr (is_same_v<Sum, float>) {
      asm volatile("" : "+f"(sums[i])::"memory");
    } else {
      asm volatile("" : "+r"(sums[i])::"memory");
    }
  }
}

/// Where sum `i` of a lane lies in the 16 rows that its warp holds.
CK_TILE_DEVICE Coord wgmma_sum_at(int lane, int i) {
  return {lane / 4 + i / 2 % 2 * 8, i / 4 * 8 + lane % 4 * 2 + i % 2};
}

/// Four lanes each hold two 16-bit sums of four chunks. Afterwards each holds a whole one.
CK_TILE_DEVICE Chunk gather_chunk(Chunk words) {
  CK_TILE_UNROLL
  for (int i = 0; i < 4; ++i) {
    const int bit = 1 + i / 2;
    const int low = i % 2 * (3 - bit);
    const bool is_high = (lane_id() & bit) != 0;
    const uint32_t got = exchange(is_high ? words[low] : words[low + bit], bit);
    words[low] = is_high ? got : words[low];
    words[low + bit] = is_high ? words[low + bit] : got;
  }
  return words;
}

// An asm statement spells out its operands, so each width has its own. Operands 0 to 2 are the
// descriptors and the flag, 3 to 6 the first four sums; these lists number the other sums.
// clang-format off
#define CK_TILE_N8(X)
#define CK_TILE_N16(X) CK_TILE_N8(X) X(7, 8, 9, 10)
#define CK_TILE_N24(X) CK_TILE_N16(X) X(11, 12, 13, 14)
#define CK_TILE_N32(X) CK_TILE_N24(X) X(15, 16, 17, 18)
#define CK_TILE_N40(X) CK_TILE_N32(X) X(19, 20, 21, 22)
#define CK_TILE_N48(X) CK_TILE_N40(X) X(23, 24, 25, 26)
#define CK_TILE_N56(X) CK_TILE_N48(X) X(27, 28, 29, 30)
#define CK_TILE_N64(X) CK_TILE_N56(X) X(31, 32, 33, 34)
#define CK_TILE_N72(X) CK_TILE_N64(X) X(35, 36, 37, 38)
#define CK_TILE_N80(X) CK_TILE_N72(X) X(39, 40, 41, 42)
#define CK_TILE_N88(X) CK_TILE_N80(X) X(43, 44, 45, 46)
#define CK_TILE_N96(X) CK_TILE_N88(X) X(47, 48, 49, 50)
#define CK_TILE_N104(X) CK_TILE_N96(X) X(51, 52, 53, 54)
#define CK_TILE_N112(X) CK_TILE_N104(X) X(55, 56, 57, 58)
#define CK_TILE_N120(X) CK_TILE_N112(X) X(59, 60, 61, 62)
#define CK_TILE_N128(X) CK_TILE_N120(X) X(63, 64, 65, 66)
#define CK_TILE_N136(X) CK_TILE_N128(X) X(67, 68, 69, 70)
#define CK_TILE_N144(X) CK_TILE_N136(X) X(71, 72, 73, 74)
#define CK_TILE_N152(X) CK_TILE_N144(X) X(75, 76, 77, 78)
#define CK_TILE_N160(X) CK_TILE_N152(X) X(79, 80, 81, 82)
#define CK_TILE_N168(X) CK_TILE_N160(X) X(83, 84, 85, 86)
#define CK_TILE_N176(X) CK_TILE_N168(X) X(87, 88, 89, 90)
#define CK_TILE_N184(X) CK_TILE_N176(X) X(91, 92, 93, 94)
#define CK_TILE_N192(X) CK_TILE_N184(X) X(95, 96, 97, 98)
#define CK_TILE_N200(X) CK_TILE_N192(X) X(99, 100, 101, 102)
#define CK_TILE_N208(X) CK_TILE_N200(X) X(103, 104, 105, 106)
#define CK_TILE_N216(X) CK_TILE_N208(X) X(107, 108, 109, 110)
#define CK_TILE_N224(X) CK_TILE_N216(X) X(111, 112, 113, 114)
#define CK_TILE_N232(X) CK_TILE_N224(X) X(115, 116, 117, 118)
#define CK_TILE_N240(X) CK_TILE_N232(X) X(119, 120, 121, 122)
#define CK_TILE_N248(X) CK_TILE_N240(X) X(123, 124, 125, 126)
#define CK_TILE_N256(X) CK_TILE_N248(X) X(127, 128, 129, 130)

// Each width, with the number of the operand that follows its sums.
#define CK_TILE_EACH_WIDTH(X, ...) \
  X(8, 7, __VA_ARGS__) X(16, 11, __VA_ARGS__) X(24, 15, __VA_ARGS__) \
  X(32, 19, __VA_ARGS__) X(40, 23, __VA_ARGS__) X(48, 27, __VA_ARGS__) \
  X(56, 31, __VA_ARGS__) X(64, 35, __VA_ARGS__) X(72, 39, __VA_ARGS__) \
  X(80, 43, __VA_ARGS__) X(88, 47, __VA_ARGS__) X(96, 51, __VA_ARGS__) \
  X(104, 55, __VA_ARGS__) X(112, 59, __VA_ARGS__) X(120, 63, __VA_ARGS__) \
  X(128, 67, __VA_ARGS__) X(136, 71, __VA_ARGS__) X(144, 75, __VA_ARGS__) \
  X(152, 79, __VA_ARGS__) X(160, 83, __VA_ARGS__) X(168, 87, __VA_ARGS__) \
  X(176, 91, __VA_ARGS__) X(184, 95, __VA_ARGS__) X(192, 99, __VA_ARGS__) \
  X(200, 103, __VA_ARGS__) X(208, 107, __VA_ARGS__) X(216, 111, __VA_ARGS__) \
  X(224, 115, __VA_ARGS__) X(232, 119, __VA_ARGS__) X(240, 123, __VA_ARGS__) \
  X(248, 127, __VA_ARGS__) X(256, 131, __VA_ARGS__)
// clang-format on

#define CK_TILE_NAME(i, j, k, l) ", %" #i ", %" #j ", %" #k ", %" #l
#define CK_TILE_FLOATS(i, j, k, l) \
  , "+f"(d[(i) - 3]), "+f"(d[(j) - 3]), "+f"(d[(k) - 3]), "+f"(d[(l) - 3])
#define CK_TILE_INTS(i, j, k, l) \
  , "+r"(d[(i) - 3]), "+r"(d[(j) - 3]), "+r"(d[(k) - 3]), "+r"(d[(l) - 3])
#define CK_TILE_PLAIN(majors) ""
#define CK_TILE_SCALED(majors) ", 1, 1"
#define CK_TILE_TRANSPOSED(majors) ", 1, 1, %" #majors " & 1, %" #majors " >> 1"
#define CK_TILE_WGMMA(n, majors, types, SUMS, TAIL)                                                \
  if constexpr (2 * Count == (n)) {                                                                \
    asm volatile("{.reg .pred p; setp.ne.b32 p, %2, 0; wgmma.mma_async.sync.aligned.m64n" #n types \
                 " {%3, %4, %5, %6" CK_TILE_N##n(CK_TILE_NAME) "}, %0, %1, p" TAIL(majors) ";}"    \
                 : "+l"(a), "+l"(b), "+r"(keep)SUMS(3, 4, 5, 6) CK_TILE_N##n(SUMS)                 \
                 : "n"(int{AMnMajor} + 2 * int{BMnMajor}));                                        \
  }

/// Starts d = A B, plus d unless `keep` is 0, for 64 rows, 2 `Count` columns and 32 bytes of K.
template <DataType Type, bool AMnMajor, bool BMnMajor, class Sum, int Count>
  requires(Count % 4 == 0 && Count <= 128 && (size_of(Type) == 2 || !(AMnMajor || BMnMajor)))
CK_TILE_DEVICE void wgmma(Array<Sum, Count>& d, uint64_t a, uint64_t b, int keep) {
  if constexpr (Type == DataType::f16) {
    CK_TILE_EACH_WIDTH(CK_TILE_WGMMA, "k16.f32.f16.f16", CK_TILE_FLOATS, CK_TILE_TRANSPOSED)
  } else if constexpr (Type == DataType::bf16) {
    CK_TILE_EACH_WIDTH(CK_TILE_WGMMA, "k16.f32.bf16.bf16", CK_TILE_FLOATS, CK_TILE_TRANSPOSED)
  } else if constexpr (Type == DataType::tf32) {
    CK_TILE_EACH_WIDTH(CK_TILE_WGMMA, "k8.f32.tf32.tf32", CK_TILE_FLOATS, CK_TILE_SCALED)
  } else if constexpr (Type == DataType::f8_ocp) {
    CK_TILE_EACH_WIDTH(CK_TILE_WGMMA, "k32.f32.e4m3.e4m3", CK_TILE_FLOATS, CK_TILE_SCALED)
  } else if constexpr (Type == DataType::bf8_ocp) {
    CK_TILE_EACH_WIDTH(CK_TILE_WGMMA, "k32.f32.e5m2.e5m2", CK_TILE_FLOATS, CK_TILE_SCALED)
  } else {
    static_assert(Type == DataType::i8);
    CK_TILE_EACH_WIDTH(CK_TILE_WGMMA, "k32.s32.s8.s8", CK_TILE_INTS, CK_TILE_PLAIN)
  }
}

// With A in registers, the four operands after the sums hold it, and operand 0 is not used.
#define CK_TILE_WGMMA_HELD(n, i, j, k, l, types, SUMS, tail)                                       \
  if constexpr (2 * Count == (n)) {                                                                \
    asm volatile("{.reg .pred p; setp.ne.b32 p, %2, 0; wgmma.mma_async.sync.aligned.m64n" #n types \
                 " {%3, %4, %5, %6" CK_TILE_N##n(CK_TILE_NAME) "}, {%" #i ", %" #j ", %" #k        \
                                                               ", %" #l "}, %1, p" tail ";}"       \
                 : "+r"(unused), "+l"(b), "+r"(keep)SUMS(3, 4, 5, 6) CK_TILE_N##n(SUMS)            \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]));                                    \
  }
#define CK_TILE_EACH_HELD_WIDTH(...)                   \
  CK_TILE_WGMMA_HELD(8, 7, 8, 9, 10, __VA_ARGS__)      \
  CK_TILE_WGMMA_HELD(16, 11, 12, 13, 14, __VA_ARGS__)  \
  CK_TILE_WGMMA_HELD(32, 19, 20, 21, 22, __VA_ARGS__)  \
  CK_TILE_WGMMA_HELD(64, 35, 36, 37, 38, __VA_ARGS__)  \
  CK_TILE_WGMMA_HELD(72, 39, 40, 41, 42, __VA_ARGS__)  \
  CK_TILE_WGMMA_HELD(128, 67, 68, 69, 70, __VA_ARGS__) \
  CK_TILE_WGMMA_HELD(136, 71, 72, 73, 74, __VA_ARGS__) \
  CK_TILE_WGMMA_HELD(256, 131, 132, 133, 134, __VA_ARGS__)

/// The same with A in registers, laid out as for `mma.sync`.
template <DataType Type, bool BMnMajor = (size_of(Type) == 2), class Sum, int Count>
CK_TILE_DEVICE void wgmma(Array<Sum, Count>& d, const Chunk& a, uint64_t b, int keep) {
  static_assert((Count & (Count - 1)) == 0 || Count == 36 || Count == 68);
  int unused = 0;
  if constexpr (Type == DataType::f16 && BMnMajor) {
    CK_TILE_EACH_HELD_WIDTH("k16.f32.f16.f16", CK_TILE_FLOATS, ", 1, 1, 1")
  } else if constexpr (Type == DataType::f16) {
    CK_TILE_EACH_HELD_WIDTH("k16.f32.f16.f16", CK_TILE_FLOATS, ", 1, 1, 0")
  } else if constexpr (Type == DataType::bf16 && BMnMajor) {
    CK_TILE_EACH_HELD_WIDTH("k16.f32.bf16.bf16", CK_TILE_FLOATS, ", 1, 1, 1")
  } else if constexpr (Type == DataType::bf16) {
    CK_TILE_EACH_HELD_WIDTH("k16.f32.bf16.bf16", CK_TILE_FLOATS, ", 1, 1, 0")
  } else if constexpr (Type == DataType::tf32) {
    CK_TILE_EACH_HELD_WIDTH("k8.f32.tf32.tf32", CK_TILE_FLOATS, ", 1, 1")
  } else {
    static_assert(Type == DataType::f8_ocp);
    CK_TILE_EACH_HELD_WIDTH("k32.f32.e4m3.e4m3", CK_TILE_FLOATS, ", 1, 1")
  }
}

// The operands after the sums are the positions, and two flags in one.
#define CK_TILE_WGMMA_SPARSE(n, i, j, types)                                                  \
  if constexpr (2 * Count == (n)) {                                                           \
    asm volatile(                                                                             \
        "{.reg .pred p; setp.ne.b32 p, %2, 0; wgmma.mma_async.sp.sync.aligned.m64n" #n types  \
        " {%3, %4, %5, %6" CK_TILE_N##n(CK_TILE_NAME) "}, %0, %1, %" #i ", %" #j              \
                                                      " & 1, p, 1, 1, 0, %" #j " >> 1;}"      \
        : "+l"(a), "+l"(b), "+r"(keep)CK_TILE_FLOATS(3, 4, 5, 6) CK_TILE_N##n(CK_TILE_FLOATS) \
        : "r"(positions), "n"(Pair + 2 * int{BMnMajor}));                                     \
  }
#define CK_TILE_EACH_SPARSE_WIDTH(types)   \
  CK_TILE_WGMMA_SPARSE(64, 35, 36, types)  \
  CK_TILE_WGMMA_SPARSE(128, 67, 68, types) \
  CK_TILE_WGMMA_SPARSE(256, 131, 132, types)

/// The same for a 2:4 sparse A, and twice the depth. Of each four lanes, the first or the second
/// `Pair` gives the positions.
template <DataType Type, bool BMnMajor, int Pair, int Count>
  requires(Count == 32 || Count == 64 || Count == 128)
CK_TILE_DEVICE void wgmma_sparse(Array<float, Count>& d, uint64_t a, uint64_t b, uint32_t positions,
                                 int keep) {
  if constexpr (Type == DataType::f16) {
    CK_TILE_EACH_SPARSE_WIDTH("k32.f32.f16.f16")
  } else {
    CK_TILE_EACH_SPARSE_WIDTH("k32.f32.bf16.bf16")
  }
}

}  // namespace ck_tile::arch
