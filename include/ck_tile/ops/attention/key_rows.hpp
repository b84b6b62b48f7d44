// Where a portable kernel finds the keys and values of a tile's steps, in pages or not.
#pragma once

#include "ck_tile/ops/attention/mask.hpp"
#include "ck_tile/ops/attention/token_tile.hpp"

namespace ck_tile {

/// A step has `Keys` rows.
template <AttentionConfig Config, int Keys>
struct KeyRows {
  const AttentionArgs& args;
  int sequence;
  int head;
  const Span& keys;
  /// The keys that some row of the tile sees. Others load as zeros.
  const Range& seen;

  /// Starts to load the features from `first` on, of the rows of `tensor` from `key` on.
  template <class Loader, class Tile>
  CK_TILE_DEVICE void start(Loader& loader, Tile& tile, const HeadTensor& tensor, int key,
                            int first, Features features, int used) const {
    const int64_t offset = first * tensor.feature_stride;
    if (args.page_table.pages)
      return start_paged(loader, tile, tensor, key, offset, features, used);
    const char* base = tensor.row(keys.batch, head, keys.start + key) + offset;
    if constexpr (!kStrided && !Config.is_wide()) {
      if (seen.has(key) && seen.has(key + Keys - 1) && features.count >= used)
        return loader.start_whole(tile, Array<const char*, 1>{base}, tensor.token_stride);
    }
    const auto rows = [&](int row) {
      return seen.has(key + row) ? base + row * tensor.token_stride : nullptr;
    };
    loader.start(tile, rows, features, used);
  }

 private:
  static constexpr bool kStrided = Config.pipeline == AttentionPipeline::strided;

  template <class Loader, class Tile>
  CK_TILE_DEVICE void start_paged(Loader& loader, Tile& tile, const HeadTensor& tensor, int key,
                                  int64_t offset, Features features, int used) const {
    const auto rows = [&](int row) -> const char* {
      const char* found =
          cached_row(tensor, args.page_table, sequence, head, min(key + row, keys.count - 1));
      return seen.has(key + row) && found != nullptr ? found + offset : nullptr;
    };
    if constexpr (kStrided || Keys > arch::kWaveSize) {
      loader.start(tile, rows, features, used);
    } else {
      // Each lane looks up one row for all.
      const auto mine = bit_cast<Array<uint32_t, 2>>(rows(arch::lane_id() % Keys));
      const auto shared_rows = [&](int row) {
        return bit_cast<const char*>(
            zip([&](uint32_t half) { return arch::shuffle(half, row); }, mine));
      };
      if constexpr (Config.is_for_decoding()) {
        // Most steps are made of whole runs within a page.
        constexpr int kRun = 16;
        if (args.page_table.page_size.value % kRun == 0 && features.count >= used &&
            arch::ballot((mine[0] | mine[1]) == 0) == 0) {
          const auto runs = generate<Keys / kRun>([&](int i) { return shared_rows(i * kRun); });
          return loader.start_whole(tile, runs, tensor.token_stride);
        }
      }
      loader.start(tile, shared_rows, features, used);
    }
  }
};

}  // namespace ck_tile
