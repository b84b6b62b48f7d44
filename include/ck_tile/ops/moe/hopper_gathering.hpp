// What the Hopper kernels of an MoE layer share: their frame, and the gathering of tokens.
#pragma once

#include "ck_tile/arch/nvidia/hopper.hpp"
#include "ck_tile/core/values.hpp"
#include "ck_tile/ops/moe/layer_args.hpp"

namespace ck_tile {

/// TMA cannot gather, so a warpgroup copies the rows of a unit, swizzled as TMA would leave them.
template <class Input, int Rows>
class TokenRows {
 public:
  static constexpr int kRowBytes = HopperOperand::kDepthBytes;

  CK_TILE_DEVICE TokenRows(const ExpertGemmArgs& args, const ExpertTile& tile, int warp)
      : warp_(warp), depth_(args.a.length) {
    const int row = 4 * warp + arch::lane_id() / 8;
    first_k_ = (arch::lane_id() ^ row) % 8 * (kChunkBytes / int{sizeof(Input)});
    sources_ = generate<Rows / 16>([&](int i) {
      const int from = args.route(tile.first_entry + 16 * i + row).from;
      return from < 0 ? nullptr : static_cast<const Input*>(args.a.data) + from * args.a.row_stride;
    });
  }

  /// Starts to fill one tile. Rows of padding keep what they held, which reaches only sums that are
  /// never stored.
  CK_TILE_DEVICE void copy(void* tile, int number) const {
    const int k = number * (kRowBytes / int{sizeof(Input)}) + first_k_;
    CK_TILE_UNROLL
    for (int i = 0; i < sources_.kSize; ++i) {
      char* to = static_cast<char*>(tile) + (16 * i + 4 * warp_) * kRowBytes;
      if (sources_[i] != nullptr)
        arch::copy_async(to, sources_[i] + (k < depth_ ? k : 0), k < depth_);
    }
  }

 private:
  int warp_;
  int depth_;
  int first_k_;
  Array<const Input*, Rows / 16> sources_;
};

/// The frame of both Hopper kernels of an MoE layer: two warpgroups multiply, and a third loads.
/// `Parts` has `produce` and `consume`, which each take a tile.
template <class Parts, class Ring, class Arguments, TileShape Tile, bool SharesUnit>
struct GatheringKernel {
  static constexpr int kConsumerWarps = 8;
  using Args = Arguments;
  struct Shared {
    typename Ring::Stages stages;
    typename Ring::Barriers barriers;
  };
  static constexpr int kThreads = (kConsumerWarps + 4) * arch::kWaveSize;
  static constexpr int kMinBlocks = SharesUnit ? 2 : 1;

  CK_TILE_DEVICE static void run([[maybe_unused]] const Args& args,
                                 [[maybe_unused]] Shared& shared) {
#if __CUDA_ARCH__ == 900
    if (arch::thread_id() == 0) {
      shared.barriers.init();
      arch::Mbarrier::publish();
    }
    arch::block_barrier();
    arch::await_earlier_kernels();
    Ring ring(shared.stages, shared.barriers);
    const int warp = arch::wave_id();
    const auto for_each_tile = [&](auto body) {
      args.gemm.for_each_tile(Tile, arch::block_id(), arch::block_count(), body);
    };
    if (warp < kConsumerWarps) {
      arch::grow_registers<SharesUnit ? 104 : 216>();
      for_each_tile([&](const ExpertTile& tile) { Parts::consume(args, ring, tile, warp); });
    } else {
      arch::shrink_registers<SharesUnit ? 32 : 72>();
      for_each_tile([&](const ExpertTile& tile) { Parts::produce(args, ring, tile, warp % 4); });
    }
#endif
  }
};

}  // namespace ck_tile
