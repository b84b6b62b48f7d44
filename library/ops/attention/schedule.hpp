// How an attention kernel would run a call, and how long that would take.
#pragma once

#include <cstddef>
#include <string>

#include "ops/attention/call.hpp"
#include "ops/attention/kernels.hpp"
#include "runtime/draft.hpp"

namespace ck::attention {

struct Schedule {
  Tiling tiling;
  /// For the results of split keys.
  std::size_t workspace_bytes;
  double microseconds;
};

/// The lengths are on the device, so sequences in group mode count as equally long.
double typical_length(const ck_tile::SequenceArgs& side, int sequences);
/// The keys that a tile of so many queries must visit, on average.
double typical_keys(const ck_tile::AttentionArgs& args, double tile_queries);

bool has_strides_for_tma(const HeadTensor& tensor, int heads, int batch);

/// Why the kernel cannot run the call, or nothing if it can. It does not look at addresses.
std::string why_unsuited(const Call& call, const Kernel& kernel);
bool is_aligned_for(const Call& call, const Kernel& kernel);

/// `splits` is a wish, or below 1 for none.
Schedule schedule_of(const Call& call, const Kernel& kernel, int splits);

void launch(const Call& call, const Kernel& kernel, Tiling tiling, Launches& launches,
            char* workspace);

/// Launches a block for each tile, in as many grids as that takes.
template <class Args>
void launch_tiles(const ck_tile::KernelImage& kernel, Args args, std::int64_t tiles,
                  Launches& launches) {
  for (std::int64_t first = 0; first < tiles; first += kMaxBlocks) {
    args.first_tile = static_cast<int>(first);
    launches.add(kernel, args, blocks_for(tiles - first));
  }
}

}  // namespace ck::attention
