// Convolutions whose channels are last, on Hopper's GEMM kernel.
#include <string_view>

#include "ops/conv/instances/table.hpp"
#if defined(__CUDACC__)
#include "ck_tile/ops/conv/window_boxes.hpp"
#endif

namespace ck::conv {
namespace {

using ck_tile::GemmConfig;
using enum ck_tile::Pipeline;

/// Each kernel reads its operands where they lie. Some have a second instance, which repacks them.
enum Reads : bool { in_place, both };

template <GemmSpec Spec, Tier From, bool Fused = false>
void add([[maybe_unused]] Kernels& kernels, [[maybe_unused]] const char* operation,
         [[maybe_unused]] Reads reads) {
#if defined(__CUDACC__)
  if constexpr (is_wanted(kBuildsConv && kBuildsHopper, Spec.types, From)) {
    using Steps = ck_tile::detail::Listed<ck_tile::detail::Interpreter>;
    using Usual = ck_tile::conditional_t<has_common_epilogue(Spec), ck_tile::CommonEpilogue,
                                         ck_tile::NoEpilogue>;
    using Epilogue = ck_tile::conditional_t<Fused, Steps, Usual>;
    for (const bool repacks : {false, true}) {
      if (repacks && reads == in_place) continue;
      kernels.push_back(
          {.operation = operation,
           .engine = Fused ? Engine::hopper_fused : Engine::hopper,
           .image = ck_tile::kernel_image<ck_tile::HopperConv<Spec, Epilogue>>(),
           .type = Spec.types.a,
           .repacks = repacks,
           .transposes_filter = Spec.b == k_major && operation == std::string_view("conv_bwd_data"),
           .spec = Spec});
    }
  }
#endif
}

/// The rows are positions.
template <DataType Type, GemmConfig Config, Tier From = full>
void add_data_passes(Kernels& kernels, Reads reads = in_place) {
  add<GemmSpec{{Type}, k_major, k_major, Config}, From>(kernels, "conv_fwd", reads);
  add<GemmSpec{{Type}, k_major, mn_major, Config}, From>(kernels, "conv_bwd_data", in_place);
}

template <DataType Type, GemmConfig Config, Tier From = full>
void add_fused(Kernels& kernels, Reads reads = in_place) {
  add<GemmSpec{{Type}, k_major, k_major, Config}, From, true>(kernels, "conv_fwd", reads);
}

/// The rows are filters, and the columns the elements of each.
template <DataType Type, int M, int N, int Threads, Tier From = full>
void add_weight_pass(Kernels& kernels, Reads reads = in_place) {
  constexpr GemmConfig kConfig{
      .tile = {M, N, 64}, .pipeline = hopper, .threads = Threads, .swap = true};
  add<GemmSpec{{Type, Type, f32}, mn_major, mn_major, kConfig}, From>(kernels, "conv_bwd_weight",
                                                                      reads);
}

// For few filters, and for more. Each hides a tile's stores behind the next one's loop.
constexpr GemmConfig kNarrow{.tile = {256, 64, 64}, .pipeline = hopper_ping_pong};
constexpr GemmConfig kMiddle{.tile = {128, 128, 64}, .pipeline = hopper_ping_pong};
constexpr GemmConfig kPaired{
    .tile = {256, 192, 64}, .pipeline = hopper_ping_pong, .cluster = {2, 1}};
// For many filters.
constexpr GemmConfig kWide{.tile = {128, 256, 64}, .pipeline = hopper};
// For counts of tiles that leave the others' last wave half empty.
constexpr GemmConfig kTall{.tile = {192, 128, 64}, .pipeline = hopper, .threads = 384};
// For less than one wave.
constexpr GemmConfig kSmall{.tile = {128, 64, 64}, .pipeline = hopper, .buffers = 4};
// For 32 channels, or the runs of a first layer.
constexpr GemmConfig kShallow{.tile = {256, 64, 32}, .pipeline = hopper_ping_pong};

template <DataType Type, Tier From = full>
void add_type(Kernels& kernels) {
  add_data_passes<Type, kNarrow>(kernels, both);
  add_data_passes<Type, kMiddle>(kernels, both);
  add_data_passes<Type, kPaired, From>(kernels);
  add_data_passes<Type, kWide>(kernels);
  add_data_passes<Type, kTall>(kernels);
  add_data_passes<Type, kSmall>(kernels);
  add_data_passes<Type, kShallow, From>(kernels, both);
  add_fused<Type, kNarrow>(kernels);
  add_fused<Type, kMiddle, From>(kernels, both);
  add_fused<Type, kShallow>(kernels, both);
  add_fused<Type, GemmConfig{.tile = {128, 64, 64}, .pipeline = hopper}>(kernels);
  add_weight_pass<Type, 64, 192, 384>(kernels);
  add_weight_pass<Type, 64, 256, 256>(kernels, both);
  add_weight_pass<Type, 128, 256, 256, From>(kernels, both);
  add_weight_pass<Type, 256, 128, 256>(kernels);
  add_weight_pass<Type, 128, 128, 256>(kernels);
  add_weight_pass<Type, 64, 128, 256>(kernels);
  add_data_passes<Type, GemmConfig{.tile = {256, 128, 32}, .pipeline = hopper}>(kernels);
}

/// wgmma transposes only 16-bit types, so both passes read the filter along the sum. The filter's
/// gradient, whose operands both lie across it, has no such kernel.
template <GemmConfig Config, Tier From = full>
void add_tf32(Kernels& kernels, Reads reads = in_place) {
  constexpr GemmSpec kSpec = [] {
    GemmSpec spec{{f32, f32, f32, tf32}, k_major, k_major, Config};
    spec.config.tile.k /= 2;
    return spec;
  }();
  add<kSpec, From>(kernels, "conv_fwd", reads);
  if constexpr (kBuildsMap) add<kSpec, From>(kernels, "conv_bwd_data", in_place);
}

}  // namespace

void add_hopper_kernels(Kernels& kernels) {
  add_type<f16, core>(kernels);
  add_type<bf16>(kernels);
  add_tf32<kNarrow>(kernels, both);
  add_tf32<kMiddle, core>(kernels, both);
  add_tf32<kWide>(kernels);
  add_tf32<kTall>(kernels);
  add_tf32<kSmall>(kernels);
}

}  // namespace ck::conv
