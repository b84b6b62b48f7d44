// The gradient of the queries in Hopper's fused backward pass. For each step, a block multiplies dS
// by its keys and adds the result to f32 sums in global memory. The tiles of keys add in their
// order, so the bits repeat. A tile waits only for the one before it, whose ticket is earlier.
//
// The product is transposed, so that a step need not be a multiple of 64 queries. The sums lie as
// the threads hold them.
#pragma once

#include "ck_tile/ops/attention/backward/work.hpp"
#include "ck_tile/ops/attention/fragment.hpp"
#include "ck_tile/ops/attention/hopper_buffers.hpp"

namespace ck_tile {

struct QuerySumTurn {
  /// Among `QuerySums::tiles`.
  int place;
  /// The number of the tile of keys.
  int tile;
  bool is_first;
};

/// How two warpgroups share a step's sums: by the features if there are 128, or else by the
/// queries.
template <AttentionConfig Config>
struct QuerySumLayout {
  static constexpr bool kByFeatures = Config.head == 2 * arch::kWgmmaRows;
  static constexpr int kGroupQueries = Config.keys / (kByFeatures ? 1 : 2);
  using Sums = Array<float, kGroupQueries / 2>;
  using Half = Array<Array<Array<float, 4>, arch::kWarpgroupThreads>, Sums::kSize / 4>;

  CK_TILE_DEVICE static int first_feature(int group) {
    return kByFeatures ? group * arch::kWgmmaRows : 0;
  }
  CK_TILE_DEVICE static int first_query(int group) {
    return kByFeatures ? 0 : group * kGroupQueries;
  }
  CK_TILE_DEVICE static Half& half(const QuerySums& sums, int place, int group) {
    return reinterpret_cast<Half*>(sums.tiles)[2 * int64_t{place} + group];
  }
};

/// It lies in shared memory, at a multiple of 1024 bytes.
template <AttentionSpec Spec>
class QuerySumAdder {
  static constexpr AttentionConfig kConfig = Spec.config;
  using Layout = QuerySumLayout<kConfig>;
  using KeyBoxes = TokenBoxes<Spec.type, kConfig.rows>;
  /// dS, with a row for each query. Each warpgroup's keys are one box.
  using ScoreBoxes = TokenBoxes<Spec.type, kConfig.keys>;

 public:
  using Sums = typename Layout::Sums;
  static constexpr int kBufferBytes = 4 * ScoreBoxes::kBytes + 2 * sizeof(typename Layout::Half);

  CK_TILE_DEVICE void init() {
    static_assert(kConfig.rows == 2 * arch::kWgmmaRows && kConfig.head <= kConfig.rows);
    scores_written_.init(8);
    for (int group = 0; group < 2; ++group) {
      for (int warp = 0; warp < 2; ++warp) staged_[warp][group].init(4);
      drained_[group].init(1);
    }
  }

  template <class Tile>
  CK_TILE_DEVICE static QuerySumTurn turn_of(const QuerySums& sums, const Tile& tile,
                                             GradientStep step) {
    const Span& queries = tile.queries();
    const int number = step.first_column / kConfig.keys;
    const int head = queries.batch * static_cast<int>(sums.partition.bundles.value) + step.head;
    const int slot = first_slot_of(sums.partition, tile.work.sequence) + number;
    const int row = tile.work.first_row;
    return {head * static_cast<int>(sums.partition.slots.value) + slot, row / kConfig.rows,
            row == 0 || !tile.steps_from(row - kConfig.rows).has(number)};
  }

  /// For the n-th step, each of the eight warps gives the dS of its 16 keys. The buffer's last
  /// readers have ended, since both groups wrote the step between.
  template <class Packed>
  CK_TILE_DEVICE void write_scores(uint32_t n, int warp, const Packed& squares) {
    const int lane = arch::lane_id();
    char* row = scores_.buffer(n) + warp / 4 * ScoreBoxes::kBytes +
                (lane / 16 * 8 + lane % 8) * ScoreBoxes::kRowBytes +
                ((warp % 4 * 2 + lane / 8 % 2) ^ lane % 8) * kChunkBytes;
    CK_TILE_UNROLL
    for (int i = 0; i < Packed::kSize; ++i)
      arch::store_matrices<true>(row + i * Fragment::kSize * ScoreBoxes::kRowBytes, squares[i]);
    pass_on(scores_written_);
  }

