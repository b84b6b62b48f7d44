#include "conv/plan.hpp"

#include <fmt/core.h>

#include <cmath>

#include "conv/arguments.hpp"
#include "conv/kernels.hpp"
#include "gemm/names.hpp"

namespace ck::conv {
namespace {

using ck_tile::Access;
using ck_tile::ceil_div;
using ck_tile::GemmSpec;
using sweep::Kernel;

constexpr double kLargestWorkspace = 256 << 20;

bool is_direct(const Kernel& kernel) { return kernel.engine == sweep::Engine::direct_conv; }
bool is_exact_in_f32(DataType type) { return type != DataType::f64 && type != DataType::i32; }

DataType type_of_parts(const Kernel& kernel) {
  return accumulator_of(kernel.product.gemm.types.compute) == DataType::f32 ? DataType::f32
                                                                            : DataType::f64;
}

std::string why_types_declined(const Lowered& lowered, const Kernel& kernel) {
  if (kernel.general) return {};
  const ProductOptions& options = lowered.options;
  const DataType a = lowered.operands[kA]->type;
  const DataType b = lowered.operands[kB]->type;
  if (type_of_parts(kernel) == DataType::f32 &&
      (!is_exact_in_f32(a) || !is_exact_in_f32(b) || !is_exact_in_f32(lowered.output.type) ||
       (a == DataType::i8 && b == a))) {
    return "it sums in f32";
  }
  if (!kernel.type) return {};
  const ck_tile::GemmTypes& types = kernel.product.gemm.types;
  if (options.a_addend || options.b_addend) return "it takes no addend";
  if (a == types.a && b == types.b && options.a_compute.value_or(a) == types.compute &&
      options.b_compute.value_or(b) == types.compute) {
    return {};
  }
  return fmt::format("it multiplies {} in {}", ck::name_of(types.a), ck::name_of(types.compute));
}

/// The least stride that a tensor has along an index, of those that move.
double finest(const MappedGemm& gemm, Index index, Slot slot) {
  double least = HUGE_VAL;
  for (const Dim& dim : gemm.dims.at(index)) {
    const auto stride = static_cast<double>(std::abs(dim.strides.at(slot)));
    if (stride != 0) least = std::min(least, stride);
  }
  return least;
}

/// Orders the dimensions as the kernel reads them best. Returns whether it swapped the operands.
bool arrange(MappedGemm& gemm, const Kernel& kernel) {
  const GemmSpec& spec = kernel.product.gemm;
  const bool swaps = is_direct(kernel)
                         ? gemm.size(kCols) > gemm.size(kRows)
                         : spec.a == spec.b && gemm.size(kCols) > 1 &&
                               finest(gemm, kRows, kOutput) < finest(gemm, kCols, kOutput);
  if (swaps) gemm.swap_operands();
  gemm.arrange(kBatch, kOutput);
  gemm.arrange(kRows, spec.a == Access::mn_major ? kA : kOutput);
  gemm.arrange(kCols, spec.b == Access::mn_major ? kB : kOutput);
  const bool follows_b = spec.a == Access::any ? gemm.windowed == kB : spec.a != Access::k_major;
  gemm.arrange(kDepth, follows_b ? kB : kA);
  return swaps;
}

/// One GEMM, as a kernel would run it.
class Launch {
 public:
  Launch(const Kernel& kernel, const ck_tile::ImplicitGemmArgs& args, int split_k)
      : kernel_(&kernel), args_(args) {
    const ck_tile::TileShape tile = kernel.product.gemm.config.tile;
    set_tiles(args_, tile.m, tile.n, is_direct(kernel) ? kernel.piece_size() : 1);
    const int steps = ceil_div(args_.depth.size, tile.k);
    // Unasked, it fills the device a few times with parts that are worth their stores.
    const double filling = (is_direct(kernel) ? 8.0 : 2.0) * current_device().compute_units /
                           static_cast<double>(blocks());
    const double wanted =
        split_k > 0 ? split_k
                    : std::min(filling, args_.depth.size / (is_direct(kernel) ? 64. : 512.));
    const int parts = static_cast<int>(
        std::min({wanted, static_cast<double>(steps), kLargestWorkspace / part_bytes()}));
    if (parts <= 1) return;
    args_.part_depth = ceil_div(steps, parts) * tile.k;
    args_.parts = ceil_div(args_.depth.size, args_.part_depth);
    args_.items *= args_.parts;
  }

  std::size_t workspace_bytes() const {
    return args_.parts == 1 ? 0 : args_.parts * static_cast<std::size_t>(part_bytes());
  }

