#include "ops/quant/product.hpp"

#include <fmt/core.h>

#include <cmath>

#include "ops/built.hpp"
#include "ops/gemm/hopper_args.hpp"
#include "ops/gemm/schedule.hpp"

namespace ck::quant {

ck_tile::OperandView packed_view(const InputTensor& packed, int64_t k, int64_t n,
                                 WeightFormat format) {
  if (packed.lengths.size() == 2) return gemm::weights_view(packed);
  return gemm::weights_view(
      {packed.data, packed.type, packed_lengths(k, n, format), {}, Packing::preshuffled});
}

OutputTensor take_rows(Workspace& workspace, DataType type, int64_t rows, int64_t cols) {
  OutputTensor tensor =
      workspace.take(type, {rows, ck_tile::round_up(cols, ck_tile::kChunkBytes / size_of(type))});
  tensor.lengths[1] = cols;
  return tensor;
}

namespace {

/// What one unit of an H100 multiplies and adds in a microsecond.
double flops_per_microsecond(const Kernel& kernel) {
  const ck_tile::GemmSpec& spec = kernel.product.gemm;
  if (kernel.product.few_rows) return spec.config.tile.k == 32 ? 0.65e6 : 1.2e6;
  if (kernel.product.is_mixed() && is_hopper(spec.config)) {
    // Widening a weight takes as long as multiplying it by so many tokens.
    const double widening = spec.types.b == DataType::i4 ? 100 : 120;
    const double tokens = block_tile(spec.config).m;
    return 6.2e6 * tokens / (std::max(tokens, widening) + std::min(tokens, widening) / 3);
  }
  double peak = kernel.general ? 0.4e6 : 1.5e6;
  if (is_hopper(spec.config)) peak = spec.sparse ? 10e6 : 13e6 / size_of(spec.types.a);
  // A third warpgroup hides more of the additions between steps.
  if (spec.config.threads == 384) peak *= kernel.product.blocks ? 1.06 : 1.1;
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
  const double moving = estimate_microseconds(1, bytes, share_of_peak(kernel),
                                              static_cast<int64_t>(blocks), round_trips);
  return std::max(multiplying, moving) + std::min(multiplying, moving) / 8;
}

Draft Product::copy_operands(Workspace& workspace) {
  if (depth == 0 && !kernel.general) return {"its K is not 0"};
  for (gemm::Readable* operand : {&a, &b}) {
    if (!operand->refusal().empty() || operand->copied_bytes() > kLargestCopy)
      return {fmt::format("it would need a copy of {}, which is too large", operand->name())};
    operand->place(workspace);
  }
  const auto copied = static_cast<double>(a.copied_bytes() + b.copied_bytes());
  return {
      .microseconds = copied == 0 ? 0 : estimate_microseconds(1, 2 * copied, 0.4, kMaxBlocks, 0),
      .record = [a = a, b = b](Launches& launches) {
        a.record(launches);
        b.record(launches);
      }};
}

Draft Product::copy_operands(double bytes, Workspace& workspace) {
  return copy_operands(workspace).then(
      {.microseconds = product_microseconds(kernel, partition().items(), depth, bytes)});
}

ck_tile::TilePartition Product::partition() const {
  const ck_tile::TileShape tile = kernel.product.gemm.config.tile;
  ck_tile::TilePartition whole = ck_tile::TilePartition::whole(tile, 1, c.rows, c.cols, depth);
  whole.band_rows = std::max(1, 2048 / tile.m);
  return whole;
}

ck_tile::HopperProblem Product::hopper_problem() const {
  if constexpr (kBuildsHopper) {
    return gemm::make_hopper_problem(kernel.product.gemm, {a.operand(), b.operand(), c},
                                     partition(), nullptr, false);
  }
  return {};
}

int Product::clusters() const {
  const ck_tile::GemmConfig& config = kernel.product.gemm.config;
  if (!is_hopper(config)) return blocks_for(partition().items());
  return gemm::workers_needed(partition(), resident_clusters(kernel.image, config.cluster.size()));
}

}  // namespace ck::quant
