// Attention, and the steps around it.
//
// Queries, keys, values and outputs are [batch, heads, tokens, features], with any strides. Query
// head h uses key and value head h / (heads / key heads). Head dimensions reach 576, and 256 in
// SageAttention.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>

#include "ck/problems/fields.hpp"
#include "ck/tensor.hpp"

namespace ck {

/// Query i sees the keys from i + offset - left to i + offset + right. A negative bound is
/// unlimited, so `right = 0` makes a causal mask. A row that sees no key gives 0.
struct AttentionMask {
  int left = -1;
  int right = -1;
  /// The offset is the sequence's keys less its queries, instead of 0.
  bool bottom_right = false;
};
CK_FIELDS(AttentionMask, "", left, right, bottom_right)

/// Where the sequences lie, if not each in a whole entry of the batch. The tensors are i32, and
/// have an entry for each sequence; starts and cumulative lengths have one more. A sequence whose
/// start or length is out of range gives NaN, and all do if `query_starts` descends. Outputs
/// outside every sequence are not written.
struct Sequences {
  /// Group mode: the batch has one entry, in which the sequences start at these ascending tokens.
  /// Queries and keys choose it separately.
  std::optional<InputTensor> query_starts = {};
  std::optional<InputTensor> key_starts = {};
  /// These shorten the sequences. Lengths take precedence over cumulative ones.
  std::optional<InputTensor> query_lengths = {};
  std::optional<InputTensor> key_lengths = {};
  std::optional<InputTensor> cumulative_query_lengths = {};
  std::optional<InputTensor> cumulative_key_lengths = {};
  /// A sequence with at most this many queries is skipped.
  int min_query_length = 0;
  /// The queries before the first start and after the last give what a query without keys does.
  bool clears_margins = false;
  /// If positive, a sequence with more queries is skipped.
  int max_query_length = 0;
};
CK_FIELDS(Sequences, "", query_starts, key_starts, query_lengths, key_lengths,
          cumulative_query_lengths, cumulative_key_lengths, min_query_length, clears_margins,
          max_query_length)

/// How a sequence finds its keys and values in a cache: by at most one of these, both i32. A
/// negative entry is absent: its keys are hidden, and without lengths a sequence ends with its last
/// present page. A query gives NaN if it sees an entry past the cache, or an absent one in which
/// its sequence's length ends. Neither takes writes.
struct CacheMap {
  /// [sequences, pages]. The cache is then [pages, key heads, tokens of a page, features].
  std::optional<InputTensor> page_table = {};
  /// [sequences]: the entry of the cache's batch.
  std::optional<InputTensor> cache_batches = {};
};
CK_FIELDS(CacheMap, "", page_table, cache_batches)

/// A cache in f8 holds its keys and values divided by these positive scales. Other caches take
/// none.
struct CacheScales {
  double key_scale = 1;
  double value_scale = 1;
  /// f32 [1] or [key heads], which multiply the two above. One that is not positive acts as NaN.
  std::optional<InputTensor> device_key_scale = {};
  std::optional<InputTensor> device_value_scale = {};
};
CK_FIELDS(CacheScales, "", key_scale, value_scale, device_key_scale, device_value_scale)

/// out = dropout(softmax(cap(scale query key') + bias + alibi)) value, in f16, bf16 or f32. With
/// 16-bit queries, the keys and values may both hold f8. For MLA, `value` may be the first channels
/// of `key`.
struct AttentionProblem {
  InputTensor query = {};
  InputTensor key = {};
  InputTensor value = {};
  OutputTensor out = {};
  /// By default, 1 over the square root of the features.
  std::optional<double> scale = {};
  AttentionMask mask = {};
  Sequences sequences = {};
  CacheMap cache = {};

  /// If positive, cap(x) = soft_cap tanh(x / soft_cap).
  double soft_cap = 0;
  /// [batch, heads, query tokens, keys], in f32 or the queries' type. It broadcasts where its
  /// length is 1. -infinity hides a key. In i8 it is a boolean mask, where 0 hides a key. Keys
  /// count from their sequence's start. With `key_starts` there may be any number, and with a page
  /// table they must reach its last page. A sequence that has more keys gives NaN.
  std::optional<InputTensor> bias = {};
  /// f32 [sequences, heads], which broadcasts. Adds -slope |i + offset - j|, with the mask's
  /// offset, or that of `bottom_right` if the mask has no bound.
  std::optional<InputTensor> alibi_slopes = {};
  /// f32 [batch, heads, query tokens]: natural, before dropout, and -infinity without a key.
  std::optional<OutputTensor> log_sum_exp = {};

