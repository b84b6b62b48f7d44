// The constants of the cost model, in microseconds unless they are ratios. `calibration/` fits
// them.
#pragma once

namespace ck::gemm {

struct Rates {
  // Once for each launch.
  double launch = 0.709;
  double launch_without_overlap = 0.466;
  double launch_of_clusters = 0.209;
  double launch_for_each_unit = 0.00217;

  // A million products on one unit.
  double product_16_bit = 0.172;
  double product_f8 = 0.16;
  double product_i8 = 0.14;
  double product_f32 = 4.5;
  double product_f64 = 5;
  /// How much a device whose units all multiply slows its clock.
  double throttling = 0.311;
  /// The time of an f8 product with two warpgroups over that with three.
  double promotion_stall = 1.05;

  /// From a stage's release to its next use.
  double step_round_trip = 1.53;
  // A megabyte, for one unit.
  double shared_read = 6.6;
  double unit_load = 4.75;
  double unit_multicast = 5.03;
  double unit_store = 16.9;
  double unit_narrow_store = 185;
  /// The tiles' stores that ping-pong leaves exposed, and the weight of those that it hides.
  double ping_pong_stores = 1.04;
  double hidden_store = 1.33;
  double tile = 0.237;

  // A megabyte, for the whole device.
  double cache_load = 0.0822;
  /// Over the time at the memory's peak bandwidth.
  double memory_read = 1;
  double memory_write = 0.752;
  /// The cost over that of aligned rows, where rows start off a line or off a sector.
  double load_off_line = 1.26;
  double load_off_sector = 2.35;
  double store_off_line = 1.16;
  double store_off_sector = 1.54;

  // The second kernel of a split, and the kernel that copies an operand.
  double summing = 0.78;
  double summing_a_part = 0.0944;
  double summing_a_megabyte = 0.827;
  double copying = 1.5;
  double copying_a_megabyte = 0.9;

  // The portable kernels, over the Hopper kernels.
  double portable_launch = 0.823;
  double portable_product = 5.94;
  double portable_load = 5.52;
  double gathered_load = 34.7;
  double portable_round_trip = 0.72;
};

}  // namespace ck::gemm
