// The constants of the cost model, in microseconds unless they are ratios. `calibration/` fits
// them.
#pragma once

namespace ck::gemm {

struct Rates {
  // Once for each launch.
  double launch = 0.465;
  double launch_without_overlap = 1.29;
  double launch_for_each_block_of_a_cluster = 0.00129;
  double launch_for_each_unit = 0.00452;
  double memory_latency = 0.0091;

  // A million products on one unit.
  double product_16_bit = 0.226;
  double product_f8 = 0.16;
  double product_i8 = 0.14;
  double product_f32 = 4.5;
  double product_f64 = 5;
  /// How much a device whose units all multiply slows its clock.
  double throttling = 0.363;
  /// The time of an f8 product with two warpgroups over that with three.
  double promotion_stall = 1.05;

  // One step along K.
  double step = 0.0222;
  /// Divided by the stages.
  double step_round_trip = 1.86;
  // A megabyte, for one unit.
  double shared_read = 6.64;
  double unit_load = 2.09;
  double unit_multicast = 4.58;
  double unit_store = 14.3;
  double unit_narrow_store = 155;
  /// The share of a tile's store that ping-pong does not hide.
  double exposed_store = 0.000883;
  double tile = 0.0671;

  // A megabyte, for the whole device.
  double cache_load = 0.11;
  /// Over the time at the memory's peak bandwidth.
  double memory_read = 0.781;
  double memory_write = 0.753;
  /// The cost of a load over that of an aligned one, where rows start off a line or off a sector.
  double off_line = 1.03;
  double off_sector = 2.01;

  // The second kernel of a split, and the kernel that copies an operand.
  double summing = 0.92;
  double summing_a_part = 0.114;
  double summing_a_megabyte = 0.822;
  double copying = 1.5;
  double copying_a_megabyte = 0.9;

  // The portable kernels, over the Hopper kernels.
  double portable_launch = 1.73;
  double portable_product = 5.94;
  double portable_load = 5.52;
  double gathered_load = 45.6;
  double portable_round_trip = 0.72;
};

}  // namespace ck::gemm
