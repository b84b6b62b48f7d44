// An attention problem as the kernels see it.
#pragma once

#include "ck_tile/core/divisor.hpp"
#include "ck_tile/core/numeric.hpp"
#include "ck_tile/core/tensor_map.hpp"

namespace ck_tile {

/// [batch, heads, tokens, features], with strides in bytes. It is absent if `data` is null.
struct HeadTensor {
  char* data;
  int64_t batch_stride;
  int64_t head_stride;
  int64_t token_stride;
  int64_t feature_stride;

  CK_TILE_HOST_DEVICE char* row(int batch, int head, int token) const {
    return data + batch * batch_stride + head * head_stride + token * token_stride;
  }
  template <class T>
  CK_TILE_HOST_DEVICE T& feature(char* row, int index) const {
    return *reinterpret_cast<T*>(row + index * feature_stride);
  }
  template <class T>
  CK_TILE_HOST_DEVICE T& at(int batch, int head, int token, int index = 0) const {
    return feature<T>(row(batch, head, token), index);
  }
};

struct IndexVector {
  const int* data;
  int64_t stride;

  CK_TILE_HOST_DEVICE explicit operator bool() const { return data != nullptr; }
  CK_TILE_HOST_DEVICE int operator[](int i) const { return data[i * stride]; }
};

/// Where the queries, or the keys, of each sequence lie.
struct SequenceArgs {
  IndexVector starts;
  IndexVector lengths;
  IndexVector cumulative;
  /// The most that a sequence can reach.
  int tokens;

  CK_TILE_HOST_DEVICE bool has_lengths() const { return lengths || cumulative; }
};

/// A table of batch entries is one of pages, with one page for each sequence.
struct PageTable {
  IndexVector pages;
  int64_t sequence_stride;
  Divisor page_size;
  int page_count;

  CK_TILE_HOST_DEVICE bool has(int page) const { return page >= 0 && page < page_count; }
  CK_TILE_HOST_DEVICE int page(int sequence, int index) const {
    return pages.data[sequence * sequence_stride + index * pages.stride];
  }
};

/// Cuts the rows of all sequences into tiles. A tile's number counts through these four, in an
/// order that `TileWork::of` states, and then through the batch.
struct RowPartition {
  /// A sequence with no more queries counts as being decoded.
  static constexpr int kFewQueries = 4;

  Divisor splits;
  Divisor value_parts;
  /// Of a batch entry, or of a sequence. If they share them, each has one more than it may need.
  Divisor slots;
  /// Bundles of query heads that share keys, and whose rows are interleaved in one tile.
  Divisor bundles;

  Divisor bundled_heads;
  Divisor bundles_per_key_head;
  Divisor tile_rows;
  SequenceArgs rows;
  int sequences;
  /// Sequences up to the first length are skipped, and so are those above the second unless it is
  /// 0.
  int min_length;
  int max_length;
  int count;

  CK_TILE_HOST_DEVICE bool takes(int length) const {
    return length > min_length && (max_length == 0 || length <= max_length);
  }
  /// Whether the sequences lie end to end, and may be too unequal for each to have its own slots.
  CK_TILE_HOST_DEVICE bool shares_slots() const {
    return rows.starts && (max_length == 0 || max_length > kFewQueries);
  }
  /// The most tokens that one run of slots covers.
  CK_TILE_HOST_DEVICE int slot_tokens() const {
    return shares_slots() || max_length == 0 ? rows.tokens : min(rows.tokens, max_length);
  }
};

/// The splits of a sequence's keys, whose results are consecutive entries of a `HeadTensor`.
struct KeySplits {
  int count;
  int first_entry;
};

/// Whose split an entry is.
struct SplitOwner {
  int sequence;
  KeySplits splits;
};

struct TileWork;

/// What multiplies the stored keys, or the values, of a cache in f8.
struct CacheScale {
  float for_all;
  HeadTensor per_head;

  CK_TILE_HOST_DEVICE float of(int head) const {
    if (per_head.data == nullptr) return for_all;
    const float own = per_head.at<float>(0, head, 0);
    return own > 0 ? own * for_all : bit_cast<float>(0x7fc00000U);
  }
};

struct MaskArgs {
  static constexpr int kUnlimited = 1 << 29;
  int left;
  int right;
  bool bottom_right;

