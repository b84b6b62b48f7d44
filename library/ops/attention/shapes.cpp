#include "ops/attention/shapes.hpp"

#include <cmath>

#include "platform/f8_encodings.hpp"
#include "runtime/fields.hpp"
#include "runtime/require.hpp"

namespace ck::attention {
namespace {

using std::int64_t;
using Given = std::optional<InputTensor>;
using enum DataType;

constexpr int64_t kMaxFeatures = 576;
constexpr int64_t kMaxSageFeatures = 256;
/// Kernels add a few positions in 32 bits.
constexpr int64_t kMaxTokens = 1 << 28;
/// And they number their tiles in 32 bits.
constexpr double kMaxRows = 1 << 29;

void require_dimensions(const char* name, const auto& tensor, std::size_t rank) {
  require_rank(name, tensor, rank);
  require(std::ranges::max(tensor.lengths) <= kMaxTokens, "{} is [{}], and no length may pass 2^28",
          name, fmt::join(tensor.lengths, " x "));
}

void require_indices(const char* name, const Given& tensor, int64_t count) {
  if (tensor) require_tensor(name, *tensor, i32, {count});
}

void require_16_bits(const char* name, DataType type) {
  require(size_of(type) == 2, "{} holds {}, and must hold f16 or bf16", name, name_of(type));
}

void require_f32_or(const char* name, DataType type, DataType other) {
  require(type == f32 || type == other, "{} holds {}, and must hold f32 or {}", name, name_of(type),
          name_of(other));
}

void require_features(const char* name, int64_t features, int64_t most = kMaxFeatures) {
  require(features <= most, "the head size of {} is {}, and the limit is {}", name, features, most);
}

void require_countable(const char* name, double rows) {
  require(rows <= kMaxRows, "{} has {} rows, and the limit is 2^29", name, rows);
}

double rows_of(const Lengths& lengths) {
  return static_cast<double>(lengths[0] * lengths[1]) * static_cast<double>(lengths[2]);
}

Lengths with_features(Lengths lengths, int64_t features) {
  lengths.back() = features;
  return lengths;
}

/// `cache` holds the lengths of its keys.
void check_cache(const CacheMap& map, const Lengths& cache, int64_t sequences) {
  require(!map.page_table || !map.cache_batches, "give page_table or cache_batches, not both");
  require_indices("cache_batches", map.cache_batches, sequences);
  if (map.page_table) {
    require_dimensions("page_table", *map.page_table, 2);
    const int64_t pages = map.page_table->lengths[1];
    require_tensor("page_table", *map.page_table, i32, {sequences, pages});
    require(pages * cache[2] <= kMaxTokens, "a sequence's pages hold more than 2^28 tokens");
  } else if (!map.cache_batches) {
    require(cache[0] == sequences, "there are {} sequences, and the keys' batch has {}", sequences,
            cache[0]);
  }
}

void check_query_starts(const Given& starts, int64_t batch) {
  if (!starts) return;
  require_vector("query_starts", *starts, i32, 1);
  require(batch == 1, "with query_starts, the queries' batch must be 1, not {}", batch);
}

/// The type that a cache must have beside tokens of `type`, if its keys hold `given`.
DataType cache_type_for(DataType type, DataType given) {
  if (size_of(type) != 2 || !is_float8(given)) return type;
  return is_built_f8(given) ? given : f8_ocp;
}

void check_cache_scales(const CacheScales& scales, DataType type, int64_t key_heads) {
  const auto check = [&](const char* name, double on_host, const Given& on_device) {
    require(is_float8(type) || (on_host == 1 && !on_device),
            "{} is for a cache in f8, and this one holds {}", name, name_of(type));
    require(on_host >= 0x1p-126 && on_host < 0x1p126, "{} is {}, and must be a positive f32", name,
            on_host);
    if (on_device) require_tensor(name, *on_device, f32, {key_heads}, true);
  };
  check("key_scale", scales.key_scale, scales.device_key_scale);
  check("value_scale", scales.value_scale, scales.device_value_scale);
}

/// What FMHA and SageAttention share. Returns the count of sequences.
int64_t check_heads(const auto& p, const CacheMap& cache) {
  require_dimensions("query", p.query, 4);
  require_dimensions("key", p.key, 4);
  require_dimensions("value", p.value, 4);
  const Lengths& query = p.query.lengths;
  const Lengths& key = p.key.lengths;
  require(key[1] > 0 ? query[1] % key[1] == 0 : query[1] == 0,
          "the {} query heads are not a multiple of the {} key heads", query[1], key[1]);
  require_features("query", query[3]);
  require_features("value", p.value.lengths[3]);
  require_shape("key", p.key, with_features(key, query[3]), false);
  require_shape("value", p.value, with_features(key, p.value.lengths[3]), false);
  require_shape("out", p.out, with_features(query, p.value.lengths[3]));
  require(std::abs(p.scale.value_or(1)) < 0x1p126, "the scale is {}", p.scale.value_or(1));

  const Sequences& s = p.sequences;
  check_query_starts(s.query_starts, query[0]);
  const int64_t count = count_of(s, p.query);
  require_countable("query", rows_of(query) + (s.query_starts ? rows_of({count, query[1], 1}) : 0));
  require_indices("key_starts", s.key_starts, count + 1);
  require_indices("query_lengths", s.query_lengths, count);
  require_indices("key_lengths", s.key_lengths, count);
  require_indices("cumulative_query_lengths", s.cumulative_query_lengths, count + 1);
  require_indices("cumulative_key_lengths", s.cumulative_key_lengths, count + 1);
  if (s.key_starts) {
    require(key[0] == 1, "with key_starts, the keys' batch must be 1, not {}", key[0]);
    require(!cache.page_table && !cache.cache_batches,
            "key_starts excludes page_table and cache_batches");
  } else {
    check_cache(cache, key, count);
  }
  return count;
}

/// Given lengths, the columns may end inside the last page, and the device compares the two.
void check_paged_bias(const AttentionProblem& p, int64_t columns, int64_t pages) {
  const int64_t page_size = p.key.lengths[2];
  const bool has_lengths = p.sequences.key_lengths || p.sequences.cumulative_key_lengths;
  const int64_t least = pages * page_size - (has_lengths && page_size > 0 ? page_size - 1 : 0);
  require(columns == 1 || columns >= least,
          "bias has {} columns, and page_table has {} pages of {} keys: give it a column for each "
          "key, or pass fewer pages",
          columns, pages, page_size);
}

void check_block_scales(const char* name, const InputTensor& scale, const Lengths& scaled,
                        int block, const Given& starts, bool is_grouped, int64_t sequences) {
  require(starts.has_value() == is_grouped, "{}_starts is for group mode, which needs it", name);
  require_dimensions(name, scale, 3);
  if (starts) require_vector("a scale's starts", *starts, i32, sequences);
  const int64_t blocks = is_grouped ? scale.lengths[2] : (scaled[2] + block - 1) / block;
  require_tensor(name, scale, f32, {scaled[0], scaled[1], blocks});
  require(blocks > 0 || scaled[2] == 0, "{} is empty", name);
}

void check_scales(const SageAttentionProblem& p, int64_t sequences) {
  const ScaleBlocks blocks = blocks_of(p.scale_mode);
  const std::string_view mode = enumerator_name(p.scale_mode);
  require((p.query_block == 0 || p.query_block == blocks.query) &&
              (p.key_block == 0 || p.key_block == blocks.key),
          "the scale blocks have {} and {} tokens, and those of the mode {} have {} and {}",
          p.query_block, p.key_block, mode, blocks.query, blocks.key);
  const bool scaled = p.scale_mode != SageScaleMode::none;
  require(p.query_scale.has_value() == scaled && p.key_scale.has_value() == scaled &&
              p.value_scale.has_value() == scaled,
          "the scale mode {} takes {}", mode, scaled ? "all three scales" : "no scales");
  require(blocks.query > 0 || (!p.query_scale_starts && !p.key_scale_starts),
          "the scale mode {} has no blocks, and so no starts", mode);
  if (!p.query_scale || !p.key_scale || !p.value_scale) return;
  if (blocks.query == 0) {
    require_tensor("query_scale", *p.query_scale, f32, {1, 1, 1});
    require_tensor("key_scale", *p.key_scale, f32, {1, 1, 1});
    require_tensor("value_scale", *p.value_scale, f32, {1, 1, 1});
    return;
  }
  check_block_scales("query_scale", *p.query_scale, p.query.lengths, blocks.query,
                     p.query_scale_starts, p.sequences.query_starts.has_value(), sequences);
  check_block_scales("key_scale", *p.key_scale, p.key.lengths, blocks.key, p.key_scale_starts,
                     p.sequences.key_starts.has_value(), sequences);
  require_tensor("value_scale", *p.value_scale, f32,
                 {sequences, p.value.lengths[1], p.value.lengths[3]});
}

}  // namespace

void check(const AttentionProblem& p) {
  require(size_of(p.query.type) == 2 || p.query.type == f32,
          "query holds {}, and must hold f16, bf16 or f32", name_of(p.query.type));
  require_type("key", p.key.type, cache_type_for(p.query.type, p.key.type));
  require_type("value", p.value.type, p.key.type);
  require_type("out", p.out.type, p.query.type);
  const int64_t sequences = check_heads(p, p.cache);
  const Lengths& query = p.query.lengths;
  check_cache_scales(p.cache_scales, p.key.type, p.key.lengths[1]);
  if (p.sinks) {
    require_f32_or("sinks", p.sinks->type, p.query.type);
    require_shape("sinks", *p.sinks, {query[1]}, false);
  }
  require(p.soft_cap == 0 || (p.soft_cap >= 0x1p-126 && p.soft_cap < 0x1p126),
          "soft_cap is {}, and must be 0 or a positive f32", p.soft_cap);
  if (p.bias) {
    require_dimensions("bias", *p.bias, 4);
    const DataType type = p.bias->type;
    require(type == i8 || type == f32 || type == p.query.type,
            "bias holds {}, and must hold f32, the type of the queries, or i8 for a boolean mask",
            name_of(type));
    const bool any_keys = p.sequences.key_starts || p.cache.page_table;
    require_shape("bias", *p.bias,
                  with_features(query, any_keys ? p.bias->lengths[3] : p.key.lengths[2]));
    if (p.cache.page_table) check_paged_bias(p, p.bias->lengths[3], p.cache.page_table->lengths[1]);
  }
  if (p.alibi_slopes)
    require_tensor("alibi_slopes", *p.alibi_slopes, f32, {sequences, query[1]}, true);
  if (p.log_sum_exp)
    require_tensor("log_sum_exp", *p.log_sum_exp, f32, {query[0], query[1], query[2]});
  require(p.dropout >= 0 && p.dropout < 1, "dropout is {}, and must be at least 0 and below 1",
          p.dropout);
  require_indices("device_seed", p.device_seed, 2);
  require_indices("device_offset", p.device_offset, 2);
  if (!p.random) return;
  require_dimensions("random", *p.random, 4);
  require_tensor("random", *p.random, i8, with_features(query, p.random->lengths[3]));
}

void check(const AttentionBackwardProblem& p) {
  check(forward_of(p));
  const DataType type = p.query.type;
  require_type("key", p.key.type, type);
  require(p.sinks || !p.dsinks, "dsinks needs sinks");
  if (p.sinks && p.dsinks) require_tensor("dsinks", *p.dsinks, p.sinks->type, p.sinks->lengths);
  require_tensor("dout", p.dout, type, p.out.lengths);
  require_tensor("dquery", p.dquery, type, p.query.lengths);
  require_tensor("dkey", p.dkey, type, p.key.lengths);
  require_tensor("dvalue", p.dvalue, type, p.value.lengths);
  if (p.dlog_sum_exp) require_tensor("dlog_sum_exp", *p.dlog_sum_exp, f32, p.log_sum_exp.lengths);
  require(p.sequences.min_query_length == 0, "min_query_length is {}, and a backward pass needs 0",
          p.sequences.min_query_length);
  require(p.sequences.max_query_length == 0, "max_query_length is {}, and a backward pass needs 0",
          p.sequences.max_query_length);
  const int64_t starts = p.sequences.key_starts ? count_of(p.sequences, p.query) : 0;
  require_countable("key", rows_of(p.key.lengths) + rows_of({starts, p.key.lengths[1], 1}));
}

void check(const SageAttentionProblem& p) {
  const bool is_quantized = size_of(p.query.type) == 1 && p.precision != SagePrecision::unquantized;
  const bool is_all_f8 = p.precision == SagePrecision::f8;
  const DataType f8 = f8_for(is_all_f8 ? p.query.type : p.value.type);
  if (is_quantized) {
    require_type("query", p.query.type, is_all_f8 ? f8 : i8);
  } else {
    require_16_bits("query", p.query.type);
    require(p.scale_mode == SageScaleMode::none, "inputs in 16 bits take the scale mode none");
  }
  require_type("key", p.key.type, p.query.type);
  require_type("value", p.value.type, is_quantized ? f8 : p.query.type);
  require_type("out", p.out.type, is_quantized ? bf16 : p.query.type);
  const int64_t sequences = check_heads(p, {});
  require_features("query", features_of(p), kMaxSageFeatures);
  require_features("value", p.value.lengths[3], kMaxSageFeatures);
  require_countable("key", rows_of(p.key.lengths));
  require(sequences <= 1 << 21 && sequences * p.key.lengths[1] <= 1 << 24,
          "there are more than 2^21 sequences, or 2^24 key heads in all");
  check_scales(p, sequences);
}

void check(const GemmGemmProblem& p) {
  require_dimensions("a", p.a, 3);
  require_dimensions("b1", p.b1, 3);
  const Lengths& a = p.a.lengths;
  const int64_t n = p.b1.lengths[1];
  const Lengths out = with_features(a, p.b1.lengths[2]);
  require_type("a", p.a.type, f16);
  require_tensor("b0", p.b0, f16, {a[0], n, a[2]});
  require_tensor("b1", p.b1, f16, {a[0], n, out[2]});
  require_tensor("out", p.out, f16, out);
  if (p.d0) require_tensor("d0", *p.d0, f16, with_features(a, n), true);
  if (p.d1) require_tensor("d1", *p.d1, f16, out, true);
  require_countable("out, cut every 128 columns,", rows_of(with_features(a, (out[2] + 127) / 128)));
}

void check(const AppendKvProblem& p) {
  require_dimensions("key", p.key, 4);
  require_dimensions("value", p.value, 4);
  require_dimensions("key_cache", p.key_cache, 4);
  const DataType type = p.key.type;
  const Lengths& key = p.key.lengths;
  const Lengths cache{p.key_cache.lengths[0], key[1], p.key_cache.lengths[2], key[3]};
  require_16_bits("key", type);
  require_features("key", key[3]);
  require_features("value", p.value.lengths[3]);
  require_countable("key", rows_of(key));
  require_tensor("value", p.value, type, with_features(key, p.value.lengths[3]));
  const DataType cache_type = cache_type_for(type, p.key_cache.type);
  require_tensor("key_cache", p.key_cache, cache_type, cache);
  require_tensor("value_cache", p.value_cache, cache_type,
                 with_features(cache, p.value.lengths[3]));
  check_cache_scales(p.cache_scales, cache_type, key[1]);
  check_query_starts(p.query_starts, key[0]);
  const int64_t sequences = count_of({p.query_starts}, p.key);
  require_indices("cached_lengths", p.cached_lengths, sequences);
  check_cache(p.cache, cache, sequences);

  require(p.cos.has_value() == p.sin.has_value(), "cos and sin come together");
  require(p.query.has_value() == p.rotated_query.has_value() && (p.cos || !p.query),
          "query and rotated_query come together, and only with cos and sin");
  if (p.cos && p.sin) {
    require_dimensions("cos", *p.cos, 2);
    require_f32_or("cos", p.cos->type, type);
    require_tensor("sin", *p.sin, p.cos->type, p.cos->lengths);
    require(p.cos->lengths[0] > 0 && p.cos->lengths[1] <= key[3] / 2,
            "cos has {} rows of {} pairs, and key has {} features", p.cos->lengths[0],
            p.cos->lengths[1], key[3]);
  }
  if (!p.query || !p.rotated_query) return;
  require_dimensions("query", *p.query, 4);
  const Lengths query{key[0], p.query->lengths[1], p.query_starts ? key[2] : p.query->lengths[2],
                      key[3]};
  require_tensor("query", *p.query, type, query);
  require_tensor("rotated_query", *p.rotated_query, type, query);
  require_countable("query", rows_of(query));
}

}  // namespace ck::attention
