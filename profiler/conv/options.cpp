#include "profiler/conv/options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

namespace ck::profiler {
namespace {

std::vector<Variant> read_splits(const Arguments& arguments) {
  if (!arguments.has(kSplits)) return {{}};
  const auto split = [](int parts) {
    return Variant{fmt::format(", SplitK {}", parts), {{"split_k", parts}}};
  };
  const auto given =
      arguments.text(kSplits) == "all" ? 0 : static_cast<int>(arguments.integer(kSplits, {}));
  if (given > 0) return {split(given)};
  std::vector<Variant> sweep;
  for (int parts = 1; parts <= 128; parts *= 2) sweep.push_back(split(parts));
  return sweep;
}

InputTensor make_d(const DShape& d, const OutputTensor& output,
                   const std::vector<int>& column_dims) {
  Lengths lengths = output.lengths;
  if (!d.has_rows) lengths = only(lengths, column_dims);
  if (!d.has_columns) lengths = without(lengths, column_dims);
  // As the output lies in memory, or the other way round.
  std::vector<int> order = dims_from(0, lengths.size());
  std::ranges::stable_sort(order, std::greater(), [&](int dim) { return output.strides[dim]; });
  if (d.has_columns && d.kind.layout == MatrixLayout::column_major) std::ranges::reverse(order);
  return Shape(d.kind.type, lengths, order).in();
}

}  // namespace

Types read_types(const Arguments& arguments, const TypeCodes& codes) {
  if (arguments.is_positional() && arguments.has(kType))
    arguments.reject(kType, "it repeats the positional argument type");
  return read_product_types(arguments, kTypesCode, codes);
}

ProductOptions read_options(const Arguments& arguments, const Types& types,
                            const FixedFusion& fixed, const OutputTensor& output,
                            const std::vector<int>& column_dims) {
  const FusionRequest fusion = read_fusion(arguments, fixed, types.c);
  ProductOptions options{
      .epilogue = fusion.steps, .a_compute = types.a_compute, .b_compute = types.b_compute};
  for (const DShape& d : fusion.ds) options.ds.push_back(make_d(d, output, column_dims));
  return options;
}

Recipe with_options(Recipe recipe, const FixedFusion& fixed) {
  Parameters& flags = recipe.operation.flags;
  flags = flags + Parameters{&kTypeB, &kTypeC, &kComputeType, &kSplits};
  if (fixed.steps == nullptr) flags = flags + Parameters{&kSteps, &kDs};
  recipe.variants = read_splits;
  return recipe;
}

}  // namespace ck::profiler
