// The constants of the cost model, in microseconds unless they are ratios. `calibration/` fits
// them.
#pragma once

namespace ck::gemm {

struct Rates {
  // Once for each launch.
  double launch = 0.24;
  double launch_without_overlap = 0.389;
  double launch_of_clusters = 0.106;
  double launch_for_each_unit = 0.00234;

  // A million products on one unit.
  double product_16_bit = 0.26;
  double product_f8 = 0.115;
  double product_i8 = 0.164;
  double product_f32 = 3.14;
  double product_f64 = 3.77;
  /// The share that a lone warpgroup adds by waiting for its own instructions.
  double stall_in_f64 = 1.31;
  double stall_in_f8 = 1.42;
  double stall_in_stores = 0.735;
  double stall_in_steps = 1.95;
  /// Over `product_16_bit`'s share, where A passes through registers.
  double held_product = 1.25;

  /// From a stage's release to its next use.
  double step_round_trip = 1.98;
  /// The ratio to that where the operands are already in L2.
  double prefetched_round_trip = 0.71;
  /// The least time of a step.
  double step = 0.21;
  // A megabyte, for one unit.
  double shared_read = 7.26;
  double unit_load = 0.122;
  double unit_multicast = 8.18;
  double unit_store = 13.1;
  double unit_narrow_store = 57.6;
  double unit_held_store = 20;
  /// The weight of all a block's stores, as a limit of their own beside the loop.
  double hidden_store = 1.09;
  double tile = 0.571;

  /// A row of a box that crosses the matrix's edge.
  double zero_fill = 0.000869;
  /// A row of a box, and its cost over that where it starts off a line or off a sector.
  double request = 0.00123;
  double request_off_line = 1.57;
  double request_off_sector = 2.16;
  /// What remains of a block's waits where a second block shares its unit.
  double two_blocks = 0.489;

  // An epilogue's steps on a million accumulators, for one unit.
  double light_step = 13.1;
  double matrix_step = 22.5;
  double activation = 23.3;
  /// Over that of steps that are compiled in.
  double interpreting = 4.65;

  // A megabyte, for the whole device.
  double cache_load = 0.0958;
  /// The share of that for each further block that a load is multicast to.
  double cache_multicast = 0.0975;
  /// Over the time at the memory's peak bandwidth.
  double memory_read = 1.11;
  double memory_write = 0.905;
  /// The cost over that of aligned rows, where rows start off a line or off a sector.
  double load_off_line = 1.19;
  double load_off_sector = 2.09;
  double store_off_line = 1.12;
  double store_off_sector = 1.31;
  /// The same where TMA cannot store.
  double store_by_threads = 2.93;

  // The second kernel of a split, and the kernel that copies an operand.
  double summing = 0.918;
  double summing_a_part = 0.0893;
  double summing_a_megabyte = 0.724;
  double copying = 1.39;
  double copying_a_megabyte = 0.932;
  double transposing_a_megabyte = 0.615;

  // The portable kernels, whose rates come last. Most are ratios to the Hopper kernels'.
  double portable_launch = 0.25;
  double portable_product = 2.81;
  double portable_load = 5.01;
  double portable_store = 2.72;
  double portable_store_by_elements = 4.04;
  /// For each tile, and for each of the waves on a unit.
  double portable_tile = 0.554;
  double portable_wave = 0.125;
  /// Over Hopper's time for the same steps.
  double portable_steps = 1.01;
  /// For a million results of one wave: its stores, its steps over a unit's, and each matrix.
  double store_of_a_wave = 256;
  double steps_of_a_wave = 12.8;
  double matrix_of_a_wave = 1.28e+03;
  /// A million elements on one unit, and in one wave.
  double gathered_element = 451;
  double gathered_by_a_wave = 607;
  double portable_shared_read = 20.1;
  // The parts of their round trip: memory, a wave's products, and each byte that a thread fetches.
  double portable_round_trip = 0.35;
  double product_of_a_wave = 2.81;
  double fetched_byte = 0.00672;
  // The same for those that copy straight to shared memory.
  double async_product = 1.93;
  double async_load = 0.709;
  double async_round_trip = 0.743;
  double async_step = 0.328;
  double async_product_of_a_wave = 6.58;
  double async_byte = 0.000901;

  // The direct kernels.
  double direct_launch = 0.726;
  double direct_round_trip = 0.227;
  /// Added to that for each of the first two megabytes, which are less and less likely in L2.
  double direct_miss = 0.341;
  /// A unit's instructions for a million bytes in chunks, and for a million elements.
  double direct_chunk = 10.6;
  double direct_element = 97.3;
  /// Over the time of Hopper's products, and a lone wave's time over a whole unit's.
  double direct_product = 1.09;
  double direct_lone_wave = 3.24;
  /// A unit's cache, for a megabyte in chunks, and for a million elements in each direction.
  double direct_load = 11.1;
  double direct_along_k = 37.7;
  double direct_across_k = 33.1;
  double direct_cache_load = 0.137;
  double direct_memory = 1.44;
  /// For each tile, each wave on a unit, and a million results on a unit.
  double direct_tile = 0.486;
  double direct_wave = 0.0268;
  double direct_store = 7.94;
  double direct_epilogue = 5.44;
  /// A million results for a lone wave, and the latency of the Ds.
  double direct_lone_store = 426;
  double direct_fetching = 0.103;
};

}  // namespace ck::gemm
