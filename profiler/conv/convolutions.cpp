// The three passes of a convolution, by flags and in CK's forms.
#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "profiler/conv/options.hpp"

namespace ck::profiler {
namespace {

using enum DataType;

constexpr Parameter kGroups{"", "--groups", "The groups (default 1)"};
constexpr Parameter kBatch{"", "--batch", "The images (default 1)"};
constexpr Parameter kInputs{"", "-c", "The input channels of a group"};
constexpr Parameter kOutputs{"", "-k", "The output channels of a group"};
constexpr Parameter kImage = list_parameter("", "--image", "An image's 1 to 3 lengths");
constexpr Parameter kFilter = list_parameter("", "--filter", "The filter's lengths (default 1)");
constexpr Parameter kStride = list_parameter("", "--stride", "Its strides (default 1)");
constexpr Parameter kSpacing = list_parameter("", "--dilation", "Its dilations (default 1)");
constexpr Parameter kPad = list_parameter("", "--pad", "The pads (default 0)");
constexpr Parameter kOtherPad = list_parameter("", "--right-pad", "The right pads, if they differ");
constexpr Parameter kOrder{"layout", "--layout",
                           "The order in memory: nhwgc (default), gnhwc, ngchw, ngchw_gkcyx or "
                           "gnchw. The weights are GKYXC, or GKCYX with the last two"};
constexpr Parameter kInputOrder{"inLayout", "", ""};
constexpr Parameter kWeightOrder{"weiLayout", "", ""};
constexpr Parameter kOutputOrder{"outLayout", "", ""};
constexpr Parameter kIndexType{"indexType", "", ""};
constexpr Parameter kScaling{"op", "--function", "scale (default) or invscale"};
constexpr Parameter kPlanar =
    list_parameter("N K C Y X Hi Wi Sy Sx Dy Dx padTop padLeft padBottom padRight", "--conv",
                   "N, K and C, then 2 filter sizes, image sizes, strides, dilations, left and "
                   "right pads");

enum class Pass : std::uint8_t { forward, backward_data, backward_weight };

/// How one operation reads its arguments.
struct Dialect {
  Pass pass;
  TypeCodes type_codes = {};
  /// In the order of their codes.
  std::vector<std::string> layouts = {"gnhwc", "nhwgc", "ngchw", "gnchw"};
  FixedFusion fusion = {};
  bool numbers_instances = false;
};

/// Every operation takes every name, whether or not it has a code for it.
std::string read_layout(const Arguments& arguments, const Dialect& dialect) {
  std::string name = arguments.has(kOrder) ? arguments.text(kOrder) : "nhwgc";
  if (name == "nhwgc" || name == "gnchw" || name == "ngchw_gkcyx") return name;
  return dialect.layouts[arguments.choice(kOrder, dialect.layouts, 0)];
}

/// Without splitK there are 6 codes, and the 5 + 6 S numbers of the sizes.
void fit_form_without_splits(Operation& operation, std::size_t numbers) {
  if (numbers % 6 == 5) operation.final_position = nullptr;
}

Parameters size_flags() {
  return {&kGroups, &kBatch,  &kInputs,  &kOutputs, &kImage,
          &kFilter, &kStride, &kSpacing, &kPad,     &kOtherPad};
}

ConvSizes read_named_sizes(const Arguments& arguments) {
  const Lengths image = arguments.integers(kImage, {0});
  if (image.size() > 3) arguments.reject(kImage, "expected 1 to 3 lengths");
  const auto list = [&](const Parameter& parameter, std::int64_t least) {
    return read_per_dim(arguments, parameter, image.size(), least, least);
  };
  return {arguments.integer(kGroups, {0}, 1),
          arguments.integer(kOutputs, {0}),
          {arguments.integer(kBatch, {0}, 1),
           arguments.integer(kInputs, {0}),
           {list(kFilter, 1), image, list(kStride, 1), list(kSpacing, 1), list(kPad, 0),
            list(arguments.has(kOtherPad) ? kOtherPad : kPad, 0)}}};
}

ConvSizes read_sizes(const Arguments& arguments) {
  if (!arguments.has(kConvolution) && !arguments.has(kPlanar)) return read_named_sizes(arguments);
  for (const Parameter* flag : size_flags()) {
    if (arguments.has(*flag)) arguments.reject(*flag, "the sizes are given as a list too");
  }
  if (arguments.has(kConvolution)) return ConvSizes::read(arguments);
  const Lengths numbers = arguments.integers(kPlanar, {0});
  if (numbers.size() != 15) arguments.reject(kPlanar, "expected 15 numbers");
  return {1, numbers[1], {numbers[0], numbers[2], in_lists(numbers, 3, 2)}};
}

/// `lengths` lacks the groups. In `layout`, h stands for all spatial dimensions.
Shape stored_as(std::string_view layout, DataType type, std::int64_t groups, Lengths lengths) {
  lengths.insert(lengths.begin(), groups);
  std::vector<int> order = dims_from(0, lengths.size());
  std::ranges::stable_sort(order, {}, [&](int dim) { return layout.find("gnchhh"[dim]); });
  return {type, lengths, order};
}

Problem read_conv(const Arguments& arguments, const Dialect& dialect) {
  const Types types = read_types(arguments, dialect.type_codes);
  const std::string layout = read_layout(arguments, dialect);
  for (const Parameter* order : {&kInputOrder, &kWeightOrder, &kOutputOrder})
    arguments.integer(*order, {1, 1}, 1);
  // Every instance has 64-bit offsets.
  arguments.integer(kIndexType, {0, 1}, 0);
  FixedFusion fusion = dialect.fusion;
  if (arguments.choice(kScaling, {"scale", "invscale"}, 0) == 1) fusion.steps = "divide:3";

  const ConvSizes sizes = read_sizes(arguments);
  const Window& window = sizes.images.window;
  Lengths positions = sizes.images.windowed;
  const Lengths filters =
      joined({sizes.filters, std::exchange(positions[1], sizes.filters)}, window.lengths);
  const auto x = [&](DataType of) {
    return stored_as(layout, of, sizes.groups, sizes.images.image);
  };
  const auto y = [&](DataType of) { return stored_as(layout, of, sizes.groups, positions); };
  const auto w = [&](DataType of) {
    const bool is_gkcyx = layout == "gnchw" || layout == "ngchw_gkcyx";
    return stored_as(is_gkcyx ? "gnchw" : "gnhwc", of, sizes.groups, filters);
  };
  const auto options = [&](const Shape& output) {
    return read_options(arguments, types, fusion, output, {0, 2});
  };
  const auto [a, b, c] = std::tie(types.a, types.b, types.c);
  if (dialect.pass == Pass::forward)
    return ConvProblem{x(a).in(), w(b).in(), y(c), window, options(y(c))};
  if (dialect.pass == Pass::backward_data)
    return ConvBackwardDataProblem{y(a).in(), w(b).in(), x(c), window, options(x(c))};
  return ConvBackwardWeightProblem{y(a).in(), x(b).in(), w(c), window, options(w(c))};
}

std::string block_summary(const Problem& /*problem*/, const std::string& instance,
                          const Speed& speed) {
  return fmt::format(
      "Best configuration parameters:\nname: {}\navg_time: {:g}\ntflops: {:g}\nGB/s: {:g}",
      instance, speed.milliseconds, speed.tflops, speed.gigabytes_per_second);
}

/// `codes` are CK's arguments between the type and VILT. Without any, it has no positional form.
/// The library's own operations have a `blank`, and no splitK among their positions.
Recipe conv_recipe(const char* name, const char* description, const Parameters& codes,
                   const Dialect& dialect, const std::optional<Problem>& blank = {}) {
  const bool is_planar = dialect.fusion.has_bias;
  Operation operation{
      .name = name,
      .description = description,
      .numbers_instances = dialect.numbers_instances,
      .flags = size_flags() + Parameters{is_planar ? &kPlanar : &kConvolution, &kOrder},
      .notes = "A list has an entry for each length of the image, or one for all."};
  if (std::ranges::count(codes, &kScaling) > 0) operation.flags.push_back(&kScaling);
  if (!codes.empty()) {
    operation.positions = {Parameters{&kTypesCode} + codes +
                           Parameters{&kVerify, &kInit, &kLog, &kTime}};
    operation.last_positions = is_planar ? &kPlanar : &kConvolution;
    if (dialect.pass != Pass::forward && !blank) operation.final_position = &kSplits;
    if (dialect.pass == Pass::backward_data) operation.fit_earlier_form = fit_form_without_splits;
    operation.notes += "\nPositional type codes: " + describe_codes(dialect.type_codes);
    operation.notes += is_planar ? "\nAll three layout codes are 1."
                                 : fmt::format("\nPositional layout codes, from 0: {}",
                                               fmt::join(dialect.layouts, ", "));
  }
  return with_options(
      {.operation = operation,
       .read = [dialect](const Arguments& arguments,
                         DataType /*type*/) { return read_conv(arguments, dialect); },
       .blank = blank,
       .summary = is_planar ? best_perf : block_summary},
      dialect.fusion);
}

}  // namespace

std::vector<Operation> conv_operations() {
  using enum Pass;
  const TypeCodes plain{{0, {f32}}, {1, {f16}}, {2, {bf16}}, {3, {i8}}};
  TypeCodes narrow;
  TypeCodes all = plain;
  const DataType f8 = device_f8();
  const DataType bf8 = device_bf8();
  for (const auto& [a, b] : {std::pair{f8, f8}, {bf8, bf8}, {f8, bf8}, {bf8, f8}}) {
    for (TypeCodes* codes : {&narrow, &all}) codes->emplace(codes->size(), Types{a, b, f8});
  }
  all.emplace(8, Types{tf32});
  const TypeCodes floats{{0, {f32}}, {1, {f16}}, {2, {bf16}}};
  TypeCodes with_tf32 = floats;
  with_tf32.emplace(8, Types{tf32});
  TypeCodes of_data = floats;
  of_data.emplace(3, Types{tf32});
  const TypeCodes of_weights{
      {0, {f32}},  {1, {f16}}, {2, {bf16, bf16, f32}}, {3, {f16, f16, f16, bf8, f8}}, {4, {i8}},
      {5, {bf16}}, {6, {tf32}}};
  const std::vector<std::string> grouped{"gnhwc", "nhwgc", "ngchw", "ngchw_gkcyx"};
  const std::vector<std::string> ungrouped{"gnchw", "nhwgc", "gnhwc", "ngchw"};
  const auto with_bias = [](const char* name, const char* description, const char* steps) {
    return conv_recipe(name, description, {&kInputOrder, &kWeightOrder, &kOutputOrder},
                       {.pass = forward,
                        .type_codes = {{1, {f16}}},
                        .fusion = {.steps = steps, .has_bias = true}});
  };
  return operations_of({
      conv_recipe("conv_fwd", "Convolution", {&kOrder}, {forward, plain, ungrouped}, ConvProblem{}),
      conv_recipe("conv_bwd_data", "The gradient of a convolution's input", {&kOrder},
                  {backward_data, plain, ungrouped}, ConvBackwardDataProblem{}),
      conv_recipe("conv_bwd_weight", "The gradient of a convolution's weights", {},
                  {backward_weight}, ConvBackwardWeightProblem{}),
      conv_recipe(
          "grouped_conv_fwd", "Grouped convolution", {&kOrder, &kIndexType},
          {.pass = forward, .type_codes = all, .layouts = grouped, .numbers_instances = true}),
      conv_recipe("grouped_conv_fwd_bias_clamp", "Grouped convolution plus D, clamped to [0, 256]",
                  {&kOrder, &kIndexType}, {forward, floats, grouped, {.steps = "add,clip:0:256"}}),
      conv_recipe("grouped_conv_fwd_bias_bnorm_clamp",
                  "Grouped convolution plus D, through a batch norm, clamped to [0, 2048]",
                  {&kOrder, &kIndexType},
                  {forward,
                   with_tf32,
                   grouped,
                   {.steps = "add,add:-1,divide_by_std:1e-4,multiply,add,clip:0:2048"}}),
      conv_recipe("grouped_conv_fwd_outelementop", "Grouped convolution, times or over a scale",
                  {&kScaling, &kOrder},
                  {.pass = forward, .type_codes = narrow, .fusion = {.steps = "scale:0.375"}}),
      conv_recipe("grouped_conv_bwd_data", "The gradient of a grouped convolution's input",
                  {&kOrder},
                  {.pass = backward_data,
                   .type_codes = of_data,
                   .layouts = grouped,
                   .numbers_instances = true}),
      conv_recipe("grouped_conv_bwd_weight", "The gradient of a grouped convolution's weights",
                  {&kOrder},
                  {.pass = backward_weight,
                   .type_codes = of_weights,
                   .layouts = {"gnchw", "gnhwc", "nhwgc", "ngchw", "ngchw_gkcyx"},
                   .numbers_instances = true}),
      with_bias("conv_fwd_bias_relu", "relu(convolution + bias)", "add,relu"),
      with_bias("conv_fwd_bias_relu_add", "relu(convolution + bias) + residual", "add,relu,add"),
  });
}

}  // namespace ck::profiler
