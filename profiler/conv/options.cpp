#include "profiler/conv/options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "profiler/gemm/parameters.hpp"

namespace ck::profiler {
namespace {

std::vector<Variant> read_splits(const Arguments& arguments) {
  if (!arguments.has(kSplits)) return {{}};
  const auto split = [](int parts) {
    return Variant{fmt::format(", SplitK {}", parts), {{"split_k", parts}}};
  };
  const auto given = static_cast<int>(arguments.integer(kSplits, {}));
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

std::string describe(const ProductCodes& codes) {
  std::vector<std::string> choices;
  for (const auto& [code, types] : codes) {
    std::string text = describe_types({types.a, types.b, types.c});
    if (types.a_compute && types.b_compute) {
      text +=
          fmt::format(" computed in {} x {}", name_of(*types.a_compute), name_of(*types.b_compute));
    }
    choices.push_back(fmt::format("{} ({})", code, text));
  }
  return fmt::format("{}", fmt::join(choices, ", "));
}

const ProductTypes& read_code(const Arguments& arguments, const Parameter& parameter,
                              const ProductCodes& codes) {
  for (const auto& [code, types] : codes) {
    if (arguments.text(parameter) == std::to_string(code)) return types;
  }
  arguments.reject(parameter, "expected " + describe(codes));
}

double product(std::span<const std::int64_t> lengths) {
  return std::accumulate(lengths.begin(), lengths.end(), 1.0, std::multiplies());
}

ProductTypes read_types(const Arguments& arguments, DataType type, const ProductCodes& codes) {
  ProductTypes types{type};
  if (arguments.is_positional()) {
    if (arguments.has(kType)) arguments.reject(kType, "it repeats the positional argument type");
    types = read_code(arguments, kTypesCode, codes);
  } else if (type == DataType::tf32) {
    types = {.a = DataType::f32, .a_compute = type};
  }
  types.b = read_type(arguments, kTypeB, types.b);
  if (!arguments.is_positional() && size_of(types.b) > size_of(types.a)) types.c = types.b;
  types.c = read_type(arguments, kTypeC, types.c);
  if (arguments.has(kComputeType))
    types.a_compute = types.b_compute = read_type(arguments, kComputeType, {});
  return types;
}

ProductOptions read_options(const Arguments& arguments, const ProductTypes& types,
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
