// Reading a bias or a boolean mask, and skipping the steps of keys that it hides.
#pragma once

#include "ck_tile/core/values.hpp"
#include "ck_tile/ops/attention/work.hpp"

namespace ck_tile {

/// What stored values add to their scores. A boolean mask adds 0 or -infinity.
template <class Stored, int N>
CK_TILE_DEVICE Array<float, N> as_bias(const Array<Stored, N>& stored) {
  if constexpr (is_same_v<Stored, int8_t>) {
    return zip([](int8_t shows) { return shows != 0 ? 0 : -kInfinity<float>; }, stored);
  } else {
    return convert_saturating<float>(stored);
  }
}

/// Calls `use(Stored{})` with the type that the bias holds. `T` is that of the queries.
template <class T, class Use>
CK_TILE_DEVICE auto with_bias_type(DataType type, Use use) {
  if (type == DataType::i8) return use(int8_t{});
  if (is_same_v<T, float> || type == DataType::f32) return use(float{});
  return use(T{});
}

/// The covers of one tile. Without any, every step counts as hiding some keys.
class BiasCovers {
 public:
  BiasCovers() = default;
  CK_TILE_DEVICE static BiasCovers of(const AttentionArgs& args, const TileWork& work) {
    BiasCovers covers{};
    if (args.bias_covers.data != nullptr) {
      covers.steps_ = &args.bias_covers.at<BiasCover>(
          work.span.batch, work.bundle, args.partition.tile_rows.divide(work.first_row));
    }
    return covers;
  }

  /// Only a sequence that gives NaN has keys past the last.
  CK_TILE_DEVICE BiasCover at(const AttentionArgs& args, int step) const {
    return steps_ == nullptr ? BiasCover::hides_some_keys
                             : steps_[min(step, args.last_covered_step)];
  }
  /// The first from `step` on that is not wholly hidden, or `end`.
  CK_TILE_DEVICE int first_shown(const AttentionArgs& args, int step, int end) const {
    CK_TILE_ROLLED
    while (step < end && at(args, step) == BiasCover::hides_all) ++step;
    return step;
  }

 private:
  const BiasCover* steps_;
};

/// Finds the covers. A thread takes one key, and a wave stops once no row could change its verdict.
struct SurveyBias {
  using Args = SurveyBiasArgs;
  static constexpr int kThreads = Args::kThreads;
  static constexpr int kMinBlocks = 8;
  using Shared = Array<int, kThreads / arch::kWaveSize>;

  CK_TILE_DEVICE static void run(const Args& args, Shared& shared) {
    const int number = args.first_tile + arch::block_id();
    arch::await_earlier_kernels();
    const auto survey = [&]<class Stored>(Stored /*any*/) {
      return found_by_wave<Stored>(args, number);
    };
    int found =
        args.type == DataType::f16 ? survey(half_t{}) : with_bias_type<bf16_t>(args.type, survey);
    if (arch::lane_id() == 0) shared[arch::thread_id() / arch::kWaveSize] = found;
    arch::block_barrier();
    if (arch::thread_id() != 0) return;
    CK_TILE_UNROLL
    for (int wave = 1; wave < Shared::kSize; ++wave) found |= shared[wave];
    args.covers[number] = (found & kShown) == 0     ? BiasCover::hides_all
                          : (found & kChanged) == 0 ? BiasCover::changes_none
                          : (found & kHidden) == 0  ? BiasCover::shows_each_key
                                                    : BiasCover::hides_some_keys;
  }

 private:
  /// Some value is not -infinity; some is not 0; all of some key's are -infinity.
  static constexpr int kShown = 1;
  static constexpr int kChanged = 2;
  static constexpr int kHidden = 4;

  template <class Stored>
  CK_TILE_DEVICE static int found_by_wave(const Args& args, int number) {
    constexpr int kInFlight = 16;
    const int key =
        args.steps.peel(number) * args.step_keys + min(arch::thread_id(), args.step_keys - 1);
    const int first_row = args.tiles.peel(number) * args.tile_rows;
    const int first_head = args.bundles.peel(number) * args.bundled_heads;
    const int last = min((first_row + args.tile_rows - 1) / args.bundled_heads, args.tokens - 1);
    int found = 0;
    bool shows = false;
    bool changes = false;
    CK_TILE_ROLLED
    for (int head = first_head; head < first_head + args.distinct_heads; ++head) {
      CK_TILE_ROLLED
      for (int token = first_row / args.bundled_heads; token <= last; token += kInFlight) {
        const auto values = as_bias(generate<kInFlight>([&](int i) {
          return args.bias.at<Stored>(number, head, min(token + i, last), min(key, args.keys - 1));
        }));
        CK_TILE_UNROLL
        for (int i = 0; i < kInFlight; ++i) {
          shows = shows || values[i] != -kInfinity<float>;
          changes = changes || values[i] != 0;
        }
        const auto in_any_lane = [](bool is, int bit) { return arch::ballot(is) != 0 ? bit : 0; };
        found = in_any_lane(shows, kShown) | in_any_lane(changes, kChanged) |
                in_any_lane(!shows, kHidden);
        if (found == (kShown | kChanged)) return found;
      }
    }
    return found;
  }
};

}  // namespace ck_tile
