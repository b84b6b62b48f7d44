// Tensor contractions, by flags and in CK's forms.
#include <fmt/format.h>

#include <algorithm>

#include "profiler/conv/options.hpp"

namespace ck::profiler {
namespace {

using enum DataType;

constexpr Parameter kGs = list_parameter("", "--batch", "The lengths that all three tensors have");
constexpr Parameter kMs = list_parameter("", "-m", "The lengths that A and C have");
constexpr Parameter kNs = list_parameter("", "-n", "The lengths that B and C have");
constexpr Parameter kKs = list_parameter("", "-k", "The lengths that are summed over");
constexpr Parameter kFastest{"layout", "--layout",
                             "kk (default), kn, mk or mn: the fastest dimensions of A, then of B"};
constexpr Parameter kComputeCode{"compute", "", ""};
constexpr Parameter kRank{"n", "", ""};
constexpr Parameter kNumbers = list_parameter("MS NS KS [STRIDES]", "", "");

const TypeCodes& type_codes() {
  static const TypeCodes codes{{0, {f32}}, {1, {f64}}, {2, {f16}}, {3, {bf16}}};
  return codes;
}

/// The Gs, Ms, Ns and Ks, then any strides that were given, in two lists for each tensor.
std::vector<Lengths> read_lists(const Arguments& arguments, std::size_t tensors) {
  std::vector<Lengths> lists;
  if (!arguments.is_positional()) {
    for (const Parameter* list : {&kGs, &kMs, &kNs, &kKs}) {
      const bool is_empty = list == &kGs && !arguments.has(kGs);
      lists.push_back(is_empty ? Lengths{} : arguments.integers(*list, {0}));
      if (lists.back().size() > 6) arguments.reject(*list, "expected at most 6 lengths");
    }
    return lists;
  }
  for (const Parameter* list : {&kGs, &kMs, &kNs, &kKs}) {
    if (arguments.has(*list)) arguments.reject(*list, "the sizes are given by position too");
  }
  const auto rank = static_cast<std::size_t>(arguments.integer(kRank, {1, 6}));
  const Lengths numbers = arguments.integers(kNumbers, {0, std::int64_t{1} << 56});
  if (numbers.size() != 3 * rank && numbers.size() != (3 + 2 * tensors) * rank) {
    arguments.reject(kNumbers, fmt::format("expected {} lengths, and no strides or {}", 3 * rank,
                                           2 * tensors * rank));
  }
  lists = in_lists(numbers, 0, rank);
  lists.emplace(lists.begin());
  return lists;
}

Problem read_contraction(const Arguments& arguments, const FixedFusion& fusion) {
  Types types = read_types(arguments, type_codes());
  if (arguments.is_positional() && !types.a_compute) {
    const DataType compute = read_code(arguments, kComputeCode, type_codes()).a;
    // Rounding 16 bits to f32 changes nothing, and they are summed in f32 anyway.
    const bool is_widened = compute == f32 && size_of(types.a) == 2;
    if (compute != types.a && !is_widened) types.a_compute = types.b_compute = compute;
  }
  const std::size_t layout = arguments.choice(kFastest, {"kk", "kn", "mk", "mn"}, 0);
  const std::vector<Lengths> lists = read_lists(arguments, arguments.has(kDFactor) ? 4 : 3);
  const Lengths& gs = lists[0];
  std::size_t next_strides = 4;
  const auto tensor = [&](DataType of, const Lengths& rows, const Lengths& columns,
                          bool by_column) {
    std::vector<int> order = dims_from(0, gs.size() + rows.size() + columns.size());
    if (by_column)
      std::rotate(order.begin() + std::ssize(gs), order.end() - std::ssize(columns), order.end());
    Shape shape(of, joined(joined(gs, rows), columns), order);
    if (next_strides < lists.size())
      shape.strides = joined(lists[next_strides], lists[next_strides + 1]);
    next_strides += 2;
    return shape;
  };
  ContractionProblem p{tensor(types.a, lists[1], lists[3], layout >= 2).in(),
                       tensor(types.b, lists[2], lists[3], layout % 2 == 1).in(),
                       tensor(types.c, lists[1], lists[2], false), static_cast<int>(gs.size())};
  const std::size_t rank = p.c.lengths.size();
  p.options = read_options(arguments, types, fusion, p.c,
                           dims_from(static_cast<int>(rank - lists[2].size()), rank));
  if (next_strides < lists.size())
    p.options.ds[0] = tensor(types.c, lists[1], lists[2], false).in();
  return p;
}

std::string long_contraction_summary(const Problem& problem, const std::string& instance,
                                     const Speed& speed) {
  const auto& p = std::get<ContractionProblem>(problem);
  const auto layout = [](const auto& tensor) {
    return tensor.strides.back() == 1 ? "RowMajor" : "ColumnMajor";
  };
  const ContractionLengths sizes(p);
  return fmt::format(
      "Best Perf for datatype = {} ALayout =  {} BLayout =  {} CDELayout =  {} M = {} N = {} "
      "K = {} StridesA = {} StridesB = {} StridesE = {} : {}, {}",
      name_of(p.c.type), layout(p.a), layout(p.b), layout(p.c), fmt::join(sizes.ms, ","),
      fmt::join(sizes.ns, ","), fmt::join(sizes.ks, ","), fmt::join(p.a.strides, ","),
      fmt::join(p.b.strides, ","), fmt::join(p.c.strides, ","), to_string(speed), instance);
}

/// With `factors`, it is one of CK's.
Recipe contraction_recipe(const char* name, const char* description, const Parameters& factors = {},
                          const FixedFusion& fusion = {}) {
  Recipe recipe{.operation = {.name = name,
                              .description = description,
                              .flags = Parameters{&kGs, &kMs, &kNs, &kKs, &kFastest} + factors},
                .read = [fusion](const Arguments& arguments,
                                 DataType /*type*/) { return read_contraction(arguments, fusion); },
                .summary = factors.empty() ? best_perf : long_contraction_summary};
  if (factors.empty()) {
    recipe.blank = ContractionProblem{};
  } else {
    Operation& operation = recipe.operation;
    operation.positions = {
        Parameters{&kTypesCode, &kComputeCode, &kRank, &kFastest, &kVerify, &kInit, &kLog, &kTime} +
        factors};
    operation.last_positions = &kNumbers;
    operation.notes =
        "MS, NS and KS are n lengths each. STRIDES are 2n each for A, B, E and any D.\n"
        "Positional type and compute codes: " +
        describe_codes(type_codes());
  }
  return with_options(recipe, fusion);
}

}  // namespace

std::vector<Operation> contraction_operations() {
  return operations_of({
      contraction_recipe("contraction", "A sum of products over several dimensions"),
      contraction_recipe("contraction_scale", "alpha * contraction", {&kSumFactor},
                         {.steps = "scale"}),
      contraction_recipe("contraction_bilinear", "alpha * contraction + beta * D",
                         {&kSumFactor, &kDFactor}, {.steps = "scale,add"}),
  });
}

}  // namespace ck::profiler
