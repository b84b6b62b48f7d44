#include <algorithm>
#include <cmath>

#include "ops/attention/shapes.hpp"
#include "profiler/options.hpp"
#include "profiler/reference/sequences.hpp"
#include "profiler/selftest/dice.hpp"
#include "profiler/selftest/random_problems.hpp"
#include "profiler/types.hpp"

namespace ck::selftest {
namespace {

using enum DataType;
using profiler::kEmulated;
using profiler::Lengths;
using profiler::Shape;
using std::int64_t;

class AttentionDraw : Dice {
 public:
  AttentionDraw(std::mt19937& random, bool is_crowded) : Dice(random), is_tidy_(!one_in(4)) {
    if (!is_crowded) return;
    sequences_ = 7;
    key_heads_ = one_of({6, 24});
    heads_ = 24;
    queries_ = 220 + below(40);
    keys_ = 200 + below(300);
  }

  AttentionProblem fmha(bool has_cache = true) {
    if (one_in(4)) type_ = f32;
    is_wide_ = one_in(8);
    if (is_wide_ && kEmulated) queries_ = std::min<int64_t>(queries_, 24);
    if (has_cache && one_in(5)) draw_serving_batch();
    const DataType stored = has_cache ? cache_type() : type_;
    AttentionProblem p = attention({type_, stored, stored}, has_cache);
    const Lengths& query = p.query.lengths;
    p.cache_scales = cache_scales(stored);
    if (one_in(3)) p.sinks = auxiliary(one_of({f32, type_}), {heads_}).in();
    if (coin()) p.log_sum_exp = auxiliary(f32, {query[0], heads_, query[2]});
    if (!is_serving_) p.splits = one_of({0, 0, 1, 2, 3, 7, 100});
    if (coin()) return p;

    if (one_in(3)) p.soft_cap = one_of({0.5, 30.0});
    if (coin()) {
      int64_t columns = profiler::Cache::capacity(p.cache, p.key.lengths);
      if (p.sequences.key_starts && one_in(3)) columns = keys_;
      p.bias =
          auxiliary(one_of({f32, type_, i8}), broadcast({query[0], heads_, query[2], columns}, 4))
              .in();
    }
    if (one_in(3)) p.alibi_slopes = auxiliary(f32, broadcast({sequences_, heads_}, 4)).in();
    if (!one_in(3)) return p;

    p.dropout = one_of({0.0, 0.1, 0.5, 0.9});
    p.seed = std::uniform_int_distribution<std::uint64_t>()(random_);
    p.offset = std::uniform_int_distribution<std::uint64_t>()(random_);
    p.device_seed = maybe_indices(2);
    p.device_offset = maybe_indices(2);
    if (coin())
      p.random =
          auxiliary(i8, {query[0], heads_, query[2], one_of({keys_, keys_ / 2, keys_ + 19})});
    return p;
  }

  Problem fmha_backward() {
    // Its reference takes several times as long.
    keys_ = std::min<int64_t>(keys_, 400);
    AttentionProblem forward = fmha(false);
    const Lengths rows(forward.out.lengths.begin(), forward.out.lengths.end() - 1);
    forward.log_sum_exp = auxiliary(f32, rows);
    forward.sequences.min_query_length = forward.sequences.max_query_length = 0;
    AttentionBackwardProblem p = backward_of(forward);
    p.dout = laid_out(type_, p.out.lengths, is_tidy_ && !one_in(8)).in();
    p.dquery = tensor(type_, p.query.lengths);
    p.dkey = tensor(type_, p.key.lengths);
    p.dvalue = tensor(type_, p.value.lengths);
    if (one_in(4)) p.dlog_sum_exp = auxiliary(f32, rows).in();
    if (p.sinks && !one_in(4)) p.dsinks = auxiliary(p.sinks->type, {heads_});
    p.splits = std::min(forward.splits, 7);
    return p;
  }

  Problem sage() {
    using enum SagePrecision;
    const SagePrecision precision = one_of({int8, int8, f8, f8, int4, unquantized});
    const bool is_quantized = precision != unquantized && !one_in(3);
    const DataType encoding = any_f8();
    const DataType narrow = precision == f8 ? encoding : i8;
    const AttentionProblem shared =
        is_quantized ? attention({narrow, narrow, encoding}, false, precision == int4 ? 2 : 1)
                     : attention({type_, type_, type_}, false);
    SageAttentionProblem p{shared.query, shared.key,  shared.value,     shared.out,
                           shared.scale, shared.mask, shared.sequences, precision};
    if (is_quantized) p.scale_mode = static_cast<SageScaleMode>(below(5));
    if (p.scale_mode == SageScaleMode::per_tensor)
      p.query_scale = p.key_scale = p.value_scale = Shape(f32, {1, 1, 1}).in();
    const attention::ScaleBlocks blocks = attention::blocks_of(p.scale_mode);
    if (blocks.query == 0) return p;

    // In group mode, any sequence may start at any sequence's first block.
    const auto scales = [&](const Lengths& scaled, int block, bool is_grouped) {
      const int64_t count = ck_tile::ceil_div(scaled[2], block);
      return auxiliary(f32, {scaled[0], scaled[1], is_grouped ? 2 * count + sequences_ : count})
          .in();
    };
    p.query_scale = scales(p.query.lengths, blocks.query, p.sequences.query_starts.has_value());
    p.key_scale = scales(p.key.lengths, blocks.key, p.sequences.key_starts.has_value());
    p.value_scale = auxiliary(f32, {sequences_, key_heads_, p.value.lengths[3]}).in();
    if (p.sequences.query_starts) p.query_scale_starts = indices(sequences_ + below(2));
    if (p.sequences.key_starts) p.key_scale_starts = indices(sequences_ + below(2));
    if (coin()) p.query_block = blocks.query;
    if (coin()) p.key_block = blocks.key;
    return p;
  }

