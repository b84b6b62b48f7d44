#include "ops/gemm/cost_model.hpp"

#include <algorithm>
#include <cmath>

#include "ck_tile/ops/gemm/hopper/layout.hpp"
#include "ops/gemm/footprint.hpp"
#include "ops/gemm/schedule.hpp"
#include "runtime/tensors.hpp"

namespace ck::gemm {
namespace {

using ck_tile::ceil_div;
using ck_tile::HopperLayout;
using ck_tile::TilePartition;
using ck_tile::TileShape;
using std::int64_t;

constexpr int kLineBytes = 128;
constexpr int kSectorBytes = 32;
constexpr double kPrefetchedMegabytes = 8;

double megabytes(double elements, DataType type) { return elements * size_of(type) * 1e-6; }

double megabytes(const Operand& operand, int64_t batches) {
  const OperandView& view = operand.view;
  return megabytes(static_cast<double>(view.rows), operand.type) * static_cast<double>(view.depth) *
         static_cast<double>(view.batch_stride == 0 ? 1 : batches);
}

/// Of a portable kernel. Asking the runtime would load every candidate, so its registers are
/// guessed.
int blocks_on_a_unit(const GemmSpec& spec, const Device& device) {
  const Footprint taken = footprint(spec);
  if (is_direct(spec.config)) {
    const int registers = 40 + spec.config.tile.m * spec.config.tile.n / 32 +
                          taken.fetched_bytes / (spec.b == Access::any ? 2 : 4);
    return std::max(1, device.registers / (registers * spec.config.threads));
  }
  const int transposed = int{spec.a == Access::mn_major} + int{spec.b == Access::mn_major};
  const int for_loads = spec.config.async ? 24 : 10 * transposed + taken.fetched_bytes / 2;
  const int registers = 44 + taken.sum_bytes / 3 + for_loads;
  return std::max(1, std::min(device.registers / (registers * spec.config.threads),
                              device.shared_bytes / taken.shared_bytes));
}

/// The blocks or clusters that fill the device. Large clusters leave a few units of each group
/// over.
int workers_of(const GemmSpec& spec, const Device& device) {
  const int cluster = spec.config.cluster.size();
  if (!is_hopper(spec.config))
    return std::max(1, blocks_on_a_unit(spec, device) * device.compute_units / cluster);
  return std::max(1,
                  (cluster > 2 ? device.compute_units * 10 / 11 : device.compute_units) / cluster);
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
  if (is_float8(type) && is_hopper(spec.config)) return rates.product_f8;
  return rates.product_16_bit * (type == DataType::tf32 ? 2 : 1);
}

/// Limits that are close together slow each other, which a plain maximum would miss.
template <class... Times>
double slowest(Times... times) {
  const auto square = [](double x) { return x * x; };
  return std::sqrt(std::sqrt(std::sqrt((... + square(square(square(times)))))));
}

/// Adds what one GEMM moves in all.
void count_traffic(const GemmSpec& computed, const Matrices& gemm, Effort& effort) {
  const auto count = [&](const Operand& operand, Access access, Effort::Load& load) {
    const double size = megabytes(operand, gemm.batches);
    const OperandView& view = operand.view;
    effort.read += size;
    if (reads_in_place(computed, operand, access)) {
      load.runs_along_k = access != Access::mn_major && view.k_stride == 1;
      const int64_t leading = load.runs_along_k ? view.row_stride : view.k_stride;
      load.alignment = std::min(load.alignment, alignment_of(leading, operand.type));
    } else {
      ++effort.copies;
      (operand.has_layout(access) ? effort.copied : effort.transposed) += size;
    }
  };
  count(gemm.a, computed.a, effort.a);
  count(gemm.b, computed.b, effort.b);
  effort.written +=
      megabytes(static_cast<double>(gemm.batches * gemm.c.rows * gemm.c.cols), computed.types.c);
}

/// Adds what a block does in one step of this GEMM, `weight` times.
void count_step(const GemmSpec& computed, const Matrices& gemm, const TilePartition& whole,
                double weight, Effort& effort) {
  const ck_tile::GemmConfig& config = computed.config;
  const TileShape block = block_tile(config);
  const double rows = static_cast<double>(gemm.c.rows) / (1.0 * whole.tile_rows * config.cluster.m);
  const double cols = static_cast<double>(gemm.c.cols) / (1.0 * whole.tile_cols * config.cluster.n);
  const int halves = computed.gated ? 2 : 1;
  effort.a.megabytes += weight * megabytes(rows * block.k, computed.types.a);
  effort.b.megabytes += weight * halves * megabytes(cols * block.k, computed.types.b);
  effort.stored += weight * megabytes(rows * cols, computed.types.c);
  const double depth = static_cast<double>(gemm.a.view.depth) / std::max(1, whole.steps);
  effort.depth += weight * depth;
  if (is_hopper(config)) {
    const auto requests = [&](const ck_tile::HopperOperand& tile, double present) {
      return tile.mn_major ? std::ceil(present * tile.element_bytes / tile.box_row_bytes()) * depth
                           : present;
    };
    const HopperLayout layout(computed);
    effort.a.requests += weight * requests(layout.a, rows);
    effort.b.requests += weight * halves * requests(layout.b, cols);
  }
  const auto filled = [&](Access access, double present, int whole_side) {
    if (access == Access::k_major) return depth < block.k ? present / std::max(1, whole.steps) : 0;
    const double boxes = std::ceil(present / 64);
    return boxes * (block.k - depth) + (present < std::min(64, whole_side) ? depth : 0);
  };
  effort.zero_filled +=
      weight * (filled(computed.a, rows, block.m) + filled(computed.b, cols, block.n));
  // A cooperative warpgroup whose rows all lie outside the output sits the tile out.
  const bool some_sit_out = config.pipeline == ck_tile::Pipeline::hopper && gemm.c.rows < block.m;
  const int multiplied_rows = some_sit_out ? ck_tile::round_up(static_cast<int>(gemm.c.rows),
                                                               block.m * 128 / config.threads)
                                           : block.m;
  effort.multiplied += weight * halves * 1e-6 * multiplied_rows * block.n * block.k;
}

/// Corrects `effort` for the tiles that are cut along K.
void count_cut(const GemmSpec& spec, const TilePartition& partition, int workers, Effort& effort) {
  const double rounds = ceil_div(partition.whole_tiles, workers);
  const double run_rounds = ceil_div(partition.runs, workers);
  const double all_steps = effort.blocks * effort.steps;
  effort.parts = static_cast<double>(partition.runs) / partition.cut_tiles;
  effort.tiles = rounds + run_rounds;
  effort.steps = rounds * partition.steps + run_rounds * std::ceil(partition.steps / effort.parts);
  effort.blocks = all_steps / effort.steps;
  effort.partial_sums = partition.slots() * effort.stored * spec.config.cluster.size() *
                        size_of(accumulator_of(spec.types.compute)) / size_of(spec.types.c);
}

double memory_microseconds(const Effort& effort, const Device& device, const Rates& rates) {
  return (effort.read * rates.memory_read + effort.written * rates.memory_write) /
         device.megabytes_per_microsecond;
}

double copying_microseconds(const Effort& effort, const Rates& rates) {
  return effort.copies * rates.copying + effort.copied * rates.copying_a_megabyte +
         effort.transposed * rates.transposing_a_megabyte;
}

/// For a million accumulators on one unit.
double epilogue_rate(const EpilogueWork& work, const Rates& rates) {
  return (work.light_steps * rates.light_step + work.matrices * rates.matrix_step +
          work.activations * rates.activation) *
         (work.is_interpreted ? rates.interpreting : 1);
}

double direct_microseconds(const GemmSpec& computed, const Effort& effort, const Device& device,
                           const Rates& rates) {
  const TileShape tile = computed.config.tile;
  const double waves = computed.config.threads / 32.0;
  const double busy_waves = std::ceil(effort.depth / tile.k * waves);
  // Of one wave's step, in millions of elements.
  double issuing = 0;
  double reading = 0;
  double cached = 0;
  const auto count = [&](const Effort::Load& load, Access access, int rows) {
    const double elements = 1e-6 * rows * tile.k / waves;
    const bool is_gathered = access == Access::any;
    issuing += elements * (is_gathered ? rates.direct_element
                                       : rates.direct_chunk * size_of(computed.types.a));
    const double gathering = load.runs_along_k ? rates.direct_along_k : rates.direct_across_k;
    reading +=
        load.megabytes * (is_gathered ? gathering / size_of(computed.types.a) : rates.direct_load);
    cached += load.megabytes * rates.direct_cache_load * effort.blocks;
  };
  count(effort.a, computed.a, tile.m);
  count(effort.b, computed.b, tile.n);
  issuing += effort.multiplied / waves * product_rate(computed, rates) * rates.direct_product;

  const double crowding = std::ceil(effort.blocks / device.compute_units);
  const double round_trip =
      rates.direct_round_trip + rates.direct_miss * std::min(effort.read, 2.0);
  const double step = slowest(round_trip + issuing * rates.direct_lone_wave,
                              issuing * busy_waves * crowding, reading * crowding, cached);
  const double results = effort.stored / size_of(computed.types.c);
  const double steps = rates.direct_epilogue * epilogue_rate(effort.epilogue, rates);
  const double store =
      rates.direct_tile + (steps > 0 ? rates.direct_fetching : 0) +
      results / waves * (rates.direct_lone_store + steps) * rates.direct_lone_wave +
      crowding * (waves * rates.direct_wave + results * (rates.direct_store + steps));
  return rates.direct_launch + copying_microseconds(effort, rates) +
         slowest(effort.steps * step + effort.tiles * store,
                 memory_microseconds(effort, device, rates) * rates.direct_memory);
}

}  // namespace

EpilogueWork epilogue_work(const GemmProblem& problem) {
  EpilogueWork work;
  for (const InputTensor& d : problem.ds) {
    const std::size_t last = d.lengths.size() - 1;
    ++(stride_of(d, last) != 0 && stride_of(d, last - 1) != 0 ? work.matrices : work.light_steps);
  }
  for (const EpilogueStep& step : problem.epilogue) {
    if (reads_a_d(step.kind)) continue;
    ++(step.kind == StepKind::scale || step.kind == StepKind::relu ? work.light_steps
                                                                   : work.activations);
  }
  return work;
}

Effort count_effort(const GemmSpec& spec, std::span<const Matrices> gemms, const GemmHints* hints,
                    const EpilogueWork& epilogue, const Device& device) {
  const GemmSpec computed = as_computed(spec);
  const ck_tile::Grid cluster = is_hopper(spec.config) ? computed.config.cluster : ck_tile::Grid{};
  const int workers = workers_of(spec, device);
  Effort effort{
      .a = {.sharers = cluster.n, .alignment = kLineBytes},
      .b = {.sharers = cluster.m, .alignment = kLineBytes},
      .store_alignment = alignment_of(gemms[0].c.row_stride, computed.types.c),
      .stores_by_threads = !stores_in_vectors(gemms[0].c, gemms[0].batches, computed.types.c),
      .epilogue = epilogue};

  TilePartition partition{};
  double tiles = 0;
  double steps = 0;
  for (const Matrices& gemm : gemms) {
    partition = gemm.whole_tiles(computed.config.tile);
    const double its_steps =
        static_cast<double>(partition.whole_tiles) * std::max(1, partition.steps);
    tiles += partition.whole_tiles;
    steps += its_steps;
    count_traffic(computed, gemm, effort);
    count_step(computed, gemm, partition, its_steps, effort);
  }
  for (double* mean :
       {&effort.a.megabytes, &effort.b.megabytes, &effort.stored, &effort.multiplied,
        &effort.zero_filled, &effort.depth, &effort.a.requests, &effort.b.requests}) {
    *mean /= steps;
  }
  effort.tiles = std::ceil(tiles / workers);
  effort.steps = effort.tiles * steps / tiles;
  effort.blocks = tiles / effort.tiles * spec.config.cluster.size();
  effort.read += epilogue.matrices * effort.written;
  if (spec.grouped) return effort;

  if (hints != nullptr && !spec.gated) partition = cut_tiles(partition, computed, *hints, workers);
  if (partition.runs > 0) {
    count_cut(spec, partition, workers, effort);
  } else if (is_hopper(spec.config) && effort.tiles > 1 && gemms[0].b.view.batch_stride == 0) {
    if (const int keepers = workers_keeping_b(partition, HopperLayout(computed).stages, workers)) {
      effort.tiles = std::ceil(tiles / keepers);
      effort.steps = effort.tiles * partition.steps;
      effort.b.megabytes /= effort.tiles;
      effort.b.requests /= effort.tiles;
    }
  }
  return effort;
}

double interpreting_microseconds(const GemmSpec& spec) {
  constexpr double kForEachSumOfAThread = 0.06;
  const TileShape block = block_tile(spec.config);
  const int warpgroups_in_turn =
      spec.config.pipeline == ck_tile::Pipeline::hopper_ping_pong ? 2 : 1;
  return kForEachSumOfAThread * block.m * block.n * warpgroups_in_turn / spec.config.threads;
}

double microseconds(const GemmSpec& spec, const Effort& effort, const Device& device,
                    const Rates& rates) {
  const GemmSpec computed = as_computed(spec);
  if (is_direct(spec.config)) return direct_microseconds(computed, effort, device, rates);
  const TileShape block = block_tile(computed.config);
  const int cluster = spec.config.cluster.size();
  const double units = std::min<double>(effort.blocks, device.compute_units);

  double launch = rates.launch + units * rates.launch_for_each_unit;
  double product = effort.multiplied * product_rate(spec, rates);
  double shared = 0;
  double round_trip = rates.portable_round_trip / spec.config.prefetch;
  double load_factor = 1;
  double exposed_stores = effort.tiles;
  double store_factor = 1;
  double store_by_threads = rates.store_by_threads;
  double narrow_store = rates.unit_narrow_store;
  double tile = rates.tile;
  double finished = effort.stored / size_of(spec.types.c);
  if (is_hopper(spec.config)) {
    const HopperLayout layout(computed);
    launch += (layout.leaves_room ? 0 : rates.launch_without_overlap) +
              (cluster > 1 ? rates.launch_of_clusters : 0);
    // Each band of 64 rows reads itself and all of B.
    shared = effort.multiplied * size_of(spec.types.a) * (1.0 / 64 + 1.0 / layout.width()) *
             rates.shared_read;
    round_trip = rates.step_round_trip / layout.stages;
    if (layout.leaves_room && effort.read < kPrefetchedMegabytes)
      round_trip *= rates.prefetched_round_trip;
    // These loops wait for their own instructions, and other warpgroups must fill the gaps.
    const int at_once = layout.ping_pong ? 1 : layout.consumers;
    if (layout.in_f64) product *= 1 + rates.stall_in_f64 / at_once;
    if (is_float8(spec.types.compute)) product *= 1 + rates.stall_in_f8 / at_once;
    if (layout.holds_a) {
      product *= rates.held_product;
      narrow_store = rates.unit_held_store;
    }
    if (layout.ping_pong) exposed_stores = 1;
    store_factor = 1 + rates.stall_in_stores / at_once;
    // Steps run on all accumulators, also beyond the output.
    finished = effort.multiplied / block.k * (1 + rates.stall_in_steps / at_once) / store_factor;
    round_trip += effort.zero_filled * rates.zero_fill;
    if (layout.leaves_room && effort.tiles > 1) {
      round_trip *= rates.two_blocks;
      exposed_stores = 1 + (exposed_stores - 1) * rates.two_blocks;
    }
  } else {
    // The blocks on a unit share it.
    const double crowding = std::ceil(effort.blocks / device.compute_units);
    launch += rates.portable_launch;
    store_factor = rates.portable_store * crowding;
    store_by_threads = rates.portable_store_by_elements;
    tile = rates.portable_tile + rates.portable_wave * crowding * spec.config.threads / 32;
    product *= (spec.config.async ? rates.async_product : rates.portable_product) * crowding;
    load_factor = (spec.config.async ? rates.async_load : rates.portable_load) * crowding;
    // Each wave reads the rows and columns of its own square part.
    const double waves = spec.config.threads / 32.0;
    shared = megabytes(std::sqrt(waves * block.m * block.n) * block.k, spec.types.compute) *
             rates.portable_shared_read * crowding;
    // A wave's own instructions come one after another.
    const double of_a_wave = product / crowding / waves;
    const double fetched = footprint(spec).fetched_bytes;
    if (spec.config.async) {
      round_trip = slowest(rates.async_round_trip / std::max(1, spec.config.buffers - 1),
                           rates.async_step + of_a_wave * rates.async_product_of_a_wave +
                               fetched * rates.async_byte);
    } else {
      round_trip +=
          of_a_wave * rates.product_of_a_wave + rates.fetched_byte * fetched / spec.config.prefetch;
    }
    tile += finished / waves *
                (rates.store_of_a_wave +
                 rates.steps_of_a_wave * epilogue_rate(effort.epilogue, rates)) +
            effort.epilogue.matrices * finished / waves * rates.matrix_of_a_wave;
    finished *= rates.portable_steps;
    // Gathering costs as much beyond the matrices as inside them.
    if (spec.a == Access::any)
      round_trip += 1e-6 * (block.m + block.n) * block.k *
                    (rates.gathered_element * crowding + rates.gathered_by_a_wave / waves);
  }

  double unit_load = 0;
  double cache_load = 0;
  double requesting = 0;
  for (const Effort::Load& load : {effort.a, effort.b}) {
    const double requested =
        load.megabytes / load.sharers *
        by_alignment(load.alignment, rates.load_off_line, rates.load_off_sector);
    unit_load += requested * rates.unit_load + load.megabytes * rates.unit_multicast;
    cache_load += requested * (1 + (load.sharers - 1) * rates.cache_multicast) * rates.cache_load *
                  effort.blocks;
    requesting += load.requests / load.sharers * rates.request *
                  by_alignment(load.alignment, rates.request_off_line, rates.request_off_sector);
  }

  const double step = slowest(product, shared, unit_load * load_factor, cache_load, requesting,
                              round_trip, rates.step);
  const double ragged_store =
      effort.stores_by_threads
          ? store_by_threads
          : by_alignment(effort.store_alignment, rates.store_off_line, rates.store_off_sector);
  const double store_rate = spec.config.swap ? narrow_store : rates.unit_store * ragged_store;
  const double finishing = effort.parts == 0 ? finished * epilogue_rate(effort.epilogue, rates) : 0;
  const double store = (effort.stored * store_rate + finishing) * store_factor + tile;
  const double memory = memory_microseconds(effort, device, rates);
  const double summing = effort.parts == 0 ? 0
                                           : rates.summing + effort.parts * rates.summing_a_part +
                                                 effort.partial_sums * rates.summing_a_megabyte;
  return launch +
         slowest(effort.steps * step + (exposed_stores - 1) * store,
                 effort.tiles * store * rates.hidden_store, memory) +
         store + summing + copying_microseconds(effort, rates);
}

}  // namespace ck::gemm
