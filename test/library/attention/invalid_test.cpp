#include "library/sweep/sweep_case.hpp"

namespace ck::test {
namespace {

using Causes = std::vector<std::pair<const char*, const char*>>;

/// Each change to a valid problem makes it invalid.
void expect_all_refused(const Problem& blank, const std::string& fields, const Causes& causes) {
  ASSERT_EQ(why_invalid(problem_of(blank, fields)), "");
  for (const auto& [change, cause] : causes) expect_refused(blank, fields + '/' + change, cause);
}

TEST(InvalidAttention, IsRefusedWithItsCause) {
  expect_all_refused(
      AttentionProblem{}, "query=f16:2x4x5x8/key=f16:2x2x7x8/value=f16:2x2x7x16/out=f16:2x4x5x16",
      {{"query=f64:2x4x5x8", "must hold f16, bf16 or f32"},
       {"key=bf16:2x2x7x8", "key holds bf16, and must hold f16"},
       {"value=bf16:2x2x7x16", "value holds bf16"},
       {"out=f32:2x4x5x16", "out holds f32"},
       {"query=f16:4x5x8", "query has 3 dimensions"},
       {"query=f16:2x4x-5x8", "negative size"},
       {"key=f16:2x2x268435457x8", "no length may pass 2^28"},
       {"query=f16:2x4x268435456x8/out=f16:2x4x268435456x16", "the limit is 2^29"},
       {"key=f16:2x3x7x8", "the 4 query heads are not a multiple of the 3 key heads"},
       {"query=f16:2x4x5x577", "the head size of query is 577"},
       {"value=f16:2x2x7x584", "the head size of value is 584"},
       {"key=f8_ocp:2x2x7x8", "value holds f16, and must hold f8_ocp"},
       {"key=bf8_ocp:2x2x7x8", "key holds bf8_ocp, and must hold f8_"},
       {"key_scale=2", "key_scale is for a cache in f8"},
       {"sinks=bf16:4", "sinks holds bf16, and must hold f32 or f16"},
       {"sinks=f32:2", "sinks is [2], and must be [4]"},
       {"key=f16:2x2x7x16", "key is [2 x 2 x 7 x 16], and must be [2 x 2 x 7 x 8]"},
       {"value=f16:2x2x1x16", "value is [2 x 2 x 1 x 16]"},
       {"out=f16:2x4x5x8", "out is [2 x 4 x 5 x 8]"},
       {"key=f16:3x2x7x8/value=f16:3x2x7x16", "there are 2 sequences, and the keys' batch has 3"},
       {"scale=1e38", "the scale is 1e+38"},
       {"soft_cap=-1", "soft_cap is -1"},
       {"dropout=1", "dropout is 1"},
       {"query_starts=i32:3", "the queries' batch must be 1"},
       {"query_starts=i32:0", "a vector of at least 1"},
       {"key_starts=i32:3", "the keys' batch must be 1"},
       {"key_starts=i32:2", "key_starts is [2], and must be [3]"},
       {"query_lengths=f32:2", "query_lengths holds f32"},
       {"key_lengths=i32:1", "key_lengths is [1], and must be [2]"},
       {"cumulative_query_lengths=i32:2", "cumulative_query_lengths is [2]"},
       {"cumulative_key_lengths=i32:2", "cumulative_key_lengths is [2]"},
       {"page_table=i32:2x1/cache_batches=i32:2", "not both"},
       {"page_table=i32:3x1", "page_table is [3 x 1]"},
       {"page_table=i32:2x100000000", "more than 2^28 tokens"},
       {"cache_batches=i32:3", "cache_batches is [3]"},
       {"key=f16:1x2x7x8/value=f16:1x2x7x16/key_starts=i32:3/page_table=i32:2x1",
        "key_starts excludes"},
       {"bias=bf16:1x1x5x7", "bias holds bf16, and must hold f32, the type of the queries"},
       {"bias=f16:1x1x5x6", "must broadcast to [2 x 4 x 5 x 7]"},
       {"alibi_slopes=f32:2x2", "must broadcast to [2 x 4]"},
       {"log_sum_exp=f16:2x4x5", "log_sum_exp holds f16"},
       {"device_seed=i32:1", "device_seed is [1]"},
       {"device_offset=i32:3", "device_offset is [3]"},
       {"random=i8:2x4x1x7", "random is [2 x 4 x 1 x 7]"}});
}

TEST(InvalidCacheScales, AreRefusedWithTheirCause) {
  expect_all_refused(
      AttentionProblem{},
      "query=f16:2x4x5x8/key=f8_ocp:2x2x7x8/value=f8_ocp:2x2x7x8/out=f16:2x4x5x8",
      {{"key_scale=0", "key_scale is 0, and must be a positive f32"},
       {"value_scale=-1", "value_scale is -1"},
       {"value_scale=1e39", "value_scale is 1e+39"},
       {"device_key_scale=f16:2", "key_scale holds f16"},
       {"device_value_scale=f32:4", "value_scale is [4], and must broadcast to [2]"},
       {"query=f32:2x4x5x8/out=f32:2x4x5x8", "key holds f8_ocp, and must hold f32"}});
}

TEST(InvalidAttentionBackward, IsRefusedWithItsCause) {
  expect_all_refused(
      AttentionBackwardProblem{},
      "query=f16:2x4x5x8/key=f16:2x2x7x8/value=f16:2x2x7x16/out=f16:2x4x5x16/log_sum_exp=f32:2x4x5/"
      "dout=f16:2x4x5x16/dquery=f16:2x4x5x8/dkey=f16:2x2x7x8/dvalue=f16:2x2x7x16",
      {{"dropout=1", "dropout is 1"},
       {"log_sum_exp=f16:2x4x5", "log_sum_exp holds f16"},
       {"dout=f16:2x4x5x8", "dout is [2 x 4 x 5 x 8]"},
       {"dquery=f32:2x4x5x8", "dquery holds f32"},
       {"dkey=f16:2x4x7x8", "dkey is [2 x 4 x 7 x 8], and must be [2 x 2 x 7 x 8]"},
       {"dvalue=f16:2x2x7x8", "dvalue is [2 x 2 x 7 x 8]"},
       {"dlog_sum_exp=f32:2x4x1", "dlog_sum_exp is [2 x 4 x 1]"},
       {"key=f8_ocp:2x2x7x8/value=f8_ocp:2x2x7x16", "key holds f8_ocp, and must hold f16"},
       {"dsinks=f32:4", "dsinks needs sinks"},
       {"sinks=f16:4/dsinks=f32:4", "dsinks holds f32"},
       {"max_query_length=1", "a backward pass needs 0"},
       {"min_query_length=1", "a backward pass needs 0"}});
}

TEST(InvalidSageAttention, IsRefusedWithItsCause) {
  expect_all_refused(
      SageAttentionProblem{},
      "query=i8:1x2x40x16/key=i8:1x1x70x16/value=f8:1x1x70x8/out=bf16:1x2x40x8/scale_mode=per_warp/"
      "query_scale=f32:1x2x2/key_scale=f32:1x1x2/value_scale=f32:1x1x8",
      {{"precision=f8", "query holds i8"},
       {"precision=unquantized", "must hold f16 or bf16"},
       {"value=i8:1x1x70x8", "value holds i8"},
       {"out=f16:1x2x40x8", "must hold bf16"},
       {"query=f16:1x2x40x16", "inputs in 16 bits take the scale mode none"},
       {"precision=int4/query=i8:1x2x40x129/key=i8:1x1x70x129", "the head size of query is 258"},
       {"query_block=32/key_block=16", "those of the mode per_warp have 32 and 64"},
       {"key_scale=none", "takes all three scales"},
       {"scale_mode=none", "takes no scales"},
       {"scale_mode=per_tensor", "must be [1 x 1 x 1]"},
       {"scale_mode=per_tensor/key_scale_starts=i32:1", "has no blocks"},
       {"scale_mode=per_thread", "query_scale is [1 x 2 x 2], and must be [1 x 2 x 10]"},
       {"value_scale=f32:1x1x1", "value_scale is [1 x 1 x 1]"},
       {"query_starts=i32:2", "query_scale_starts is for group mode"},
       {"key_scale_starts=i32:1", "key_scale_starts is for group mode"},
       {"key_starts=i32:2/key_scale_starts=i32:0", "a vector of at least 1"},
       {"key_starts=i32:2/key_scale_starts=i32:1/key_scale=f32:1x1x0", "key_scale is empty"}});
}

TEST(InvalidGemmGemm, IsRefusedWithItsCause) {
  expect_all_refused(GemmGemmProblem{}, "a=f16:2x3x4/b0=f16:2x5x4/b1=f16:2x5x6/out=f16:2x3x6",
                     {{"a=bf16:2x3x4", "a holds bf16"},
                      {"b1=f16:5x6", "b1 has 2 dimensions"},
                      {"b0=f16:2x4x5", "b0 is [2 x 4 x 5], and must be [2 x 5 x 4]"},
                      {"out=f16:2x3x5", "out is [2 x 3 x 5]"},
                      {"d0=f16:1x3x6", "must broadcast to [2 x 3 x 5]"},
                      {"d1=f32:1x1x6", "d1 holds f32"}});
}

TEST(InvalidAppendKv, IsRefusedWithItsCause) {
  expect_all_refused(
      AppendKvProblem{},
      "key=f16:2x1x3x8/value=f16:2x1x3x4/key_cache=f16:2x1x9x8/value_cache=f16:2x1x9x4/"
      "cached_lengths=i32:2/cos=f32:9x4/sin=f32:9x4",
      {{"value=bf16:2x1x3x4", "value holds bf16"},
       {"key_cache=f16:2x2x9x8", "key_cache is [2 x 2 x 9 x 8]"},
       {"value_cache=f16:2x1x8x4", "value_cache is [2 x 1 x 8 x 4]"},
       {"cached_lengths=i32:1", "cached_lengths is [1]"},
       {"key_cache=f8_ocp:2x1x9x8", "value_cache holds f16"},
       {"value_scale=2", "value_scale is for a cache in f8"},
       {"query_starts=i32:3", "batch must be 1"},
       {"sin=none", "cos and sin come together"},
       {"sin=f16:9x4", "sin holds f16"},
       {"cos=f32:9x5/sin=f32:9x5", "9 rows of 5 pairs, and key has 8 features"},
       {"cos=f32:0x4/sin=f32:0x4", "cos has 0 rows"},
       {"query=f16:2x2x3x8", "query and rotated_query come together"},
       {"query=f16:2x2x3x4/rotated_query=f16:2x2x3x4", "query is [2 x 2 x 3 x 4]"}});
}

}  // namespace
}  // namespace ck::test
