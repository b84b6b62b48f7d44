#include "gemm/cost_model.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "ck_tile/ops/gemm/hopper_layout.hpp"
#include "gemm/schedule.hpp"

namespace ck::gemm {
namespace {

using ck_tile::ceil_div;
using ck_tile::HopperLayout;
using ck_tile::TileShape;
using std::int64_t;

constexpr int kLineBytes = 128;
constexpr int kSectorBytes = 32;

double megabytes(double elements, DataType type) { return elements * size_of(type) * 1e-6; }

double megabytes(const Operand& operand, int64_t batches) {
  const OperandView& view = operand.view;
  return megabytes(static_cast<double>(view.rows), operand.type) * static_cast<double>(view.depth) *
         static_cast<double>(view.batch_stride == 0 ? 1 : batches);
}

/// The blocks or clusters that fill the device. Large clusters leave a few units of each group
/// over.
int workers_of(const GemmSpec& spec, const Device& device) {
  const int cluster = spec.config.cluster.size();
  if (!is_hopper(spec.config)) return std::max(1, 2 * device.compute_units / cluster);
  return std::max(1,
                  (cluster > 2 ? device.compute_units * 10 / 11 : device.compute_units) / cluster);
}

/// How much of `tile` lies inside `size`, on average.
double filled(int64_t size, int tile) {
  return static_cast<double>(size) / static_cast<double>(ceil_div(size, tile) * tile);
}

/// Of rows that start `stride` elements apart, up to a cache line.
int alignment_of(int64_t stride, DataType type) {
  const int64_t bytes = stride * size_of(type) | kLineBytes;
  return static_cast<int>(bytes & -bytes);
}

double by_alignment(int alignment, double off_line, double off_sector) {
  if (alignment == kLineBytes) return 1;
  return alignment >= kSectorBytes ? off_line : off_sector;
}

double product_rate(const GemmSpec& spec, const Rates& rates) {
  const DataType type = spec.types.compute;
  if (type == DataType::f64) return rates.product_f64;
  if (type == DataType::f32) return rates.product_f32;
  if (type == DataType::i8) return rates.product_i8;
  if (!is_float8(type) || !is_hopper(spec.config)) {
    return rates.product_16_bit * (type == DataType::tf32 ? 2 : 1);
  }
  return rates.product_f8 * (spec.config.threads < 384 ? rates.promotion_stall : 1);
}

/// Limits that are close together slow each other, which a plain maximum would miss.
template <class... Times>
double slowest(Times... times) {
  return std::sqrt(std::sqrt((... + (times * times * times * times))));
}

}  // namespace

Effort count_effort(const GemmSpec& spec, std::span<const Matrices> gemms, const GemmHints* hints,
                    const Device& device) {
  const GemmSpec computed = as_computed(spec);
  const TileShape tile = computed.config.tile;
  const TileShape block = block_tile(computed.config);
  const ck_tile::Grid cluster = is_hopper(spec.config) ? computed.config.cluster : ck_tile::Grid{};
  const int workers = workers_of(spec, device);
  Effort effort{.a = {.sharers = cluster.n, .alignment = kLineBytes},
                .b = {.sharers = cluster.m, .alignment = kLineBytes},
                .store_alignment = alignment_of(gemms[0].c.row_stride, computed.types.c)};

  double tiles = 0;
  double steps = 0;
  for (const Matrices& gemm : gemms) {
    const ck_tile::TilePartition whole = gemm.whole_tiles(tile);
    const double its_steps = static_cast<double>(whole.whole_tiles) * std::max(1, whole.steps);
    const double rows = block.m * filled(gemm.c.rows, tile.m);
    const double cols = block.n * filled(gemm.c.cols, tile.n);
    tiles += whole.whole_tiles;
    steps += its_steps;
    effort.a.megabytes += its_steps * megabytes(rows * block.k, computed.types.a);
    effort.b.megabytes += its_steps * megabytes(cols * block.k, computed.types.b);
    effort.stored += its_steps * megabytes(rows * cols, computed.types.c);
    // A cooperative warpgroup whose rows all lie outside the output sits the tile out.
    const int share = computed.config.pipeline == ck_tile::Pipeline::hopper
                          ? block.m * 128 / computed.config.threads
                          : block.m;
    effort.multiplied +=
        its_steps * 1e-6 * block.n * block.k *
        static_cast<double>(std::min<int64_t>(block.m, ck_tile::round_up(gemm.c.rows, share)));
    effort.written +=
        megabytes(static_cast<double>(gemm.batches * gemm.c.rows * gemm.c.cols), computed.types.c);
    for (auto [operand, access, load] :
         {std::tuple{&gemm.a, computed.a, &effort.a}, std::tuple{&gemm.b, computed.b, &effort.b}}) {
      effort.read += megabytes(*operand, gemm.batches);
      if (reads_in_place(computed, *operand, access)) {
        load->alignment = std::min(
            load->alignment, alignment_of(access == Access::mn_major ? operand->view.k_stride
                                                                     : operand->view.row_stride,
                                          operand->type));
      } else {
        ++effort.copies;
        effort.copied += megabytes(*operand, gemm.batches);
      }
    }
  }
  for (double* mean :
       {&effort.a.megabytes, &effort.b.megabytes, &effort.stored, &effort.multiplied})
    *mean /= steps;
  effort.tiles = std::ceil(tiles / workers);
  effort.steps = effort.tiles * steps / tiles;
  effort.blocks = tiles / effort.tiles * spec.config.cluster.size();
  if (spec.grouped) return effort;

  ck_tile::TilePartition partition = gemms[0].whole_tiles(tile);
  if (hints != nullptr) partition = cut_tiles(partition, computed, *hints, workers);
  if (partition.runs > 0) {
    const double rounds = ceil_div(partition.whole_tiles, workers);
    const double run_rounds = ceil_div(partition.runs, workers);
    effort.parts = static_cast<double>(partition.runs) / partition.cut_tiles;
    effort.tiles = rounds + run_rounds;
    effort.steps =
        rounds * partition.steps + run_rounds * std::ceil(partition.steps / effort.parts);
    effort.blocks = steps / effort.steps * spec.config.cluster.size();
    effort.partial_sums = partition.slots() * effort.stored * spec.config.cluster.size() *
                          size_of(accumulator_of(spec.types.compute)) / size_of(spec.types.c);
  } else if (is_hopper(spec.config) && gemms[0].b.view.batch_stride == 0) {
    if (const int keepers = workers_keeping_b(partition, HopperLayout(computed).stages, workers)) {
      effort.tiles = std::ceil(tiles / keepers);
      effort.steps = effort.tiles * partition.steps;
      effort.b.megabytes /= effort.tiles;
    }
  }
  return effort;
}

double microseconds(const GemmSpec& spec, const Effort& effort, const Device& device,
                    const Rates& rates) {
  const GemmSpec computed = as_computed(spec);
  const TileShape block = block_tile(computed.config);
  const int cluster = spec.config.cluster.size();
  const double units = std::min<double>(effort.blocks, device.compute_units);

  double launch = rates.launch + units * rates.launch_for_each_unit;
  double product = effort.multiplied * product_rate(spec, rates) *
                   (1 + rates.throttling * units / device.compute_units);
  double shared = 0;
  double round_trip = rates.portable_round_trip / spec.config.prefetch;
  double load_factor = 1;
  double exposed_stores = effort.tiles;
  if (is_hopper(spec.config)) {
    const HopperLayout layout(computed);
    launch += (layout.leaves_room ? 0 : rates.launch_without_overlap) +
              (cluster > 1 ? rates.launch_of_clusters : 0);
    // Each band of 64 rows reads itself and all of B.
    shared =
        effort.multiplied * size_of(spec.types.a) * (1.0 / 64 + 1.0 / block.n) * rates.shared_read;
    round_trip = rates.step_round_trip / layout.stages;
    if (layout.ping_pong) exposed_stores = rates.ping_pong_stores;
  } else {
    // The blocks on a unit share it.
    const double crowding = std::ceil(effort.blocks / device.compute_units);
    launch += rates.portable_launch;
    product *= rates.portable_product * crowding;
    load_factor = (spec.a == Access::any ? rates.gathered_load : rates.portable_load) * crowding;
  }

  double unit_load = 0;
  double cache_load = 0;
  for (const Effort::Load& load : {effort.a, effort.b}) {
    const double requested =
        load.megabytes / load.sharers *
        by_alignment(load.alignment, rates.load_off_line, rates.load_off_sector);
    unit_load += requested * rates.unit_load + load.megabytes * rates.unit_multicast;
    cache_load += requested * rates.cache_load * effort.blocks;
  }

  const double step = slowest(product, shared, unit_load * load_factor, cache_load, round_trip);
  const double store =
      effort.stored * (spec.config.swap ? rates.unit_narrow_store
                                        : rates.unit_store * by_alignment(effort.store_alignment,
                                                                          rates.store_off_line,
                                                                          rates.store_off_sector)) +
      rates.tile;
  const double memory = (effort.read * rates.memory_read + effort.written * rates.memory_write) /
                        device.megabytes_per_microsecond;
  const double summing = effort.parts == 0 ? 0
                                           : rates.summing + effort.parts * rates.summing_a_part +
                                                 effort.partial_sums * rates.summing_a_megabyte;
  return launch +
         slowest(effort.steps * step + (exposed_stores - 1) * store,
                 effort.tiles * store * rates.hidden_store, memory) +
         store + summing + effort.copies * rates.copying + effort.copied * rates.copying_a_megabyte;
}

}  // namespace ck::gemm