  CK_TILE_HOST_DEVICE bool is_limited() const { return min(left, right) < kUnlimited; }
};

struct DropoutArgs {
  Array<uint32_t, 2> seed;
  Array<uint32_t, 2> offset;
  IndexVector device_seed;
  IndexVector device_offset;
  /// The largest byte that is kept.
  uint32_t threshold;
  int heads;
};

/// One f32 for each 2^`shift` tokens, or 1 for all if absent.
struct BlockScales {
  HeadTensor scales;
  /// Without these, a sequence's first is where `first_block` puts it.
  IndexVector starts;
  int shift;
  /// A later block has the scale NaN.
  int last;
};

/// What a bias does to the scores of one tile of queries in one step of keys.
enum class BiasCover : uint8_t { hides_all, changes_none, shows_each_key, hides_some_keys };

struct SurveyBiasArgs {
  /// At least the keys of a step.
  static constexpr int kThreads = 128;

  HeadTensor bias;
  DataType type;
  /// A block writes one. Its number counts these three, and then the batch.
  BiasCover* covers;
  Divisor steps;
  Divisor tiles;
  Divisor bundles;
  int first_tile;

  int step_keys;
  int tile_rows;
  int bundled_heads;
  /// The lengths of the bias, and the heads of a bundle that differ in it.
  int tokens;
  int keys;
  int distinct_heads;
};

struct AttentionArgs {
  static constexpr int kMostSplits = 256;

  HeadTensor query;
  HeadTensor key;
  HeadTensor value;
  HeadTensor out;
  int head_size;
  int value_size;
  DataType out_type;
  /// Queries and keys hold two features in a byte.
  bool in_int4;
  float scale;
  /// Multiplies the result.
  float gain;

  RowPartition partition;
  /// That of block 0, as a grid has a limit.
  int first_tile;
  SequenceArgs keys;
  PageTable page_table;
  MaskArgs mask;
  HeadTensor log_sum_exp;
  bool clears_margins;
  /// With split keys, each split's f32 result, with its `RowTotal` in the chunk before the row.
  HeadTensor partial;
  /// The same for each sequence, unless `ListTiles` has written these two.
  int splits;
  SplitOwner* listed_owners;
  TileWork* listed_tiles;

  CacheScale key_scale;
  CacheScale value_scale;
  /// A number for each query.
  HeadTensor sinks;
  DataType sink_type;

  float soft_cap;
  HeadTensor bias;
  int bias_keys;
  /// f32, the queries' type, or i8 for a boolean mask.
  DataType bias_type;
  /// Whether each two keys of the bias are one aligned load.
  bool bias_in_pairs;
  /// Whether TMA brings it to shared memory.
  bool bias_is_staged;
  /// If present, [batch, bundles, tiles, steps of keys] of `BiasCover`.
  HeadTensor bias_covers;
  int last_covered_step;
  HeadTensor slopes;
  bool slopes_bottom_right;
  DropoutArgs dropout;
  bool relu;
  HeadTensor addend;

  BlockScales query_scales;
  BlockScales key_scales;
  /// [sequences, key heads, 1, features].
  HeadTensor value_scales;

  /// As in MLA. A plan is made without addresses, so only the kernel can tell.
  CK_TILE_HOST_DEVICE bool values_are_in_keys() const {
    return value.data == key.data && value.batch_stride == key.batch_stride &&
           value.head_stride == key.head_stride && value.token_stride == key.token_stride &&
           value_size <= head_size;
  }
};

/// How many splits each sequence gets, by the keys that it has.
struct SplitRule {
  /// Their sum over all sequences, but for rounding. At 0, a sequence's count ignores the others.
  int total;
  /// A split has about this many keys or more.
  int least_keys;
  /// At 0, each sequence has `AttentionArgs::splits`.
  int most;
};

struct MergeSplitsArgs {
  /// A team of lanes takes a strip of a row's channels, and so many of its splits at a time.
  static constexpr int kTeams = 16;
  static constexpr int kStrip = 64;
  static constexpr int kInFlight = 8;
  static constexpr int kBlocksOnAUnit = 3;

