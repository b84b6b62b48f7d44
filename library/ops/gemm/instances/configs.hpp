// The tiles and pipelines of the GEMM instances. K is given for 16-bit operands: a tile is as many
// bytes deep in every type. Order matters: an `add_gemm_*` factory takes the first with its tile.
#pragma once

#include <array>
#include <cstdint>

#include "ck/config.h"
#include "ck_tile/ops/gemm/config.hpp"
#include "ops/built.hpp"

namespace ck::gemm {

enum class Layouts : std::uint8_t { all, tn, tt, row_major_a, preshuffled, any_b, any };

/// The least used types that have a row in a full build. All types have all of Hopper's plain
/// and grouped rows.
enum class Usage : std::uint8_t { rare, common, main };

struct Row {
  ck_tile::GemmConfig config;
  Layouts layouts = Layouts::all;
  /// The smallest build that has it. In `core` and `minimal`, table.cpp picks the types.
  Tier tier = Tier::full;
  Usage usage = Usage::main;
};

using enum ck_tile::Pipeline;
using enum ck_tile::Reduction;
using enum Layouts;
using enum Tier;
using Usage::common;
using Usage::rare;

/// Beside Hopper's kernels the portable ones are a fallback, and fewer of them will do.
constexpr Usage unless_hopper(Usage usage, Usage on_hopper) {
  return kBuildsOnlyHopper ? on_hopper : usage;
}

#if defined(CK_PLATFORM_NVIDIA)
inline constexpr int kOneWave = 32;
#else
inline constexpr int kOneWave = 64;
#endif

constexpr ck_tile::GemmConfig direct_tile(ck_tile::TileShape tile, int threads) {
  return {.tile = tile, .pipeline = direct, .threads = threads, .swap = true};
}

// clang-format off

/// A width that is no multiple of 32 suits only `tn`: TMA would load a row-major B in slivers.
inline constexpr std::array kHopper{
    // The tiles that CK's factories name.
    Row{{.tile = {256, 256, 64}, .pipeline = hopper, .cluster = {2, 1}}, all, core},
    Row{{.tile = {256, 128, 64}, .pipeline = hopper}, all, core},
    Row{{.tile = {128, 128, 64}, .pipeline = hopper}, all, core, rare},
    Row{{.tile = {128, 64, 64}, .pipeline = hopper}, all, core},
    // Large problems. One of the widths will fill the last wave.
    Row{{.tile = {128, 256, 64}, .pipeline = hopper}},
    Row{{.tile = {128, 512, 64}, .pipeline = hopper, .cluster = {1, 2}}},
    Row{{.tile = {256, 320, 64}, .pipeline = hopper, .cluster = {1, 2}}, all, core},
    Row{{.tile = {256, 208, 64}, .pipeline = hopper, .cluster = {2, 1}}, tn},
    Row{{.tile = {192, 128, 64}, .pipeline = hopper, .threads = 384}},
    Row{{.tile = {192, 256, 64}, .pipeline = hopper, .threads = 384, .cluster = {1, 2}}},
    Row{{.tile = {192, 384, 64}, .pipeline = hopper, .threads = 384, .cluster = {1, 2}}},
    // Several tiles to a block, whose stores hide behind the next tile's loop.
    Row{{.tile = {256, 192, 64}, .pipeline = hopper_ping_pong, .cluster = {2, 1}}, all, core},
    Row{{.tile = {128, 384, 64}, .pipeline = hopper_ping_pong, .cluster = {1, 2}}},
    Row{{.tile = {256, 384, 64}, .pipeline = hopper_ping_pong, .cluster = {2, 2}}},
    Row{{.tile = {128, 192, 64}, .pipeline = hopper_ping_pong, .buffers = 4}},
    Row{{.tile = {256, 176, 64}, .pipeline = hopper_ping_pong, .cluster = {2, 1}}, tn},
    Row{{.tile = {256, 160, 64}, .pipeline = hopper_ping_pong, .cluster = {2, 1}}},
    Row{{.tile = {256, 128, 64}, .pipeline = hopper_ping_pong, .cluster = {2, 1}}},
    Row{{.tile = {128, 128, 64}, .pipeline = hopper_ping_pong}},
    // At most one wave. Small tiles need their loads shared, or room for the next kernel's block.
    Row{{.tile = {256, 160, 64}, .pipeline = hopper, .threads = 128, .cluster = {4, 1}}},
    Row{{.tile = {256, 256, 64}, .pipeline = hopper, .cluster = {2, 2}}, all, core},
    Row{{.tile = {128, 384, 64}, .pipeline = hopper, .cluster = {1, 4}}},
    Row{{.tile = {128, 96, 64}, .pipeline = hopper, .threads = 128, .cluster = {2, 1}}},
    Row{{.tile = {128, 128, 64}, .pipeline = hopper, .cluster = {1, 2}}},
    Row{{.tile = {128, 128, 64}, .pipeline = hopper, .threads = 128, .cluster = {2, 1}}},
    Row{{.tile = {128, 96, 64}, .pipeline = hopper}},
    Row{{.tile = {128, 64, 64}, .pipeline = hopper, .buffers = 4}},
    Row{{.tile = {64, 128, 64}, .pipeline = hopper, .threads = 128, .buffers = 4}},
    Row{{.tile = {64, 64, 64}, .pipeline = hopper, .threads = 128, .buffers = 6}},
    Row{{.tile = {64, 48, 64}, .pipeline = hopper, .threads = 128, .buffers = 7}, tn},
    Row{{.tile = {64, 32, 64}, .pipeline = hopper, .threads = 128, .buffers = 8}},
    Row{{.tile = {64, 16, 64}, .pipeline = hopper, .threads = 128, .buffers = 10}},
    // Few rows.
    Row{{.tile = {8, 64, 64}, .pipeline = hopper, .threads = 128, .buffers = 11, .swap = true}},
    Row{{.tile = {16, 64, 64}, .pipeline = hopper, .threads = 128, .buffers = 10, .swap = true}, all, core},
    Row{{.tile = {16, 128, 64}, .pipeline = hopper, .threads = 128, .buffers = 5, .swap = true}},
    Row{{.tile = {32, 64, 64}, .pipeline = hopper, .threads = 128, .buffers = 8, .swap = true}},
    Row{{.tile = {32, 128, 64}, .pipeline = hopper, .threads = 128, .buffers = 5, .swap = true}},
};

/// For f32 and f64, whose sums take twice the registers. The first also serves groups.
inline constexpr std::array kHopperInF64{
    Row{{.tile = {128, 64, 64}, .pipeline = hopper}, tn, core, rare},
    Row{{.tile = {128, 96, 64}, .pipeline = hopper}, tn},
    Row{{.tile = {64, 64, 64}, .pipeline = hopper, .threads = 128, .buffers = 6}, tn},
    Row{{.tile = {16, 64, 64}, .pipeline = hopper, .threads = 128, .buffers = 10, .swap = true}, tn},
};

/// For tf32 with a row-major B, such as images whose channels are first, without a copy.
inline constexpr std::array kHopperHeld{
    Row{{.tile = {128, 128, 64}, .pipeline = hopper, .swap = true}, tt, core, rare},
    Row{{.tile = {256, 128, 64}, .pipeline = hopper, .swap = true}, tt},
    Row{{.tile = {64, 128, 64}, .pipeline = hopper, .buffers = 4, .swap = true}, tt},
};

inline constexpr std::array kHopperGrouped{
    Row{{.tile = {128, 256, 64}, .pipeline = hopper}, all, core},
    Row{{.tile = {128, 512, 64}, .pipeline = hopper, .cluster = {1, 2}}},
    Row{{.tile = {128, 128, 64}, .pipeline = hopper}},
    Row{{.tile = {64, 256, 64}, .pipeline = hopper_ping_pong}},
    // Narrow or small groups.
    Row{{.tile = {128, 64, 64}, .pipeline = hopper}},
    Row{{.tile = {64, 128, 64}, .pipeline = hopper_ping_pong}},
    Row{{.tile = {64, 64, 64}, .pipeline = hopper, .threads = 128, .buffers = 6}},
};

/// For groups that only the device knows.
inline constexpr std::array kHopperIndirect{
    Row{{.tile = {128, 256, 64}, .pipeline = hopper}, all, core},
    Row{{.tile = {128, 128, 64}, .pipeline = hopper_ping_pong}},
    Row{{.tile = {64, 256, 64}, .pipeline = hopper_ping_pong}},
};

/// N counts the output's columns, so each multiplies twice as many.
inline constexpr std::array kHopperGated{
    Row{{.tile = {256, 128, 64}, .pipeline = hopper, .cluster = {2, 1}}, row_major_a, core},
    Row{{.tile = {256, 96, 64}, .pipeline = hopper_ping_pong, .cluster = {2, 1}}, row_major_a},
    Row{{.tile = {128, 128, 64}, .pipeline = hopper}, row_major_a},
    Row{{.tile = {128, 64, 64}, .pipeline = hopper_ping_pong}, row_major_a},
    Row{{.tile = {64, 64, 64}, .pipeline = hopper, .threads = 128, .buffers = 4}, row_major_a},
    Row{{.tile = {64, 32, 64}, .pipeline = hopper, .threads = 128, .buffers = 6}, row_major_a},
};

/// NVIDIA's units have half the registers of AMD's, and compute a large tile in parts.
/// On gfx908, sums have a register file to themselves, which those of 256 x 256 would fill.
constexpr ck_tile::GemmConfig large(ck_tile::GemmConfig config) {
#if defined(CK_PLATFORM_NVIDIA)
  config.cluster = {config.tile.m / 128, config.tile.n / 128};
  config.threads = 256;
#endif
  if (kBuildsGfx908 && config.tile.n == 256) config.cluster = {2, 1};
  return config;
}

/// For operands of one and two bytes.
inline constexpr std::array kNarrow{
    Row{large({.tile = {256, 256, 32}, .threads = 512}), all, core},
    Row{large({.tile = {256, 128, 32}}), all, core},
    Row{{.tile = {128, 128, 32}}, all, core, rare},
    Row{{.tile = {128, 64, 32}}, all, core, common},
    // One buffer, for a deeper tile.
    Row{{.tile = {128, 128, 64}, .buffers = 1}, tn, core},
    Row{{.tile = {128, 128, 64}, .buffers = 1, .instruction = 32}, tn, minimal},
    Row{{.tile = {128, 128, 64}, .pipeline = interwave, .buffers = 1}, tn, core},
    Row{large({.tile = {256, 128, 32}, .pipeline = ping_pong, .threads = 512}), tn, core},
    Row{{.tile = {128, 128, 32}, .async = true}, tn, core},
    // Bound by memory: few rows, and many loads in flight.
    Row{{.tile = {16, 128, 64}, .buffers = 1, .prefetch = 3}, tn, core, common},
    Row{{.tile = {128, 128, 32}, .reduction = tree}, all, minimal},
    Row{{.tile = {128, 128, 32}, .reduction = atomic}, all, minimal},
    Row{{.tile = {128, 128, 32}, .prefetch = 2}, preshuffled},
    Row{{.tile = {64, 128, 32}, .prefetch = 2}, preshuffled, core, common},
    Row{{.tile = {32, 128, 64}, .prefetch = 2}, preshuffled},
};

/// On NVIDIA, for 16-bit operands. Its loads transpose, so that every layout copies straight to
/// shared memory. A wave's part of the first is 64 x 64, which halves the reads of that memory.
inline constexpr std::array kAsync{
    Row{{.tile = {128, 128, 64}, .threads = 128, .async = true}, all, core},
};

inline constexpr std::array kMoreAsync{
    Row{{.tile = {128, 128, 32}, .threads = 128, .buffers = 3, .async = true}},
    Row{{.tile = {128, 64, 64}, .threads = 128, .buffers = 3, .async = true}},
    Row{{.tile = {64, 128, 64}, .threads = 128, .buffers = 3, .async = true}},
    Row{{.tile = {64, 64, 64}, .threads = 128, .buffers = 4, .async = true}},
    Row{{.tile = {64, 32, 64}, .threads = 128, .buffers = 4, .async = true}},
    Row{{.tile = {32, 128, 64}, .threads = 128, .buffers = 4, .async = true}},
    Row{{.tile = {32, 64, 128}, .threads = 128, .buffers = 4, .async = true}},
    Row{{.tile = {32, 32, 128}, .threads = 128, .buffers = 4, .async = true}},
    Row{{.tile = {16, 64, 128}, .threads = 128, .buffers = 4, .async = true}},
};

/// For small problems, and batches of them. `any` reads element by element, and saves the copies.
inline constexpr std::array kDirect{
    Row{direct_tile({16, 16, 32}, kOneWave), tn, core},
    Row{direct_tile({16, 16, 512}, 256), tn},
    Row{direct_tile({32, 32, 256}, 256), any_b, core},
    Row{direct_tile({32, 32, 32}, kOneWave), any},
    Row{direct_tile({32, 32, 128}, 128), any},
    Row{direct_tile({16, 16, 128}, 128), any, core, rare},
    Row{direct_tile({16, 16, 1024}, 512), any},
};

inline constexpr std::array kNarrowDirect{
    Row{direct_tile({32, 32, 128}, 128), tn},
    Row{direct_tile({32, 32, 768}, 256), tn},
    Row{direct_tile({64, 32, 32}, kOneWave), tn},
    Row{direct_tile({64, 32, 32}, kOneWave), any_b},
};

/// A build for Hopper alone leaves out the `kMore` tables. The fewer tiles a problem has, the
/// smaller and deeper they should be.
inline constexpr std::array kMoreNarrow{
    Row{{.tile = {256, 128, 32}, .buffers = 3, .async = true}, tn},
    Row{{.tile = {96, 128, 64}, .buffers = 1}, tn, full, common},
    Row{{.tile = {64, 128, 32}}, all, full, common},
    Row{{.tile = {64, 128, 64}, .buffers = 1}, all, full, common},
    Row{{.tile = {128, 64, 64}, .buffers = 1}, all, full, common},
    Row{{.tile = {64, 64, 32}}, all, full, common},
    Row{{.tile = {64, 64, 64}}, all, full, common},
    Row{{.tile = {64, 64, 128}, .buffers = 1}, all, full, common},
    // Few rows and many columns.
    Row{{.tile = {32, 256, 32}}, all, full, common},
    Row{{.tile = {32, 128, 64}}, all, full, common},
    Row{{.tile = {16, 128, 64}}, all, full, common},
    // Too small to fill the device otherwise.
    Row{{.tile = {64, 32, 64}}, all, full, common},
    Row{{.tile = {64, 32, 128}}, all, full, common},
    Row{{.tile = {32, 64, 64}}, all, full, common},
    Row{{.tile = {32, 64, 64}, .pipeline = interwave, .buffers = 1, .prefetch = 4}, tn},
    Row{{.tile = {32, 64, 128}}, all, full, common},
    Row{{.tile = {32, 32, 64}, .threads = 128}, all, full, common},
    Row{{.tile = {32, 32, 128}, .threads = 128}, all, full, common},
    Row{{.tile = {16, 64, 64}, .threads = 128}, all, full, common},
    Row{{.tile = {16, 64, 128}, .threads = 128}, all, full, common},
    Row{{.tile = {16, 32, 128}, .threads = 64}, all, full, common},
    Row{{.tile = {32, 16, 128}, .threads = 64}, all, full, common},
};

/// f16 only, for the `add_gemm_wavelet_*` factories.
inline constexpr std::array kWavelet{
    Row{large({.tile = {256, 256, 32}, .threads = 512, .cluster = {2, 1}, .loader_threads = 256}), tn, core},
    Row{large({.tile = {256, 128, 32}, .threads = 512, .loader_threads = 256}), tn, core},
    Row{{.tile = {128, 128, 32}, .loader_threads = 256}, tn, core},
    Row{{.tile = {128, 64, 32}, .loader_threads = 256}, tn, core},
};

/// For operands of four and eight bytes.
inline constexpr std::array kWide{
    Row{{.tile = {64, 64, 64}}, all, core, rare},
    Row{{.tile = {128, 64, 64}, .buffers = 1}},
    Row{{.tile = {64, 64, 64}, .reduction = tree}, tn, core},
    Row{{.tile = {64, 64, 64}, .reduction = atomic}, tn, core},
};

inline constexpr std::array kMoreWide{
    Row{{.tile = {128, 128, 32}}},
    Row{{.tile = {64, 128, 64}, .buffers = 1}},
    Row{{.tile = {32, 128, 64}}},
    Row{{.tile = {32, 32, 64}, .threads = 128}},
    Row{{.tile = {16, 128, 64}}},
    Row{{.tile = {16, 64, 64}, .threads = 128}},
};

inline constexpr std::array kNarrowGrouped{
    Row{{.tile = {128, 64, 32}}, all, core, common},
    Row{{.tile = {32, 64, 64}}},
};

inline constexpr std::array kMoreNarrowGrouped{
    Row{{.tile = {64, 128, 32}}},
    Row{{.tile = {16, 64, 64}, .threads = 128}},
};

inline constexpr std::array kWideGrouped{
    Row{{.tile = {64, 64, 64}}},
};

// These interpret any chain of built-in steps, and so need no compiler at run time.
inline constexpr std::array kHopperFused{
    Row{{.tile = {128, 128, 64}, .pipeline = hopper_ping_pong}, tn, core, common},
    Row{{.tile = {64, 128, 64}, .pipeline = hopper, .threads = 128, .buffers = 4}},
    Row{{.tile = {16, 64, 64}, .pipeline = hopper, .threads = 128, .buffers = 10, .swap = true}, tn, core, common},
};

inline constexpr std::array kNarrowFused{
    Row{{.tile = {128, 128, 32}}, tn, core},
    Row{{.tile = {128, 64, 32}}, all, full, common},
    Row{{.tile = {32, 64, 64}}, tn},
    Row{{.tile = {128, 64, 32}, .reduction = tree}, tn, core},
};

inline constexpr std::array kWideFused{
    Row{{.tile = {64, 64, 64}}, tn},
};

inline constexpr std::array kNarrowGated{
    Row{{.tile = {128, 64, 32}}, row_major_a, core},
    Row{{.tile = {32, 64, 64}}, row_major_a},
};

// clang-format on

}  // namespace ck::gemm
