// Attention, the step that fills its cache, and CK's two GEMMs in a row.
#include "ops/attention/shapes.hpp"
#include "profiler/sweep/parameters.hpp"
#include "profiler/sweep/recipe.hpp"

namespace ck::profiler {
namespace {

using std::int64_t;
using enum DataType;

constexpr Parameter kSequences{"", "--batch", "The sequences (default 1)"};
constexpr Parameter kHeads{"", "--heads", "The heads of the queries (default 1)"};
constexpr Parameter kKeyHeads{"", "--key-heads", "The heads of keys and values (default: as many)"};
constexpr Parameter kQueries{"", "--queries", "The queries of a sequence"};
constexpr Parameter kKeys{"", "--keys", "The keys of a sequence (default: as many as queries)"};
constexpr Parameter kHeadSize{"", "--head-size", "The features of a query or key (default 128)"};
constexpr Parameter kValueSize{"", "--value-size", "The features of a value (default: as many)"};
constexpr Parameter kOrder{"", "--layout",
                           "bshd (default), with heads after tokens in memory, or bhsd"};
constexpr Parameter kTransposedValue{"", "--transpose-value", "The values' tokens are contiguous",
                                     true};
constexpr Parameter kCausal{"", "--causal", "A query sees no later key", true};
constexpr Parameter kBand = list_parameter(
    "", "--window", "LEFT,RIGHT: the earlier and later keys that a query sees; -1 for all");
constexpr Parameter kTopLeft{"", "--top-left",
                             "The mask aligns the first query and key, instead of the last", true};
constexpr Parameter kGroup{"", "--group", "Group mode: the sequences follow each other", true};
constexpr Parameter kPageSize{"", "--page-size",
                              "The tokens of a page of the cache; the keys fill whole pages"};
constexpr Parameter kF8Cache{"", "--f8-cache", "The keys and values are stored in f8", true};
constexpr Parameter kSinks{"", "--sinks", "Each head has a sink", true};
constexpr Parameter kBias{"", "--bias", "Add a bias to each score", true};
constexpr Parameter kAlibi{"", "--alibi", "Add ALiBi", true};
constexpr Parameter kSoftCap{"", "--soft-cap", "Cap the scores at this size"};
constexpr Parameter kDropout{"", "--dropout", "The probability of dropping a weight"};
constexpr Parameter kLogSumExp{"", "--lse", "Also write each row's log-sum-exp", true};
constexpr Parameter kSplits{"", "--splits",
                            "Parts to cut the keys into (default: the instance chooses)"};
constexpr Parameter kQuerySplits{
    "", "--query-splits", "Blocks that share each key's queries (default: the instance chooses)"};
constexpr Parameter kPrecision{"", "--precision",
                               "Of queries and keys: int8 (default), f8, int4 or unquantized"};
constexpr Parameter kScaleMode{"", "--scale-mode",
                               "Pass quantised inputs, instead of those of --dtype: none, "
                               "per_tensor, per_block, per_warp or per_thread"};
constexpr Parameter kRotary{"", "--rotary", "Rotate this many features of each key and query"};
constexpr Parameter kInterleaved{"", "--interleaved", "Pair neighbouring features", true};

constexpr Parameter kLayoutB1{"layout", "--layout", "B1 is t (row-major, default) or n"};
constexpr Parameter kRows{"M", "-m", "Rows of A and of the result (default 1024)"};
constexpr Parameter kInner{"N", "-n", "Columns of B0, and rows of B1 (default 1024)"};
constexpr Parameter kDepth{"K", "-k", "Columns of A, and rows of B0 (default 64)"};
constexpr Parameter kColumns{"O", "-o", "Columns of B1 and of the result (default 128)"};
constexpr Parameter kPairs{"Batch", "--batch", "Pairs of GEMMs in the batch (default 4)"};

struct Strides {
  Parameter leading;
  Parameter batch;
};

constexpr const char* kLeading = "Its leading dimension (default -1: packed)";
constexpr const char* kBetween = "Elements from one matrix to the next (default -1: packed)";
constexpr Strides kA0{{"StrideA0", "--stride-a", kLeading},
                      {"BatchStrideA0", "--batch-stride-a", kBetween}};
constexpr Strides kB0{{"StrideB0", "--stride-b0", kLeading},
                      {"BatchStrideB0", "--batch-stride-b0", kBetween}};
constexpr Strides kD0{{"StrideD0", "--stride-d0", kLeading},
                      {"BatchStrideD0", "--batch-stride-d0", kBetween}};
constexpr Strides kB1{{"StrideB1", "--stride-b1", kLeading},
                      {"BatchStrideB1", "--batch-stride-b1", kBetween}};
constexpr Strides kD1{{"StrideD1", "--stride-d1", kLeading},
                      {"BatchStrideD1", "--batch-stride-d1", kBetween}};
constexpr Strides kE1{{"StrideE1", "--stride-out", kLeading},
                      {"BatchStrideE1", "--batch-stride-out", kBetween}};

/// The sizes and layouts that the operations on heads share.
struct Heads {
  const Arguments& arguments;
  int64_t sequences = arguments.integer(kSequences, {0}, 1);
  int64_t heads = arguments.integer(kHeads, {0}, 1);
  int64_t key_heads = arguments.integer(kKeyHeads, {0}, heads);
  int64_t queries = arguments.integer(kQueries, {0});
  int64_t keys = arguments.integer(kKeys, {0}, queries);
  int64_t features = arguments.integer(kHeadSize, {0}, 128);
  int64_t value_features = arguments.integer(kValueSize, {0}, features);
  int64_t page_size = arguments.integer(kPageSize, {1}, 0);
  int64_t pages = page_size == 0 ? 0 : ck_tile::ceil_div(keys, page_size);
  bool is_grouped = arguments.has(kGroup);

