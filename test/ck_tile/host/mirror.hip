#include "ck_tile/arch/arch.hpp"
#include "ck_tile/host/kernel_launch.hpp"

namespace ck_tile {

struct Mirror {
  static constexpr int kThreads = 64;
  struct Args {
    int* out;
  };
  /// More than the 48 KiB that NVIDIA grants unasked.
  using Shared = Array<Array<int, 256>, kThreads>;

  CK_TILE_DEVICE static void run(const Args& args, Shared& shared) {
    const int thread = arch::thread_id();
    shared[thread][0] = thread;
    arch::block_barrier();
    args.out[arch::block_id() * kThreads + thread] = shared[kThreads - 1 - thread][0];
  }
};

void launch_mirror(int* out, int blocks) { launch<Mirror>({out}, blocks); }

}  // namespace ck_tile
