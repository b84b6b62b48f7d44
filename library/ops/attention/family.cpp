#include <fmt/core.h>

#include <array>

#include "ops/attention/plan.hpp"
#include "ops/attention/shapes.hpp"
#include "ops/families.hpp"
#include "runtime/table_instance.hpp"

namespace ck::attention {
namespace {

std::string name_of(const Kernel& kernel) {
  const ck_tile::AttentionSpec& spec = kernel.spec;
  const ck_tile::AttentionConfig& config = spec.config;
  std::string name = fmt::format("{}_{}", kernel.operation, ck::name_of(spec.type));
  if (spec.dequantizes_cache()) name += fmt::format("_{}", ck::name_of(spec.key_storage));
  if (kernel.is_general()) return name + "_general";
  name += fmt::format("_d{}", config.head);
  if (config.value != config.head) name += fmt::format("v{}", config.value);
  constexpr std::array kPipelines{"", "", "_async", "_hopper"};
  return fmt::format("{}_{}x{}{}{}{}", name, config.rows, config.keys,
                     kPipelines.at(static_cast<int>(config.pipeline)),
                     kernel.is_fused() ? "_fused" : "",
                     spec.scoring == ck_tile::Scoring::adjusted ? "_adjusted" : "");
}

constexpr auto kCheck = [](const auto& p) -> decltype(check(p)) { check(p); };

}  // namespace

Listing listing_of(const Kernel& kernel) {
  if (kernel.operation == std::string_view("append_kv"))
    return {"append_kv_general", kernel.operation, true};
  const DataType values = kernel.spec.value_type;
  return {name_of(kernel),
          kernel.operation,
          kernel.is_general(),
          kernel.spec.type,
          kernel.spec.dequantizes_cache() ? std::optional(kernel.spec.key_storage) : std::nullopt,
          kernel.is_for_hopper(),
          is_float8(values) ? values : kF8};
}

constexpr Family kFamily =
    table_family<Kernel, kCheck, plan_by_overload<Kernel>, add_f16_kernels, add_bf16_kernels,
                 add_f32_kernels, add_f16_f8_cache_kernels, add_bf16_f8_cache_kernels,
                 add_f16_backward_kernels, add_bf16_backward_kernels, add_f32_backward_kernels,
                 add_sage_kernels, add_other_kernels>();

}  // namespace ck::attention