  Problem gemm_gemm() {
    const int64_t batch = sequences_ * key_heads_;
    const int64_t n = is_tidy_ && coin() ? ck_tile::round_up(keys_, 8) : keys_;
    const int64_t k = head_size(f16) * one_of({1, 1, 1, 3});
    const int64_t o = head_size(f16) * one_of({1, 1, 2});
    GemmGemmProblem p{.a = tensor(f16, {batch, queries_, k}).in(),
                      .b0 = tensor(f16, {batch, n, k}).in(),
                      .b1 = tensor(f16, {batch, n, o}).in(),
                      .out = tensor(f16, {batch, queries_, o}),
                      .relu = coin()};
    if (one_in(4)) p.b1 = Shape(f16, p.b1.lengths, {0, 2, 1}).in();
    if (coin()) p.d0 = auxiliary(f16, broadcast({batch, queries_, n}, 4)).in();
    if (coin()) p.d1 = auxiliary(f16, broadcast(p.out.lengths, 4)).in();
    return p;
  }

  Problem append_kv() {
    is_wide_ = one_in(8);
    const int64_t features = head_size(type_);
    const int64_t value_features = coin() ? features : head_size(type_);
    const bool is_packed = one_in(3);
    const int64_t batch = is_packed ? 1 : sequences_;
    const int64_t added = (1 + queries_ / 4) * sequences_ / batch;
    const DataType stored = cache_type();
    AppendKvProblem p{.key = tensor(type_, {batch, key_heads_, added, features}).in(),
                      .value = tensor(type_, {batch, key_heads_, added, value_features}).in(),
                      .cached_lengths = indices(sequences_),
                      .interleaved = coin(),
                      .queries_advance = coin(),
                      .cache_scales = cache_scales(stored)};
    if (is_packed) p.query_starts = indices(sequences_ + 1);
    const auto [entries, tokens] = draw_cache(p.cache);
    p.key_cache = tensor(stored, {entries, key_heads_, tokens, features});
    p.value_cache = tensor(stored, {entries, key_heads_, tokens, value_features});
    if (one_in(4)) return p;

    const int64_t pairs = one_of({features / 2, features / 4, below(features / 2 + 1)});
    const Lengths table{1 + one_of({2 * keys_ + 20, keys_, keys_ / 2}), pairs};
    p.cos = auxiliary(one_of({f32, type_}), table).in();
    p.sin = auxiliary(p.cos->type, table).in();
    if (one_in(3)) return p;

    const Lengths query{batch, heads_, is_packed ? added : one_of({added, up_to(20)}), features};
    p.query = tensor(type_, query).in();
    p.rotated_query = tensor(type_, query);
    return p;
  }

 private:
  struct Types {
    DataType query;
    DataType key;
    DataType value;
  };

  /// Packed queries, of which some sequences have very few, over long caches.
  void draw_serving_batch() {
    is_serving_ = true;
    sequences_ += 2;
    queries_ = std::min<int64_t>(queries_, 1 + below(kEmulated ? 6 : 40));
    keys_ = 1024 + below(kEmulated ? 100 : 2000);
  }

  DataType cache_type() { return type_ == f32 || coin() ? type_ : one_of({f8_ocp, any_f8()}); }

  CacheScales cache_scales(DataType stored) {
    if (!is_float8(stored)) return {};
    const auto on_device = [&] {
      return coin() ? std::optional(auxiliary(f32, broadcast({key_heads_}, 2)).in()) : std::nullopt;
    };
    return {one_of({1.0, 0.3, 2.0}), one_of({1.0, 0.7, 5.0}), on_device(), on_device()};
  }

  int64_t token_count(int64_t most) {
    if (one_in(40)) return 0;
    return one_of({up_to(most), 1 + below(most), 1 + below(most), 64 * (1 + below(most / 64))});
  }

  /// In elements, each of which holds `packed` features.
  int64_t head_size(DataType type, int packed = 1) {
    const int64_t most =
        is_wide_ ? one_of({320, 512, 512, 576}) : one_of({64, 64, 128, 128, 192, 256}) / packed;
    if (!is_tidy_) return one_in(20) ? 0 : up_to(most);
    const int64_t unit = 16 / size_of(type);
    return coin() ? most : most - unit * below(64 / packed / unit);
  }