  /// Its tiles are strips.
  AttentionArgs attention;
  /// For each split, so that a sequence has as many more as it has work.
  Divisor blocks;
  int first_tile;

  /// 2^this teams share a strip.
  CK_TILE_HOST_DEVICE static int team_shift(int splits) {
    return int{splits > kInFlight} + int{splits > 2 * kInFlight} + int{splits > 4 * kInFlight} +
           int{splits > 8 * kInFlight};
  }
};

struct ListTilesArgs {
  static constexpr int kThreads = 256;
  /// With these limits, its sums fit 32 bits even if all sequences overlap.
  static constexpr int kMostSequences = 1 << 12;
  static constexpr int kMostTilesOfASequence = 1 << 18;

  AttentionArgs attention;
  SplitRule rule;
  /// The length of `listed_owners`.
  int owners;
};

/// A `HeadTensor` for TMA, of which a load can see any run of tokens and no others. Its dimensions:
///   1. the features;
///   2. `kWindow` tokens, which end where the run does;
///   3. one that at `kWindow` leads back by as many tokens, as its offset wraps around 2^64. The
///      map cannot start there instead, since TMA faults unless its start is in mapped memory;
///   4. the end of the run;
///   5. the heads and the batch, in units that divide both strides.
struct TokenMap {
  static constexpr int kWindow = 1 << 30;

  TensorMap map;
  int head_units;
  int batch_units;
  int box_rows;
};

struct HopperAttentionArgs {
  TokenMap query;
  TokenMap key;
  TokenMap value;
  TokenMap bias;
  AttentionArgs problem;
  /// How many consecutive tiles a block takes at a time, less 1: 0 or 1.
  int pairs;
};

/// One of the tensors that SageAttention prepares.
struct SageOperand {
  enum class Role : uint8_t { query, key, value };
  static constexpr int kTileShift = 7;
  static constexpr int kTileTokens = 1 << kTileShift;
  /// Of a tile, those whose scores one of Hopper's lanes holds.
  static constexpr int kLaneTokens = kTileTokens / 4;
  static constexpr int kQueryShift = 2;
  static constexpr int kKeyShift = 4;

  HeadTensor from;
  /// Its rows are padded with zeros to whole chunks.
  HeadTensor to;
  /// As `AttentionArgs` holds them. If absent, values are copied.
  HeadTensor scales;
  /// [sequences, heads, parts, features]: sums of keys, or largest magnitudes of values. The
  /// values, or a sample of the keys, are dealt to the parts in turn.
  HeadTensor statistics;
  RowPartition partition;
  Role role;
  DataType from_type;
  DataType to_type;
  int features;
  /// What the largest magnitude becomes.
  float limit;
  bool from_int4;
  /// Each 8 features are one aligned load.
  bool is_packed;
  /// For Hopper, `to` holds whole tiles. Keys are ordered so that a lane's scores are those of
  /// consecutive ones. Values are features by tokens, as the 8-bit `wgmma` takes only K-major
  /// operands, in the order in which the lanes hold their probabilities.
  bool is_tiled;
};

struct SagePrepareArgs {
  /// The features that a block of statistics takes.
  static constexpr int kStrip = 64;
  /// The keys' centre is the median of the means of so many classes, which two outliers cannot
  /// move.
  static constexpr int kClasses = 5;
  static constexpr int kMostParts = 6 * kClasses;
  /// Values, keys and queries.
  Array<SageOperand, 3> operands;
  /// A multiple of the classes.
  Divisor parts;
  Divisor strips;
  MaskArgs mask;
  int first_tile;
};

struct AppendKvArgs {
  static constexpr int kBlockRows = 4;
  struct Copy {
    HeadTensor from;
    HeadTensor to;
    Divisor heads;
    Divisor tokens;
    int rows;
    int features;
    int pairs;
    bool to_cache;
    bool advances;
    DataType to_type;
    CacheScale scale;
  };

  /// Keys, values and queries.
  Array<Copy, 3> copies;
  /// Of the new tokens, if they are packed.
  SequenceArgs packed;
  int sequences;
  IndexVector cached_lengths;
  int capacity;
  PageTable page_table;
  HeadTensor cos;
  HeadTensor sin;
  int last_position;
  DataType type;
  DataType table_type;
  bool interleaved;
};

}  // namespace ck_tile
