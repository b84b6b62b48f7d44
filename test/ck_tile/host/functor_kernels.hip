#include "ck_tile/arch/arch.hpp"
#include "ck_tile/host/kernel_launch.hpp"

namespace ck_tile {
namespace {

struct Number {
  int first;
  CK_TILE_DEVICE void operator()(int* out, short threads, double step) const {
    const int i = arch::block_id() * threads + arch::thread_id();
    out[i] = first + static_cast<int>(i * step);
  }
};

/// It takes no arguments, and changes itself.
struct NegateOne {
  int* out;
  CK_TILE_DEVICE void operator()() {
    ++out;
    *out = -*out;
  }
};

}  // namespace

float number_and_negate(const stream_config& config, int* out, int blocks, short threads) {
  return launch_kernel(
      config, make_kernel<128, 2>(Number{100}, dim3(blocks), dim3(threads), 0, out, threads, 2.0),
      make_kernel(NegateOne{out}, dim3(1), dim3(1), 64));
}

}  // namespace ck_tile