  Shape laid_out(DataType type, const Lengths& lengths, bool is_tidy) {
    Lengths padded = lengths;
    for (int64_t& length : padded) length += one_in(is_tidy ? 8 : 4) ? 1 : 0;
    if (is_tidy) padded.back() = lengths.back() + (one_in(4) ? 16 / size_of(type) : 0);
    std::vector<int> order = profiler::dims_from(0, lengths.size());
    std::shuffle(order.begin(), order.end() - (is_tidy ? 1 : 0), random_);
    Shape shape(type, padded, order);
    shape.lengths = lengths;
    for (int64_t& stride : shape.strides) stride *= !is_tidy && one_in(12) ? -1 : 1;
    return shape;
  }
  Shape tensor(DataType type, const Lengths& lengths) { return laid_out(type, lengths, is_tidy_); }
  /// No kernel is particular about these.
  Shape auxiliary(DataType type, const Lengths& lengths) {
    return coin() ? Shape(type, lengths) : laid_out(type, lengths, false);
  }
  InputTensor indices(int64_t count) { return auxiliary(i32, {count}).in(); }
  std::optional<InputTensor> maybe_indices(int64_t count, int odds = 3) {
    return one_in(odds) ? std::optional(indices(count)) : std::nullopt;
  }

  /// The entries of the cache, and the tokens of each.
  std::pair<int64_t, int64_t> draw_cache(CacheMap& map) {
    if (one_in(3)) return {sequences_, keys_};
    if (one_in(3)) {
      map.cache_batches = indices(sequences_);
      return {sequences_ + below(3), keys_};
    }
    const int64_t page = one_of<int64_t>({up_to(40), 8, 16, 8 * up_to(16), 64, 256});
    const int64_t pages = ck_tile::ceil_div(keys_, page);
    map.page_table = auxiliary(i32, {sequences_, pages}).in();
    return {sequences_ * pages + below(3), page};
  }

  AttentionMask mask() {
    const auto bound = [&] { return static_cast<int>(up_to(keys_ + 2) - 1); };
    const int left = one_in(3) ? one_of({bound(), bound(), bound(), INT32_MAX}) : -1;
    return {left, one_of({-1, -1, -1, 0, 0, 0, bound(), bound(), INT32_MAX}), coin()};
  }

  AttentionProblem attention(Types types, bool has_cache, int packed = 1) {
    const DataType type = types.query;
    AttentionProblem p{.mask = mask()};
    if (one_in(4)) p.scale = one_of({0.03, 0.25, -0.1, 0.0});
    Sequences& s = p.sequences;
    s.query_starts = maybe_indices(sequences_ + 1, is_serving_ ? 1 : 3);
    s.key_starts = maybe_indices(sequences_ + 1, s.query_starts ? 2 : 6);
    s.query_lengths = maybe_indices(sequences_, 5);
    s.key_lengths = maybe_indices(sequences_);
    s.cumulative_query_lengths = maybe_indices(sequences_ + 1, 8);
    s.cumulative_key_lengths = maybe_indices(sequences_ + 1, 8);
    if (one_in(8)) s.min_query_length = static_cast<int>(up_to(queries_ / 2 + 1));
    if (one_in(8)) s.max_query_length = static_cast<int>(one_of({up_to(4), up_to(queries_ + 1)}));

    std::pair keys(sequences_, keys_);
    if (s.key_starts) {
      keys = {1, sequences_ * keys_};
    } else if (has_cache && coin()) {
      keys = draw_cache(p.cache);
    }
    const auto queries = s.query_starts ? std::pair(int64_t{1}, sequences_ * queries_)
                                        : std::pair(sequences_, queries_);
    const int64_t features = head_size(type, packed);
    const int64_t columns = !one_in(3) ? features * packed : head_size(types.value);
    p.query = tensor(type, {queries.first, heads_, queries.second, features}).in();
    p.key = tensor(types.key, {keys.first, key_heads_, keys.second, features}).in();
    p.value = tensor(types.value, {keys.first, key_heads_, keys.second, columns}).in();
    p.out =
        tensor(size_of(type) == 1 ? bf16 : type, {queries.first, heads_, queries.second, columns});
    return p;
  }

  bool is_tidy_;
  bool is_wide_ = false;
  bool is_serving_ = false;
  DataType type_ = one_of({f16, bf16});
  int64_t sequences_ = 1 + below(kEmulated ? 3 : 4);
  int64_t key_heads_ = one_of({1, 1, 2});
  int64_t heads_ = key_heads_ * one_of({1, 1, 2, kEmulated ? 3 : 5});
  int64_t queries_ =
      token_count(kEmulated ? std::max<int64_t>(64, 200 / (sequences_ * heads_)) : 420);
  int64_t keys_ = token_count(kEmulated ? 200 : 900);
};

}  // namespace

Problem random_attention_problem(std::string_view operation, std::mt19937& random,
                                 bool is_crowded) {
  AttentionDraw draw(random, is_crowded);
  if (operation == "fmha_fwd") return draw.fmha();
  if (operation == "fmha_bwd") return draw.fmha_backward();
  if (operation == "sageattn_fwd") return draw.sage();
  return operation == "append_kv" ? draw.append_kv() : draw.gemm_gemm();
}

}  // namespace ck::selftest
