#include <fmt/core.h>

#include "ops/families.hpp"
#include "ops/gemm/names.hpp"
#include "ops/quant/plan.hpp"
#include "ops/quant/shapes.hpp"
#include "runtime/fields.hpp"

namespace ck::quant {
namespace {

std::string name_of(const Kernel& kernel) {
  const auto& [spec, format, blocks, few_rows] = kernel.product;
  if (!kernel.type) return fmt::format("{}_general", kernel.operation);
  if (kernel.general) {
    const bool is_layer =
        std::string_view(kernel.operation).starts_with("fused_") && !kernel.product.is_mixed();
    return fmt::format("{}_{}_general", kernel.operation,
                       is_layer ? gemm::types_name(spec.types) : ck::name_of(spec.types.a));
  }
  std::string name = gemm::instance_name({spec});
  name.replace(0, name.find('_'), kernel.operation);
  if (format != WeightFormat::plain) name.replace(name.find("i4"), 2, enumerator_name(format));
  return name + (blocks ? "_blocks" : "") + (few_rows ? "_direct" : "");
}

constexpr auto kCheck = [](const auto& p) -> decltype(check(p)) { check(p); };

}  // namespace

Listing listing_of(const Kernel& kernel) {
  const ck_tile::GemmSpec& spec = kernel.product.gemm;
  // An MoE layer is listed by the type of its x, and may multiply in another.
  const bool quantizes = kernel.type && kernel.type != spec.types.a;
  return {name_of(kernel),
          kernel.operation,
          kernel.general,
          kernel.type,
          quantizes ? std::optional(spec.types.a) : std::nullopt,
          is_hopper(spec.config),
          is_float8(spec.types.b) ? spec.types.b : kF8};
}

constexpr Family kFamily = table_family<Kernel, kCheck, plan_by_overload<Kernel>, add_8_bit_kernels,
                                        add_weight_only_kernels, add_hopper_f16_kernels,
                                        add_hopper_bf16_kernels, add_sparse_kernels>();

}  // namespace ck::quant
