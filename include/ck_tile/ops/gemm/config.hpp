// The value that a GEMM kernel is a template on. It holds choices; the rest is computed.
#pragma once

#include "ck_tile/core/numeric.hpp"

namespace ck_tile {

struct TileShape {
  int m;
  int n;
  int k;
  bool operator==(const TileShape&) const = default;
};

/// A grid of waves or blocks over a tile.
struct Grid {
  int m = 1;
  int n = 1;
  CK_TILE_HOST_DEVICE constexpr int size() const { return m * n; }
  bool operator==(const Grid&) const = default;
};

enum class Pipeline : uint8_t {
  intrawave,         ///< Each wave mixes its own transfers with its matrix instructions.
  interwave,         ///< A wave multiplies at high priority while the others transfer.
  ping_pong,         ///< The two halves of a block take turns to transfer and to multiply.
  hopper,            ///< TMA feeds warpgroups that share one tile (cooperative).
  hopper_ping_pong,  ///< TMA feeds two warpgroups that take turns, each with its own tile.
  direct,            ///< Waves share out K, and read their fragments from global memory.
};

/// How the parts of a tile that was cut along K are added.
enum class Reduction : uint8_t {
  linear,  ///< In order, by a second kernel.
  tree,    ///< In fixed pairs, by whichever block of a pair finishes last.
  atomic,  ///< In order of arrival, so that the last bits vary between runs.
};

struct GemmConfig {
  TileShape tile;
  Pipeline pipeline = Pipeline::intrawave;
  /// The threads that multiply.
  int threads = 256;
  /// The blocks that share the tile. On Hopper they form a cluster, and share their loads.
  Grid cluster = {};
  /// K tiles in shared memory. 0 means two in the portable pipelines, and all that fit on Hopper.
  int buffers = 0;

  // The portable pipelines only:
  /// K tiles on their way through registers.
  int prefetch = 1;
  /// Copy straight to shared memory, where the target and the operand allow it.
  bool async = false;
  /// Threads that only load, and leave the others only to multiply.
  int loader_threads = 0;
  /// The rows and columns of a matrix instruction, where the target has that size.
  int instruction = 16;
  Reduction reduction = Reduction::linear;

  // The Hopper and direct pipelines only:
  /// Compute the transpose. On Hopper, a small M is then the instruction's narrow side.
  bool swap = false;

  bool operator==(const GemmConfig&) const = default;
};

struct GemmTypes {
  DataType a;
  DataType b = a;
  DataType c = a;
  /// What A and B are rounded to before they are multiplied.
  DataType compute = size_of(a) < size_of(b) ? b : a;
  bool operator==(const GemmTypes&) const = default;
};

/// How a kernel reads an operand, seen as rows (M of A, N of B) by K.
enum class Access : uint8_t {
  any,          ///< Element by element, whatever its strides and packing.
  k_major,      ///< In aligned chunks along K.
  mn_major,     ///< In aligned vectors across rows.
  preshuffled,  ///< Straight into registers; B only.
};

struct GemmSpec {
  GemmTypes types;
  Access a;
  Access b;
  GemmConfig config;
  bool grouped = false;
  /// A and B may each be merged with a second tensor as they are read. It needs `Access::any`.
  bool combines = false;
  /// On Hopper: A holds only the half of a 2:4 sparse matrix that is kept.
  bool sparse = false;
  /// On Hopper: a warpgroup brings A's rows, each from anywhere.
  bool gathers = false;
  /// B has a gate's columns and then as many others, and the tile counts the output's.
  bool gated = false;
  /// On Hopper: the groups are a table in device memory.
  bool indirect = false;
  /// On Hopper: the room for scales in each stage.
  int scale_bytes = 0;
  bool operator==(const GemmSpec&) const = default;
};

CK_TILE_HOST_DEVICE constexpr bool is_hopper(const GemmConfig& config) {
  return config.pipeline == Pipeline::hopper || config.pipeline == Pipeline::hopper_ping_pong;
}

CK_TILE_HOST_DEVICE constexpr bool is_direct(const GemmConfig& config) {
  return config.pipeline == Pipeline::direct;
}

/// The part of the tile that one block computes.
CK_TILE_HOST_DEVICE constexpr TileShape block_tile(const GemmConfig& config) {
  return {config.tile.m / config.cluster.m, config.tile.n / config.cluster.n, config.tile.k};
}

/// The GEMM that the kernel computes: with `swap`, Cᵀ = Bᵀ Aᵀ.
CK_TILE_HOST_DEVICE constexpr GemmSpec as_computed(GemmSpec spec) {
  if (!spec.config.swap) return spec;
  const GemmSpec given = spec;
  spec.a = given.b;
  spec.b = given.a;
  spec.config.tile = {given.config.tile.n, given.config.tile.m, given.config.tile.k};
  spec.config.cluster = {given.config.cluster.n, given.config.cluster.m};
  return spec;
}

}  // namespace ck_tile
