// The portable GEMM kernel for small matrices. Each wave reads its fragments straight from global
// memory, and computes the whole tile over its own share of K.
#pragma once

#include "ck_tile/core/values.hpp"
#include "ck_tile/ops/gemm/args.hpp"
#include "ck_tile/ops/gemm/block_gemm.hpp"
#include "ck_tile/ops/gemm/store.hpp"
#include "ck_tile/ops/gemm/tiles.hpp"

namespace ck_tile {

/// An operand in global memory from `k` on, read as the tiles of tiles.hpp are. No load needs a
/// branch: a row beyond the view repeats the last, and what lies beyond its K is read as zero.
template <class Convert, Access How>
struct GlobalTile {
  using Source = typename Convert::Source;
  using Elements = typename Convert::Elements;
  const OperandView& view;
  int k;

  CK_TILE_DEVICE Chunk read(int first_row, int row, int chunk) const {
    const int depth = static_cast<int>(view.depth);
    const int first = k + chunk * Elements::kSize;
    const Source* line = static_cast<const Source*>(view.data) +
                         min(first_row + row, static_cast<int>(view.rows) - 1) * view.row_stride;
    if constexpr (How == Access::k_major) {
      const Chunk value = Convert::apply(
          *reinterpret_cast<const Bytes<sizeof(Elements)>*>(line + (first < depth ? first : 0)));
      return zip([&](uint32_t word) { return first < depth ? word : 0; }, value);
    } else {
      const Chunk value = Convert::apply(generate<Elements::kSize>(
          [&](int i) { return line[min(first + i, depth - 1) * view.k_stride]; }));
      constexpr int kElementBytes = kChunkBytes / Elements::kSize;
      const int valid_bytes = min(depth - first, Elements::kSize) * kElementBytes;
      return generate<Chunk::kSize>([&](int i) {
        const int bytes = valid_bytes - 4 * i;
        return value[i] & (bytes <= 0 ? 0 : (bytes == 2 ? 0xffffU : ~0U));
      });
    }
  }
};

/// For operands of two bytes or more. M, N and K are within `TilePartition::kCountLimit`.
/// Neighbouring lanes store neighbouring rows, so with `swap` they coalesce at any alignment.
template <GemmSpec Given, class Epilogue = NoEpilogue>
class DirectGemm {
  static constexpr GemmSpec kSpec = as_computed(Given);
  static constexpr TileShape kTile = kSpec.config.tile;
  static constexpr int kWaves = kSpec.config.threads / arch::kWaveSize;
  static constexpr int kWaveDepth = kTile.k / kWaves;
  /// f64's matrix instruction needs a sixth of the loads that FMAs do.
  static constexpr DataType kCompute = kSpec.types.compute == DataType::f32 &&
                                               !arch::has_mma(DataType::f32, 16) &&
                                               arch::has_mma(DataType::f64, 16)
                                           ? DataType::f64
                                           : kSpec.types.compute;
  using Warp = WarpGemm<GemmTypes{kSpec.types.a, kSpec.types.b, kSpec.types.c, kCompute}>;
  using Wave = BlockGemm<Warp, TileShape{kTile.m, kTile.n, kWaveDepth}, arch::kWaveSize>;
  template <DataType Type, Access How>
  using Operand =
      GlobalTile<Conversion<scalar_t<Type>, scalar_t<kCompute>, typename Warp::Operand>, How>;
  using Output = scalar_t<kSpec.types.c>;
  using Run = Array<float, max(2, min(8, kTile.m* kTile.n / kSpec.config.threads))>;

 public:
  using Args = WithEpilogue<GemmArgs, Epilogue>;
  static constexpr int kThreads = kSpec.config.threads;
  /// Otherwise NVIDIA's assembler saves registers, and has few loads in flight.
  static constexpr int kMinBlocks = max(1, 384 / kThreads);
  /// The padding moves each row to other banks.
  using Shared = Array<Array<Array<float, kTile.n + 4>, kTile.m>, kWaves>;

  CK_TILE_DEVICE static void run(const Args& given, Shared& shared) {
    const GemmArgs& args = gemm_of(given);
    CK_TILE_ROLLED
    for (int tile = arch::block_id(); tile < args.partition.whole_tiles;
         tile += arch::block_count()) {
      const TilePosition at = args.partition.position(tile);
      multiply(gemm_of(arch::reread(given)).views, at, shared[arch::wave_id()]);
      arch::block_barrier();
      store(arch::reread(given), at, shared);
      arch::block_barrier();
    }
  }

 private:
  template <class Share>
  CK_TILE_DEVICE static void multiply(const GemmViews& views, TilePosition at, Share& share) {
    const int depth = static_cast<int>(views.a.depth);
    const auto a = views.a.from<scalar_t<kSpec.types.a>>(at.batch, at.row * kTile.m, 0, depth);
    const auto b = views.b.from<scalar_t<kSpec.types.b>>(at.batch, at.col * kTile.n, 0, depth);
    const Wave wave;
    typename Wave::Sums sums{};
    arch::await_earlier_kernels();
    CK_TILE_ROLLED
    for (int k = arch::wave_id() * kWaveDepth; k < depth; k += kTile.k) {
      const Operand<kSpec.types.a, kSpec.a> from_a{a, k};
      const Operand<kSpec.types.b, kSpec.b> from_b{b, k};
      if constexpr (Warp::kInstructions == 0) {  // FMAs lack the registers for a whole step.
        wave.multiply(sums, from_a, from_b);
      } else {
        const auto rows = wave.load_a(from_a);
        const auto columns = wave.load_b(from_b);
        arch::wave_barrier();  // No product waits for its loads before all have started.
        wave.multiply(sums, rows, columns);
      }
    }
    wave.for_each_sum(sums,
                      [&](Coord in, auto sum) { share[in.row][in.col] = static_cast<float>(sum); });
  }

  CK_TILE_DEVICE static void store(const Args& args, TilePosition position, const Shared& shared) {
    const auto tile =
        OutputTile::of<Output>(gemm_of(args).views.c, position.batch, position.row * kTile.m,
                               position.col * kTile.n, kSpec.config.swap);
    const int end = static_cast<int>(ceil_div(min<int64_t>(kTile.n, tile.view.cols), Run::kSize));
    CK_TILE_ROLLED
    for (int i = arch::thread_id(); i < end * kTile.m; i += kThreads) {
      const Coord at{i % kTile.m, i / kTile.m * Run::kSize};
      const auto part = [&](int wave) {
        return *reinterpret_cast<const Run*>(&shared[wave][at.row][at.col]);
      };
      Run total = part(0);
      CK_TILE_UNROLL
      for (int wave = 1; wave < kWaves; ++wave) total = total + part(wave);
      finish_run<Output>(args, tile, at, total);
    }
  }
};

}  // namespace ck_tile
