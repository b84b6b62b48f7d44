// Attention's backward pass as the kernels see it.
//
// A block keeps a tile of *rows*, and walks through steps of *columns*. For the gradient of the
// queries, the rows are queries and the columns keys. For those of keys and values it is the other
// way round. Each side has a pair of tensors: the queries with the result's gradient, or the keys
// with the values. The product of the firsts gives the scores, and that of the seconds the gradient
// of the probabilities.
#pragma once

#include "ck_tile/ops/attention/args.hpp"

namespace ck_tile {

/// Whose gradients a kernel computes. The fused one computes all, and its rows are keys.
enum class GradientPass : uint8_t { queries, keys, fused };

/// The f32 that a backward pass keeps for each query. `ScoreGradients` describes them.
enum QueryTotal : uint8_t { kBase, kDelta, kExcess, kQueryTotals };

/// Probabilities in f16 are multiplied by 2^this, so that fewer underflow.
CK_TILE_HOST_DEVICE constexpr int probability_boost(DataType type) {
  return type == DataType::f16 ? 8 : 0;
}

struct GradientArgs {
  /// Its partition has only the sequences.
  AttentionArgs forward;
  Array<HeadTensor, 2> rows;
  Array<HeadTensor, 2> columns;
  /// Of the rows. With splits, these are the first split's, in f32.
  Array<HeadTensor, 2> gradients;
  Array<int, 2> features;
  Array<int64_t, 2> split_strides;
  /// [batch, heads, query tokens, `QueryTotal`].
  HeadTensor totals;
  RowPartition partition;
  int first_tile;
  /// The heads of the columns that one head of the rows meets.
  Divisor column_heads;
};

/// The gradient of the queries in f32, to which the tiles of keys add in their order.
struct QuerySums {
  /// One tile for each step of queries, as `partition` numbers them.
  char* tiles;
  /// For each: 1 + the number of the last tile of keys that added to it, or 0.
  int* turns;
  RowPartition partition;
};

struct HopperGradientArgs {
  Array<TokenMap, 2> rows;
  Array<TokenMap, 2> columns;
  GradientArgs pass;
  QuerySums sums;
  /// Blocks draw their tiles from this counter. Consecutive tickets go to this many heads in turn.
  int* tickets;
  int ticket_count;
  Divisor interleaved_heads;
};

struct StoreQuerySumsArgs {
  AttentionArgs forward;
  QuerySums sums;
  HeadTensor gradient;
  int first_tile;
};

/// For the kernels before and after the passes, which visit each row of a few tensors.
struct GradientRowsArgs {
  static constexpr int kThreads = 256;
  static constexpr int kRowLanes = 8;
  /// The first counters are the passes' tickets.
  static constexpr int kTicketCounters = 2;

  /// A row's number counts through these two, and then through the batch.
  Divisor inner;
  Divisor outer;
  bool heads_are_inner;
  int count;

  DataType type;
  /// Whether the rows are made of aligned vectors.
  bool is_packed;
  Array<HeadTensor, 2> from;
  Array<HeadTensor, 2> to;
  Array<int, 2> features;
  Array<int64_t, 2> split_strides;
  int splits;

  HeadTensor log_sum_exp;
  HeadTensor dlog_sum_exp;
  bool is_adjusted;
  int* counters;
  int counter_count;

  /// The tokens of these tensors, and those of the other side.
  Array<SequenceArgs, 2> sides;
  int sequences;
  int heads;
};

struct SinkGradientArgs {
  AttentionArgs forward;
  HeadTensor totals;
  HeadTensor gradient;
  int batch;
  int first_tile;
};

}  // namespace ck_tile
