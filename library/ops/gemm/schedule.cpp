#include "ops/gemm/schedule.hpp"

#include <algorithm>
#include <cstdint>

#include "ck_tile/ops/gemm/hopper/layout.hpp"

namespace ck::gemm {
namespace {

using ck_tile::GemmSpec;
using ck_tile::TilePartition;
using std::int64_t;

/// The last `tiles` tiles are dealt to `runs` runs.
struct Cut {
  int64_t tiles = 0;
  int64_t runs = 0;
};

int64_t slot_bytes(const GemmSpec& spec) {
  return int64_t{spec.config.tile.m} * spec.config.tile.n *
         size_of(ck_tile::accumulator_of(spec.types.compute));
}

Cut stream_k(const TilePartition& whole, int64_t blocks, int64_t full_waves) {
  return {std::min<int64_t>(whole.whole_tiles, whole.whole_tiles % blocks + full_waves * blocks),
          blocks};
}

/// Cuts the last, partial, wave of tiles if that saves more than adding the parts up costs. Times
/// are counted in the bytes that a block could load meanwhile.
Cut cut_if_worthwhile(const TilePartition& whole, const GemmSpec& spec, int workers) {
  constexpr int kShortestRun = 4;
  constexpr int64_t kSecondKernelCost = 128 << 10;
  constexpr int64_t kCostOfAPartialByte = 6;
  constexpr int kLeastGainFraction = 8;
  // A portable kernel's step waits for its loads, however few bytes they bring.
  constexpr int64_t kRoundTripCost = 64 << 10;

  const int64_t tiles = whole.whole_tiles % workers;
  if (tiles == 0) return {};
  int64_t runs = std::min<int64_t>(workers, tiles * whole.steps / kShortestRun);
  // Runs that straddle tiles would each be at another K, and share no operands in L2.
  runs -= runs % tiles;
  if (runs <= tiles) return {};

  const ck_tile::TileShape block = ck_tile::block_tile(spec.config);
  const int64_t step_cost = std::max(int64_t{block.m + block.n} * block.k * size_of(spec.types.a),
                                     is_hopper(spec.config) ? 0 : kRoundTripCost);

  const int64_t gain = (whole.steps - ck_tile::ceil_div(tiles * whole.steps, runs)) * step_cost -
                       kSecondKernelCost -
                       kCostOfAPartialByte * runs * slot_bytes(spec) /
                           (int64_t{workers} * spec.config.cluster.size());
  // Idle units lend their power and bandwidth to the busy ones, so a small gain is none.
  const int64_t uncut_steps = ck_tile::ceil_div<int64_t>(whole.whole_tiles, workers) * whole.steps;
  return gain * kLeastGainFraction / step_cost > uncut_steps ? Cut{tiles, runs} : Cut{};
}

Cut wanted_cut(const TilePartition& whole, const GemmSpec& spec, const GemmHints& hints,
               int workers, int64_t slot_limit) {
  const int64_t tiles = whole.whole_tiles;
  const int blocks = hints.stream_k_blocks > 0 ? hints.stream_k_blocks : workers;
  if (hints.split_k > 1) {
    return {tiles, tiles * std::min<int64_t>({hints.split_k, whole.steps, slot_limit / tiles - 1})};
  }
  if (hints.stream_k > 0) return stream_k(whole, blocks, hints.stream_k - 1);
  if (hints.split_k == 1) return {};
  if (hints.stream_k < 0 && spec.config.reduction != ck_tile::Reduction::linear) {
    return stream_k(whole, blocks, 0);
  }
  return cut_if_worthwhile(whole, spec, workers);
}

}  // namespace

int band_rows(const Matrices& matrices, const GemmSpec& computed) {
  // Large operands are shared in L2, by a whole wave of tiles. Small ones stay there anyway, and
  // what counts is that the few blocks whose requests the hardware merges share both.
  constexpr int64_t kSmallBytes = 16 << 20;
  const bool small = matrices.a.view.depth <=
                     kSmallBytes / size_of(computed.types.a) / (matrices.c.rows + matrices.c.cols);
  return std::max(1, (small ? 4 * block_tile(computed.config).m : 2048) / computed.config.tile.m);
}

TilePartition cut_tiles(TilePartition whole, const GemmSpec& spec, const GemmHints& hints,
                        int workers) {
  constexpr int64_t kPartialSumLimit = (256 << 20) - (1 << 20);  // Leaves room for the counters.
  if (whole.whole_tiles == 0 || whole.steps < 2 || is_direct(spec.config)) return whole;
  const int64_t slot_limit = kPartialSumLimit / slot_bytes(spec);
  Cut cut = wanted_cut(whole, spec, hints, workers, slot_limit);
  cut.runs = std::min({cut.runs, cut.tiles * whole.steps, slot_limit - cut.tiles});
  if (cut.runs < 2 || cut.tiles % cut.runs == 0 ||
      cut.tiles * whole.steps > TilePartition::kCountLimit) {
    return whole;
  }
  whole.cut_tiles = static_cast<int>(cut.tiles);
  whole.whole_tiles -= whole.cut_tiles;
  whole.runs = static_cast<int>(cut.runs);
  return whole;
}

int workers_needed(const TilePartition& partition, int workers) {
  const int items = partition.items();
  // A cut was planned for all of them: with fewer, some would get one more whole tile.
  if (partition.runs > 0 || items <= workers) return std::min(items, workers);
  return ck_tile::ceil_div(items, ck_tile::ceil_div(items, workers));
}

int workers_keeping_b(const TilePartition& partition, int stages, int workers) {
  constexpr int kLeastGainFraction = 8;
  const int fewer = workers - workers % partition.tile_cols;
  if (partition.runs > 0 || partition.steps > stages || partition.items() <= workers || fewer == 0)
    return 0;
  const int rounds = ck_tile::ceil_div(partition.items(), workers);
  return ck_tile::ceil_div(partition.items(), fewer) <= rounds + rounds / kLeastGainFraction ? fewer
                                                                                             : 0;
}

int assign_workers(ck_tile::HopperProblem& problem, const GemmSpec& computed, int workers,
                   bool shares_b) {
  TilePartition& partition = problem.partition;
  const int stages = ck_tile::HopperLayout(computed).stages;
  const int keepers = shares_b ? workers_keeping_b(partition, stages, workers) : 0;
  if (keepers == 0) return workers_needed(partition, workers);
  partition.band_rows = 1;
  problem.stages_keeping_b = stages - stages % partition.steps;
  return keepers;
}

int summing_blocks(const TilePartition& partition, ck_tile::TileShape tile, int units) {
  // One wave of blocks, since finding a tile's parts costs more than adding a few of them.
  const int wave = 5 * units;
  const int most = ck_tile::ceil_div(tile.m * tile.n, ck_tile::SumPartialsArgs::kElementsPerBlock);
  return partition.cut_tiles * std::clamp(wave / partition.cut_tiles, 1, most);
}

std::size_t partial_sum_bytes(const TilePartition& partition, const GemmSpec& spec) {
  return partition.slots() * slot_bytes(spec);
}

}  // namespace ck::gemm