  /// The probability of dropping a weight, as in `DropoutProblem`. The byte of query i and key j in
  /// head h of sequence s is number j % 16 of Philox4x32-10, with the counter
  /// (j / 16, i, s heads + h, low offset) and the key (low seed, high seed ^ high offset).
  double dropout = 0;
  std::uint64_t seed = 0;
  std::uint64_t offset = 0;
  /// i32 [2] each, which is a 64-bit number in device memory. They replace the two above.
  std::optional<InputTensor> device_seed = {};
  std::optional<InputTensor> device_offset = {};
  /// i8 [batch, heads, query tokens, any number of keys]: the bytes, of masked keys too.
  std::optional<OutputTensor> random = {};

  /// Split-KV: a wish to cut the keys into this many parts, which needs the workspace. Below 1, the
  /// instance chooses. Instances that cannot split ignore it.
  int splits = 0;

  /// [heads], in f32 or the queries' type: one more score for each query, which has no value. It is
  /// not scaled or capped, and counts in `log_sum_exp`.
  std::optional<InputTensor> sinks = {};
  CacheScales cache_scales = {};
};
CK_FIELDS(AttentionProblem, "fmha_fwd", query, key, value, out, scale, mask, sequences, cache,
          soft_cap, bias, alibi_slopes, log_sum_exp, dropout, seed, offset, device_seed,
          device_offset, random, splits, sinks, cache_scales)

/// The gradients of an `AttentionProblem`, whose fields of the same names it must repeat. It needs
/// its workspace. Tokens outside every sequence get 0, and all get NaN if any starts descend.
struct AttentionBackwardProblem {
  InputTensor query = {};
  InputTensor key = {};
  InputTensor value = {};
  /// What the forward pass wrote.
  InputTensor out = {};
  InputTensor log_sum_exp = {};
  /// Each gradient has the type and the lengths of its tensor.
  InputTensor dout = {};
  OutputTensor dquery = {};
  OutputTensor dkey = {};
  OutputTensor dvalue = {};
  /// For a loss that also depends on the log-sum-exp.
  std::optional<InputTensor> dlog_sum_exp = {};

  std::optional<double> scale = {};
  AttentionMask mask = {};
  /// `min_query_length` and `max_query_length` must be 0.
  Sequences sequences = {};
  double soft_cap = 0;
  std::optional<InputTensor> bias = {};
  std::optional<InputTensor> alibi_slopes = {};
  double dropout = 0;
  std::uint64_t seed = 0;
  std::uint64_t offset = 0;
  std::optional<InputTensor> device_seed = {};
  std::optional<InputTensor> device_offset = {};

  /// A wish to share each key's queries among this many blocks. Below 1, the instance chooses.
  int splits = 0;

  std::optional<InputTensor> sinks = {};
  std::optional<OutputTensor> dsinks = {};
};
CK_FIELDS(AttentionBackwardProblem, "fmha_bwd", query, key, value, out, log_sum_exp, dout, dquery,
          dkey, dvalue, dlog_sum_exp, scale, mask, sequences, soft_cap, bias, alibi_slopes, dropout,
          seed, offset, device_seed, device_offset, splits, sinks, dsinks)

/// All fields but the gradients, from a forward pass that has a `log_sum_exp`.
inline AttentionBackwardProblem backward_of(const AttentionProblem& p) {
  if (p.cache.page_table || p.cache.cache_batches)
    throw std::invalid_argument("attention over page_table or cache_batches has no backward pass");
  if (!p.log_sum_exp) throw std::invalid_argument("the backward pass needs log_sum_exp");
  return {p.query,
          p.key,
          p.value,
          as_input(p.out),
          as_input(*p.log_sum_exp),
          {},
          {},
          {},
          {},
          {},
          p.scale,
          p.mask,
          p.sequences,
          p.soft_cap,
          p.bias,
          p.alibi_slopes,
          p.dropout,
          p.seed,
          p.offset,
          p.device_seed,
          p.device_offset,
          0,
          p.sinks};
}

/// What SageAttention holds queries and keys in. Values and probabilities are f8.
enum class SagePrecision : std::uint8_t {
  int8,
  f8,
  /// Each byte of an i8 tensor holds two features in two's complement, the earlier in the high
  /// half.
  int4,
  unquantized,  ///< Everything stays in f16 or bf16.
};

/// The tokens that share a scale, of queries and of keys.
enum class SageScaleMode : std::uint8_t {
  none,
  per_tensor,
  per_block,   ///< 128 and 128.
  per_warp,    ///< 32 and 64.
  per_thread,  ///< 4 and 16.
};

/// out = softmax(scale query key') value, in 8 bits.
///
/// Quantised inputs come with their scales, and give bf16. Inputs in f16 or bf16 come without, and
/// give their own type: the call centres the keys, and quantises all three into the
/// workspace. Without one, it computes in 16 bits.
struct SageAttentionProblem {
  InputTensor query = {};
  InputTensor key = {};
  InputTensor value = {};
  OutputTensor out = {};
  std::optional<double> scale = {};
  AttentionMask mask = {};
  Sequences sequences = {};
  SagePrecision precision = SagePrecision::int8;