  /// From the shapes and the peaks of an H100's unit. It only has to rank kernels.
  double microseconds() const {
    const GemmSpec& spec = kernel_->product.gemm;
    const ck_tile::TileShape tile = spec.config.tile;
    const double depth = ck_tile::round_up(args_.part_depth, tile.k);
    // A block's time for one step along the depth: to multiply, and to load.
    double step = args_.operands[kA].along_batch ? 0.05 : 0.15;
    if (!is_direct(*kernel_)) {
      const int bytes = size_of(spec.types.compute);
      const double elements = spec.combines ? 2e3 : (spec.a == Access::any ? 8e3 : 1e5 / bytes);
      step = tile.m * tile.n * bytes * bytes / 5e6 + (tile.m + tile.n) / elements;
    }
    const double waves = std::ceil(static_cast<double>(blocks()) / current_device().compute_units);
    const double adding = args_.parts == 1 ? 0
                                           : sweep::estimate_microseconds(
                                                 1, 2.0 * static_cast<double>(workspace_bytes()),
                                                 0.5, sweep::kMaxBlocks, args_.parts / 8.0);
    return 2 + waves * step * (depth + (is_direct(*kernel_) ? 4 : 64)) + adding;
  }

  void enqueue(hipStream_t stream, char* workspace) const {
    ck_tile::ImplicitGemmArgs args = args_;
    if (args.parts > 1) divert_to_parts(args, workspace, type_of_parts(*kernel_));
    launch_kernel(kernel_->image, &args, stream, capped(blocks()));
    if (args.parts == 1) return;
    args = args_;
    args.operands[kA].data = workspace;
    set_tiles(args, 1, 1, 1);
    const ck_tile::KernelImage adder = part_adder(type_of_parts(*kernel_));
    launch_kernel(adder, &args, stream, capped(ceil_div(args.items, adder.threads)));
  }

 private:
  static int capped(int64_t blocks) {
    return static_cast<int>(std::min(blocks, sweep::kMaxBlocks));
  }
  int64_t blocks() const {
    return is_direct(*kernel_) ? ceil_div(args_.items, kernel_->image.threads) : args_.items;
  }
  double part_bytes() const {
    return 1.0 * args_.batch.size * args_.rows.size * args_.cols.size *
           size_of(type_of_parts(*kernel_));
  }

  const Kernel* kernel_;
  ck_tile::ImplicitGemmArgs args_;
};

Lowered lower_any(const Problem& problem) {
  if (const auto* p = std::get_if<ConvProblem>(&problem)) return lower(*p);
  if (const auto* p = std::get_if<ConvBackwardDataProblem>(&problem)) return lower(*p);
  if (const auto* p = std::get_if<ConvBackwardWeightProblem>(&problem)) return lower(*p);
  return lower(std::get<ContractionProblem>(problem));
}

}  // namespace

std::string name_of(const Kernel& kernel) {
  const GemmSpec& spec = kernel.product.gemm;
  if (!kernel.type)
    return fmt::format("{}_{}", kernel.operation, kernel.general ? "general" : "strided");
  if (is_direct(kernel))
    return fmt::format("{}_{}_direct", kernel.operation, gemm::types_name(spec.types));
  std::string name = gemm::instance_name({spec});
  return name.replace(0, name.find('_'), kernel.operation);
}

sweep::Plan plan(const Problem& problem, const Kernel& kernel, bool has_workspace) {
  Lowered lowered = lower_any(problem);
  sweep::Plan plan{why_types_declined(lowered, kernel)};
  if (!plan.refusal.empty()) return plan;
  const GemmSpec& spec = kernel.product.gemm;
  std::vector<Launch> launches;
  launches.reserve(lowered.gemms.size());
  for (MappedGemm& gemm : lowered.gemms) {
    const bool swapped = arrange(gemm, kernel);
    const ck_tile::ImplicitGemmArgs args = arguments_of(lowered, gemm, swapped);
    for (const Slot side : {kA, kB}) {
      const Access access = side == kA ? spec.a : spec.b;
      if (access == Access::any || args.depth.size == 0) continue;
      const Index across = side == kA ? kRows : kCols;
      if (!has_chunks(gemm, side, access == Access::k_major ? kDepth : across, spec.types.a)) {
        return {fmt::format("it reads the {} operand in aligned runs of 16 bytes, {} the sum",
                            (side == kA) != swapped ? "first" : "second",
                            access == Access::k_major ? "along" : "across")};
      }
      plan.aligned &= ck_tile::is_aligned(args.operands[side].data, ck_tile::kChunkBytes);
    }
    const Launch& launch =
        launches.emplace_back(kernel, args, has_workspace ? lowered.options.split_k : 1);
    plan.workspace_bytes = std::max(plan.workspace_bytes, launch.workspace_bytes());
    plan.microseconds += launch.microseconds();
  }
  plan.enqueue = [launches = std::move(launches)](hipStream_t stream, char* workspace) {
    for (const Launch& launch : launches) launch.enqueue(stream, workspace);
  };
  return plan;
}

}  // namespace ck::conv