  Shape laid_out(DataType type, const Lengths& lengths) const {
    const bool heads_first = arguments.choice(kOrder, {"bshd", "bhsd"}, 0) == 1;
    return heads_first ? Shape(type, lengths) : Shape(type, lengths, {0, 2, 1, 3});
  }
  Lengths lengths(int64_t head_count, int64_t tokens, int64_t columns) const {
    return {is_grouped ? 1 : sequences, head_count, is_grouped ? sequences * tokens : tokens,
            columns};
  }
  Lengths cache_lengths(int64_t columns) const {
    return page_size == 0 ? lengths(key_heads, keys, columns)
                          : Lengths{sequences * pages, key_heads, page_size, columns};
  }

  DataType stored(DataType type) const { return arguments.has(kF8Cache) ? device_f8() : type; }
  Shape query(DataType type, int64_t columns) const {
    return laid_out(type, lengths(heads, queries, columns));
  }
  Shape key(DataType type, int64_t columns) const { return laid_out(type, cache_lengths(columns)); }
  Shape value(DataType type) const {
    return arguments.has(kTransposedValue)
               ? Shape(type, cache_lengths(value_features), {0, 1, 3, 2})
               : key(type, value_features);
  }
  InputTensor indices(int64_t extra = 0) const { return Shape(i32, {sequences + extra}).in(); }