  SageScaleMode scale_mode = SageScaleMode::none;
  /// f32 multipliers that restore real values: [batch, heads, blocks of tokens] for queries and
  /// keys, and [sequences, key heads, features] for values. Per tensor, each is [1, 1, 1].
  std::optional<InputTensor> query_scale = {};
  std::optional<InputTensor> key_scale = {};
  std::optional<InputTensor> value_scale = {};
  /// The tokens of a block, counted from its sequence's start. Unless 0, they must be the mode's.
  int query_block = 0;
  int key_block = 0;
  /// i32, at least [sequences]: the first block of each. Group mode with blocks needs them. A block
  /// that is out of range has the scale NaN.
  std::optional<InputTensor> query_scale_starts = {};
  std::optional<InputTensor> key_scale_starts = {};
};
CK_FIELDS(SageAttentionProblem, "sageattn_fwd", query, key, value, out, scale, mask, sequences,
          precision, scale_mode, query_scale, key_scale, value_scale, query_block, key_block,
          query_scale_starts, key_scale_starts)

/// out = relu(a b0' + d0) b1 + d1, all in f16: attention without a softmax. a is [batch, M, K], b0
/// [batch, N, K], b1 [batch, N, O] and out [batch, M, O]. The first result is rounded to f16.
struct GemmGemmProblem {
  InputTensor a = {};
  InputTensor b0 = {};
  InputTensor b1 = {};
  OutputTensor out = {};
  /// [batch, M, N] and [batch, M, O]. They broadcast where their length is 1.
  std::optional<InputTensor> d0 = {};
  std::optional<InputTensor> d1 = {};
  bool relu = false;
};
CK_FIELDS(GemmGemmProblem, "batched_gemm_gemm", a, b0, b1, out, d0, d1, relu)

/// Writes new keys and values after the tokens that a cache holds. They are in f16 or bf16, and the
/// cache in the same type or in f8, where finite values saturate. The rest of the cache is not
/// written. Nor is a token that has no place in it: attention over a length that counts such a
/// token gives NaN.
struct AppendKvProblem {
  InputTensor key = {};  ///< [sequences, key heads, new tokens, features].
  InputTensor value = {};
  OutputTensor key_cache = {};
  OutputTensor value_cache = {};
  InputTensor cached_lengths = {};  ///< i32 [sequences]. A negative one writes nothing.
  CacheMap cache = {};

  /// [positions, pairs], in f32 or the keys' type. New key t is rotated as in `RopeProblem`, by the
  /// row of its place in the cache, and becomes NaN if there is no such row.
  std::optional<InputTensor> cos = {};
  std::optional<InputTensor> sin = {};
  bool interleaved = false;
  /// [sequences, heads, any tokens, features], rotated in the same way. They may be one tensor.
  std::optional<InputTensor> query = {};
  std::optional<OutputTensor> rotated_query = {};
  /// If false, all of a sequence's queries take the row of its first new key.
  bool queries_advance = true;

  /// i32 [sequences + 1], as in `Sequences`. `key`, `value` and `query` then have one batch entry
  /// and the same tokens. A token outside every sequence is not appended, and its rotated query is
  /// 0.
  std::optional<InputTensor> query_starts = {};
  CacheScales cache_scales = {};
};
CK_FIELDS(AppendKvProblem, "append_kv", key, value, key_cache, value_cache, cached_lengths, cache,
          cos, sin, interleaved, query, rotated_query, queries_advance, query_starts, cache_scales)

}  // namespace ck