  CK_TILE_DEVICE void start_product(uint32_t n, int group, const char* keys, Sums& sums) {
    const uint64_t a = KeyBoxes::describe(keys, Layout::kByFeatures ? group * kConfig.rows : 0);
    const uint64_t b = ScoreBoxes::describe(scores_.buffer(n), Layout::first_query(group));
    scores_written_.wait(n % 2);
    arch::wgmma_begin();
    CK_TILE_UNROLL
    for (int i = 0; i < kConfig.rows / Fragment::kSize; ++i) {
      arch::wgmma<Spec.type, true, false>(sums, a + KeyBoxes::along_tokens(i),
                                          b + ScoreBoxes::along_features(i), i);
    }
    arch::wgmma_commit();
  }

  CK_TILE_DEVICE void stage(uint32_t n, int group, const Sums& sums) {
    drained_[group].wait((n + 1) % 2);
    CK_TILE_UNROLL
    for (int four = 0; four < Sums::kSize / 4; ++four) {
      halves_[group][four][arch::thread_id() % arch::kWarpgroupThreads] =
          generate<4>([&](int i) { return sums[4 * four + i]; });
    }
    pass_on(staged_[n % 2][group]);
  }

  /// One thread calls it for the even steps, and another for the odd ones: each waits for global
  /// memory three times in a step.
  CK_TILE_DEVICE void add(const QuerySums& sums, QuerySumTurn turn, uint32_t n) {
    int* counter = sums.turns + turn.place;
    if (!turn.is_first) arch::await_count(counter, turn.tile);
    CK_TILE_UNROLL
    for (int group = 0; group < 2; ++group) {
      staged_[n % 2][group].wait(n / 2 % 2);
      arch::store_floats(&Layout::half(sums, turn.place, group), &halves_[group],
                         sizeof(halves_[group]), !turn.is_first);
    }
    arch::await_box_stores<1>();
    drained_[0].arrive();
    arch::await_box_stores<0>();
    drained_[1].arrive();
    arch::count_after_stores(counter, turn.tile + 1);
  }

 private:
  RingBuffers<2, 2 * ScoreBoxes::kBytes> scores_;
  Array<typename Layout::Half, 2> halves_;
  arch::Mbarrier scores_written_;
  Array<Array<arch::Mbarrier, 2>, 2> staged_;
  Array<arch::Mbarrier, 2> drained_;
};

/// Scales and rounds the sums. A block takes one step's, and a thread 16 features of two queries.
template <AttentionSpec Spec>
struct StoreQuerySums {
  using Layout = QuerySumLayout<Spec.config>;
  using Args = StoreQuerySumsArgs;
  using Shared = NoSharedMemory;
  static constexpr int kThreads = 8 * Layout::Sums::kSize;

  CK_TILE_DEVICE static void run(const Args& args, Shared& /*shared*/) {
    arch::await_earlier_kernels();
    const int place = args.first_tile + arch::block_id();
    const TileWork work = TileWork::of<TileOrder::ascending>(args.sums.partition, place);
    if (work.is_empty()) return;
    const Span keys = Span::of(args.forward.keys, work.sequence);
    const float factor = keys.is_broken || work.span.is_broken ? kNan<float> : args.forward.scale;
    const int pair = arch::thread_id() % 4;
    const int warp = arch::thread_id() / 4 % 4;
    const int group = arch::thread_id() / 16 % 2;
    const int four = arch::thread_id() / 32;
    Array<Array<float, 4>, 8> held{};
    if (args.sums.turns[place] != 0) {
      const auto& threads = Layout::half(args.sums, place, group)[four];
      held = generate<8>([&](int row) { return threads[32 * warp + 4 * row + pair]; });
    }
    CK_TILE_UNROLL
    for (int i = 0; i < 4; ++i) {
      const int query = work.first_row + Layout::first_query(group) + 8 * four + 2 * pair + i / 2;
      const int feature = Layout::first_feature(group) + 16 * warp + i % 2 * 8;
      if (query >= work.rows || feature >= args.forward.head_size) continue;
      args.gradient.feature<Chunk>(work.row_in(args.gradient, {work.bundle, query}), feature) =
          pack_bounded<scalar_t<Spec.type>>(
              generate<8>([&](int row) { return held[row][i % 2 * 2 + i / 2] * factor; }));
    }
  }
};

}  // namespace ck_tile
