#include "quant/product.hpp"

#include <fmt/core.h>

#include <cmath>

#include "gemm/hopper_args.hpp"
#include "gemm/names.hpp"
#include "gemm/schedule.hpp"
#include "instances/selection.hpp"
#include "sweep/catalogue.hpp"
#include "sweep/fields.hpp"

namespace ck::quant {

std::string name_of(const Kernel& kernel) {
  const auto& [spec, format, blocks, few_rows] = kernel.product;
  if (kernel.general) {
    const bool is_layer = kernel.engine == sweep::Engine::fused_moe;
    return fmt::format("{}_{}_general", kernel.operation,
                       is_layer ? gemm::types_name(spec.types) : ck::name_of(spec.types.a));
  }
  std::string name = gemm::instance_name({spec});
  name.replace(0, name.find('_'), kernel.operation);
  if (format != WeightFormat::plain)
    name.replace(name.find("i8"), 2, sweep::enumerator_name(format));
  return name + (blocks ? "_blocks" : "") + (few_rows ? "_direct" : "");
}

ck_tile::OperandView packed_view(const InputTensor& packed, int64_t k, int64_t n,
                                 WeightFormat format) {
  if (packed.lengths.size() == 2) return gemm::weights_view(packed);
  return gemm::weights_view(
      {packed.data, packed.type, packed_lengths(k, n, format), {}, Packing::preshuffled});
}

namespace {

/// What one unit of an H100 multiplies and adds in a microsecond.
double flops_per_microsecond(const Kernel& kernel) {
  const ck_tile::GemmSpec& spec = kernel.product.gemm;
  if (kernel.product.few_rows) return 1.2e6;
  double peak = kernel.general ? 0.4e6 : 1.5e6;
  if (is_hopper(spec.config)) peak = spec.sparse ? 10e6 : 13e6 / size_of(spec.types.a);
  // A third warpgroup hides more of the additions between steps.
  if (spec.config.threads == 384) peak *= 1.1;
  if (kernel.product.blocks) peak *= 0.85;
  // Small tiles wait for their loads.
  return peak / (1 + 24.0 / spec.config.tile.m + 24.0 / spec.config.tile.n);
}

double share_of_peak(const Kernel& kernel) {
  const ck_tile::GemmConfig& config = kernel.product.gemm.config;
  if (is_hopper(config)) return 0.9;
  // A wide tile leaves room for half as many waves.
  if (kernel.product.few_rows && config.tile.n > 32) return 0.7;
  return kernel.general ? 0.2 : 0.75;
}

}  // namespace

double product_microseconds(const Kernel& kernel, double tiles, int64_t depth, double bytes) {
  const ck_tile::GemmConfig& config = kernel.product.gemm.config;
  const ck_tile::TileShape block = block_tile(config);
  const double blocks = tiles * config.cluster.size();
  const double multiplying = std::ceil(blocks / current_device().compute_units) * 2 * block.m *
                             block.n * static_cast<double>(depth + 256) /
                             flops_per_microsecond(kernel);
  // A portable block waits for memory in each step.
  const int at_once = kernel.product.few_rows ? config.threads / 32 : 1;
  const double round_trips = is_hopper(config) ? 0 : static_cast<double>(depth) / block.k / at_once;
  const double moving = sweep::estimate_microseconds(1, bytes, share_of_peak(kernel),
                                                     static_cast<int64_t>(blocks), round_trips);
  return std::max(multiplying, moving) + std::min(multiplying, moving) / 8;
}

Plan Product::complete(Plan plan, const Problem& problem, double bytes, bool has_workspace) const {
  if (c.rows == 0 || c.cols == 0) return {};
  for (const gemm::Readable* operand : {&a, &b}) {
    if (!operand->refusal().empty())
      return {fmt::format("it would need a copy of {}, which is too large", operand->name())};
    plan.workspace_bytes += operand->copied_bytes();
    plan.aligned = plan.aligned && operand->is_aligned();
  }
  if (depth == 0 && !kernel.general) return {"its K is not 0"};
  if (plan.workspace_bytes > 0 && !has_workspace)
    return sweep::fastest_plan(problem, 0, [](const Kernel& other) { return other.general; });
  plan.microseconds = product_microseconds(kernel, partition().items(), depth, bytes);
  if (plan.workspace_bytes > 0) {
    plan.microseconds += sweep::estimate_microseconds(
        1, 2.0 * static_cast<double>(plan.workspace_bytes), 0.4, sweep::kMaxBlocks, 0);
  }
  return plan;
}

ck_tile::TilePartition Product::partition() const {
  const ck_tile::TileShape tile = kernel.product.gemm.config.tile;
  ck_tile::TilePartition whole = ck_tile::TilePartition::whole(tile, 1, c.rows, c.cols, depth);
  whole.band_rows = std::max(1, 2048 / tile.m);
  return whole;
}

ck_tile::HopperArgs<1> Product::hopper_args([[maybe_unused]] const gemm::Operand& placed_a,
                                            [[maybe_unused]] const gemm::Operand& placed_b) const {
  if constexpr (kBuildsHopper) {
    return {{gemm::make_hopper_problem(kernel.product.gemm, {placed_a, placed_b, c}, partition(),
                                       nullptr, false)},
            1};
  }
  return {};
}

void Product::launch(const void* args, hipStream_t stream) const {
  const ck_tile::GemmConfig& config = kernel.product.gemm.config;
  const int cluster = config.cluster.size();
  launch_kernel(kernel.image, args, stream,
                is_hopper(config)
                    ? gemm::workers_needed(partition(), resident_clusters(kernel.image, cluster))
                    : blocks_for(partition().items()),
                cluster);
}

}  // namespace ck::quant
