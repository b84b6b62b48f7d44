// How an attention kernel would run a call, and how long that would take.
#pragma once

#include <string>

#include "ops/attention/call.hpp"
#include "ops/attention/kernels.hpp"
#include "runtime/draft.hpp"

namespace ck::attention {

struct Schedule {
  Tiling tiling;
  double microseconds;
};

/// The lengths are on the device, so sequences in group mode count as equally long.
double typical_length(const ck_tile::SequenceArgs& side, int sequences);
/// The keys that a tile of so many queries must visit, on average.
double typical_keys(const ck_tile::AttentionArgs& args, double tile_queries);

/// Under a causal mask, a persistent block takes a long tile and a short one together.
bool takes_pairs(const ck_tile::AttentionArgs& args, double tiles);
/// Otherwise each thread loads its own values, and waits for them.
bool can_stage_bias(const Call& call);
bool has_strides_for_tma(const HeadTensor& tensor, int heads, int batch);

/// Why the kernel cannot run the call, or nothing if it can. It does not look at addresses.
std::string why_unsuited(const Call& call, const Kernel& kernel);
bool is_aligned_for(const Call& call, const Kernel& kernel);

/// Whether no sequence that the call takes has more than a few queries.
bool is_decoding(const Call& call);

/// `splits` is a wish, or below 1 for none.
Schedule schedule_of(const Call& call, const Kernel& kernel, int splits);

/// `even` with its tiles listed on the device, if the lengths that only the device knows make that
/// worthwhile.
Schedule balanced(const Schedule& even, const Call& call, const Kernel& kernel);

/// A sequence's splits depend only on its own lengths. The time is that of a usual batch, so that
/// all batches select the same kernel.
Schedule invariant_schedule(const Call& call, const Kernel& kernel);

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
