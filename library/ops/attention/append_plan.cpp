#include "ops/attention/call.hpp"
#include "ops/attention/plan.hpp"

namespace ck::attention {
namespace {

using Args = ck_tile::AppendKvArgs;

Args::Copy copy_of(const InputTensor& from, const OutputTensor& to, int pairs,
                   const ck_tile::CacheScale& scale) {
  return {view_of(from),
          view_of(as_input(to)),
          ck_tile::Divisor::of(from.lengths[1]),
          ck_tile::Divisor::of(from.lengths[2]),
          static_cast<int>(from.lengths[0] * from.lengths[1] * from.lengths[2]),
          static_cast<int>(from.lengths[3]),
          pairs,
          true,
          true,
          to.type,
          scale};
}

}  // namespace

Draft plan(const AppendKvProblem& p, const Kernel& kernel, Workspace& /*workspace*/) {
  Args args{};
  int pairs = 0;
  if (p.cos && p.sin) {
    args.cos = view_of(*p.cos, kTokens | kFeatures);
    args.sin = view_of(*p.sin, kTokens | kFeatures);
    args.last_position = static_cast<int>(p.cos->lengths[0] - 1);
    args.table_type = p.cos->type;
    pairs = static_cast<int>(p.cos->lengths[1]);
  }
  auto& [keys, values, queries] = args.copies.values;
  const CacheScales& scales = p.cache_scales;
  keys =
      copy_of(p.key, p.key_cache, pairs, cache_scale_of(scales.key_scale, scales.device_key_scale));
  values = copy_of(p.value, p.value_cache, 0,
                   cache_scale_of(scales.value_scale, scales.device_value_scale));
  if (p.query && p.rotated_query) {
    queries = copy_of(*p.query, *p.rotated_query, pairs, {});
    queries.to_cache = false;
    queries.advances = p.queries_advance;
  }
  args.packed.starts = indices_of(p.query_starts);
  args.packed.tokens = static_cast<int>(p.key.lengths[2]);
  args.sequences = static_cast<int>(p.cached_lengths.lengths[0]);
  args.cached_lengths = indices_of(p.cached_lengths);
  args.page_table = page_table_of(p.cache, as_input(p.key_cache), args.capacity);
  args.type = p.key.type;
  args.interleaved = p.interleaved;

  constexpr int kCopies = decltype(args.copies)::kSize;
  const auto blocks =
      kCopies *
      std::min<std::int64_t>(ck_tile::ceil_div(std::max(keys.rows, queries.rows), Args::kBlockRows),
                             kMaxBlocks / kCopies);
  const double bytes = 4.0 * (2.0 * keys.rows + queries.rows) * keys.features;
  return {.microseconds = estimate_microseconds(1, bytes, 0.3, blocks, 4),
          .record = one_launch(kernel.image, args, blocks)};
}

}  // namespace ck::attention