  Sequences where() const {
    Sequences where;
    if (is_grouped) where.query_starts = indices(1);
    if (is_grouped && page_size == 0) where.key_starts = indices(1);
    if (page_size > 0) where.key_lengths = indices();
    return where;
  }
  CacheMap cache() const {
    return page_size == 0 ? CacheMap{} : CacheMap{Shape(i32, {sequences, pages}).in()};
  }
};

AttentionMask read_mask(const Arguments& arguments) {
  const Lengths band = arguments.has(kBand) ? arguments.integers(kBand, {-1}) : Lengths{-1, -1};
  if (band.size() != 2) arguments.reject(kBand, "expected LEFT,RIGHT");
  if (arguments.has(kCausal) && band[1] > 0) arguments.reject(kBand, "--causal sees no later key");
  AttentionMask mask{static_cast<int>(band[0]),
                     arguments.has(kCausal) ? 0 : static_cast<int>(band[1])};
  mask.bottom_right = (mask.left >= 0 || mask.right >= 0) && !arguments.has(kTopLeft);
  return mask;
}

AttentionProblem read_fmha(const Arguments& arguments, DataType type) {
  const Heads sizes{arguments};
  AttentionProblem problem{.query = sizes.query(type, sizes.features).in(),
                           .key = sizes.key(sizes.stored(type), sizes.features).in(),
                           .value = sizes.value(sizes.stored(type)).in(),
                           .out = sizes.query(type, sizes.value_features),
                           .mask = read_mask(arguments),
                           .sequences = sizes.where(),
                           .cache = sizes.cache(),
                           .soft_cap = arguments.reals(kSoftCap, {0})[0],
                           .dropout = arguments.reals(kDropout, {0})[0],
                           .splits = static_cast<int>(arguments.integer(kSplits, {0}, 0))};
  const Lengths& query = problem.query.lengths;
  if (arguments.has(kBias)) problem.bias = Shape(type, {1, 1, query[2], sizes.keys}).in();
  if (arguments.has(kAlibi)) problem.alibi_slopes = Shape(f32, {1, sizes.heads}).in();
  if (arguments.has(kSinks)) problem.sinks = Shape(f32, {sizes.heads}).in();
  if (arguments.has(kLogSumExp)) problem.log_sum_exp = Shape(f32, {query[0], query[1], query[2]});
  return problem;
}

Problem read_fmha_backward(const Arguments& arguments, DataType type) {
  const Heads sizes{arguments};
  AttentionProblem forward = read_fmha(arguments, type);
  forward.log_sum_exp = Shape(f32, {forward.out.lengths.begin(), forward.out.lengths.end() - 1});
  AttentionBackwardProblem problem = backward_of(forward);
  problem.dout = problem.out;
  problem.dquery = sizes.query(type, sizes.features);
  problem.dkey = sizes.key(type, sizes.features);
  problem.dvalue = sizes.value(type);
  if (problem.sinks) problem.dsinks = Shape(f32, {sizes.heads});
  problem.splits = static_cast<int>(arguments.integer(kQuerySplits, {0}, 0));
  return problem;
}

void add_scales(const Heads& sizes, SageAttentionProblem& problem) {
  if (problem.scale_mode == SageScaleMode::none) return;
  const attention::ScaleBlocks blocks = attention::blocks_of(problem.scale_mode);
  if (blocks.query == 0) {
    problem.query_scale = problem.key_scale = problem.value_scale = Shape(f32, {1, 1, 1}).in();
    return;
  }
  const auto scales = [&](int64_t heads, int64_t tokens, int64_t block) {
    Lengths lengths = sizes.lengths(heads, ck_tile::ceil_div(tokens, block), 1);
    lengths.pop_back();
    return Shape(f32, lengths).in();
  };
  problem.query_scale = scales(sizes.heads, sizes.queries, blocks.query);
  problem.key_scale = scales(sizes.key_heads, sizes.keys, blocks.key);
  problem.value_scale = Shape(f32, {sizes.sequences, sizes.key_heads, sizes.value_features}).in();
  if (sizes.is_grouped) problem.query_scale_starts = problem.key_scale_starts = sizes.indices();
}

Problem read_sage(const Arguments& arguments, DataType type) {
  const Heads sizes{arguments};
  const auto precision = read_enum<SagePrecision>(arguments, kPrecision);
  const bool is_quantized = arguments.has(kScaleMode) && precision != SagePrecision::unquantized;
  const int per_element = is_quantized && precision == SagePrecision::int4 ? 2 : 1;
  if (sizes.features % per_element != 0) arguments.reject(kHeadSize, "int4 needs an even one");
  if (is_quantized) type = precision == SagePrecision::f8 ? device_f8() : i8;
  SageAttentionProblem problem{.query = sizes.query(type, sizes.features / per_element).in(),
                               .key = sizes.key(type, sizes.features / per_element).in(),
                               .value = sizes.value(is_quantized ? device_f8() : type).in(),
                               .out = sizes.query(is_quantized ? bf16 : type, sizes.value_features),
                               .mask = read_mask(arguments),
                               .sequences = sizes.where(),
                               .precision = precision,
                               .scale_mode = read_enum<SageScaleMode>(arguments, kScaleMode)};
  add_scales(sizes, problem);
  return problem;
}

Problem read_append_kv(const Arguments& arguments, DataType type) {
  const Heads sizes{arguments};
  if (sizes.keys < sizes.queries) arguments.reject(kKeys, "the new tokens would not fit");
  const auto added = [&](int64_t columns) {
    return sizes.laid_out(type, sizes.lengths(sizes.key_heads, sizes.queries, columns)).in();
  };
  AppendKvProblem problem{.key = added(sizes.features),
                          .value = added(sizes.value_features),
                          .key_cache = sizes.key(sizes.stored(type), sizes.features),
                          .value_cache = sizes.value(sizes.stored(type)),
                          .cached_lengths = sizes.indices(),
                          .cache = sizes.cache(),
                          .interleaved = arguments.has(kInterleaved)};
  if (!arguments.has(kRotary)) return problem;
  const int64_t rotated = arguments.integer(kRotary, {0, sizes.features});
  if (rotated % 2 != 0) arguments.reject(kRotary, "expected an even number");
  problem.cos = problem.sin = Shape(type, {sizes.keys, rotated / 2}).in();
  problem.query = sizes.query(type, sizes.features).in();
  problem.rotated_query = sizes.query(type, sizes.features);
  return problem;
}

GemmGemmProblem read_gemm_gemm(const Arguments& arguments, DataType type, bool is_fused) {
  const int64_t m = arguments.integer(kRows, {0}, 1024);
  const int64_t n = arguments.integer(kInner, {0}, 1024);
  const int64_t k = arguments.integer(kDepth, {0}, 64);
  const int64_t o = arguments.integer(kColumns, {0}, 128);
  const int64_t batch = arguments.integer(kPairs, {0}, 4);
  const auto matrices = [&](const Strides& given, int64_t rows, int64_t columns,
                            bool is_row_major = true) {
    const auto stride = [&](const Parameter& parameter, int64_t packed) {
      const int64_t value = arguments.integer(parameter, {}, -1);
      return value < 0 ? packed : value;
    };
    const int64_t leading = stride(given.leading, is_row_major ? columns : rows);
    Shape shape(type, {batch, rows, columns});
    shape.strides = {stride(given.batch, leading * (is_row_major ? rows : columns)),
                     is_row_major ? leading : 1, is_row_major ? 1 : leading};
    return shape;
  };
  GemmGemmProblem problem{
      .a = matrices(kA0, m, k).in(),
      .b0 = matrices(kB0, n, k).in(),
      .b1 = matrices(kB1, n, o, arguments.choice(kLayoutB1, {"t", "n"}, 0) == 0).in(),
      .out = matrices(kE1, m, o),
      .relu = is_fused};
  if (is_fused) {
    problem.d0 = matrices(kD0, m, n).in();
    problem.d1 = matrices(kD1, m, o).in();
  }
  return problem;
}

Recipe gemm_gemm(const char* name, const char* description, bool is_fused) {
  const Parameters sizes{&kRows, &kInner, &kDepth, &kColumns, &kPairs};
  Parameters leading;
  Parameters between;
  for (const Strides* each : {&kA0, &kB0, &kD0, &kB1, &kD1, &kE1}) {
    if (!is_fused && (each == &kD0 || each == &kD1)) continue;
    leading.push_back(&each->leading);
    between.push_back(&each->batch);
  }
  return {.operation = {.name = name,
                        .description = description,
                        .positions = {{&kType, &kLayoutB1, &kVerify, &kInit, &kLog, &kTime},
                                      sizes,
                                      leading + between},
                        .flags = Parameters{&kLayoutB1} + sizes + leading + between},
          .read = [=](const Arguments& arguments,
                      DataType type) { return read_gemm_gemm(arguments, type, is_fused); },
          .type_codes = {{1, {f16}}},
          .blank = GemmGemmProblem{},
          .summary = best_perf};
}

}  // namespace

std::vector<Operation> attention_operations() {
  const Parameters sizes{&kSequences, &kHeads,     &kKeyHeads, &kQueries,        &kKeys,
                         &kHeadSize,  &kValueSize, &kOrder,    &kTransposedValue};
  const Parameters masked = sizes + Parameters{&kCausal, &kBand, &kTopLeft, &kGroup};
  return operations_of({
      product_recipe<AttentionProblem>(
          "Attention",
          masked + Parameters{&kPageSize, &kF8Cache, &kSinks, &kBias, &kAlibi, &kSoftCap, &kDropout,
                              &kLogSumExp, &kSplits},
          read_fmha),
      product_recipe<AttentionBackwardProblem>(
          "The gradients of attention",
          masked + Parameters{&kSinks, &kBias, &kAlibi, &kSoftCap, &kDropout, &kQuerySplits},
          read_fmha_backward),
      product_recipe<SageAttentionProblem>("SageAttention: attention in 8 bits",
                                           masked + Parameters{&kPrecision, &kScaleMode},
                                           read_sage),
      recipe<AppendKvProblem>("New keys and values, written to a cache",
                              sizes + Parameters{&kPageSize, &kF8Cache, &kRotary, &kInterleaved},
                              read_append_kv,
                              "Each query comes with a new key, and --keys is the room for them."),
      gemm_gemm("batched_gemm_gemm", "Batched (A B0) B1", false),
      gemm_gemm("batched_gemm_add_relu_gemm_add", "Batched relu(A B0 + D0) B1 + D1", true),
  });
}

}  // namespace ck::profiler
