// The launches of a forward pass, and what they keep in the workspace.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/attention/call.hpp"
#include "ops/attention/kernels.hpp"
#include "runtime/launches.hpp"

namespace ck::attention {

/// Whether the kernel and the limits of `ListTiles` allow the tiling's rule.
bool can_list(const Call& call, const Kernel& kernel, const Tiling& tiling);

/// The results of split keys, and then the lists of tiles and of splits.
class Scratch {
 public:
  Scratch(const Call& call, const Tiling& tiling);

  /// If each sequence has one split.
  static std::int64_t split_bytes(const Call& call);

  std::size_t bytes() const { return partial_bytes_ + tile_bytes_ + owner_bytes_; }
  /// The most splits that all sequences can have together.
  std::int64_t entries() const { return entries_; }
  /// Sets the partition too.
  void lay_out(ck_tile::AttentionArgs& args, char* workspace) const;

 private:
  ck_tile::RowPartition partition_;
  HeadTensor partial_;
  std::int64_t entries_ = 0;
  std::size_t partial_bytes_ = 0;
  std::size_t tile_bytes_ = 0;
  std::size_t owner_bytes_ = 0;
};

void launch(const Call& call, const Kernel& kernel, const Tiling& tiling, Launches& launches,
            char* workspace);

}  // namespace ck::attention
