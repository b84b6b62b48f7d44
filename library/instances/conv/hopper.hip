// Convolutions whose channels are last, on Hopper's GEMM kernel.
#include "instances/conv/table.hpp"
#if defined(__CUDACC__)
#include "ck_tile/ops/conv/window_boxes.hpp"
#endif

namespace ck::conv {
namespace {

using ck_tile::GemmConfig;
using enum ck_tile::Pipeline;

template <GemmSpec Spec, Tier From, bool Fused = false>
void add([[maybe_unused]] sweep::Kernels& kernels, [[maybe_unused]] const char* operation) {
#if defined(__CUDACC__)
  if constexpr (is_wanted(kBuildsConv && kBuildsHopper, Spec.types, From)) {
    using sweep::Engine;
    using Steps = ck_tile::detail::Listed<ck_tile::detail::Interpreter>;
    using Epilogue = ck_tile::conditional_t<Fused, Steps, ck_tile::NoEpilogue>;
    kernels.push_back({.operation = operation,
                       .engine = Fused ? Engine::hopper_fused_conv : Engine::hopper_conv,
                       .image = ck_tile::kernel_image<ck_tile::HopperConv<Spec, Epilogue>>(),
                       .type = Spec.types.a,
                       .product = {Spec}});
  }
#endif
}

/// The rows are positions.
template <DataType Type, GemmConfig Config, Tier From = full>
void add_data_passes(sweep::Kernels& kernels) {
  add<GemmSpec{{Type}, k_major, k_major, Config}, From>(kernels, "conv_fwd");
  add<GemmSpec{{Type}, k_major, mn_major, Config}, From>(kernels, "conv_bwd_data");
}

template <DataType Type, GemmConfig Config, Tier From = full>
void add_fused(sweep::Kernels& kernels) {
  add<GemmSpec{{Type}, k_major, k_major, Config}, From, true>(kernels, "conv_fwd");
}

/// The rows are filters, and the columns the elements of each.
template <DataType Type, int M, int N, int Threads, Tier From = full>
void add_weight_pass(sweep::Kernels& kernels) {
  constexpr GemmConfig kConfig{
      .tile = {M, N, 64}, .pipeline = hopper, .threads = Threads, .swap = true};
  add<GemmSpec{{Type, Type, f32}, mn_major, mn_major, kConfig}, From>(kernels, "conv_bwd_weight");
}

// For few filters, for more, and for many. The last is for a problem of less than one wave.
constexpr GemmConfig kNarrow{
    .tile = {512, 64, 64}, .pipeline = hopper_ping_pong, .cluster = {2, 1}};
constexpr GemmConfig kMiddle{
    .tile = {256, 128, 64}, .pipeline = hopper_ping_pong, .cluster = {2, 1}};
constexpr GemmConfig kWide{.tile = {256, 256, 64}, .pipeline = hopper, .cluster = {2, 1}};
constexpr GemmConfig kSmall{.tile = {128, 64, 64}, .pipeline = hopper, .buffers = 4};

template <DataType Type, Tier From = full>
void add_type(sweep::Kernels& kernels) {
  add_data_passes<Type, kNarrow>(kernels);
  add_data_passes<Type, kMiddle, From>(kernels);
  add_data_passes<Type, kWide>(kernels);
  add_data_passes<Type, kSmall>(kernels);
  // A third warpgroup, for counts of tiles that leave the others' last wave half empty.
  add_data_passes<Type, GemmConfig{.tile = {192, 128, 64}, .pipeline = hopper, .threads = 384}>(
      kernels);
  add_fused<Type, kNarrow>(kernels);
  add_fused<Type, kMiddle, From>(kernels);
  add_fused<Type, GemmConfig{.tile = {128, 64, 64}, .pipeline = hopper}>(kernels);
  add_weight_pass<Type, 64, 192, 384>(kernels);
  add_weight_pass<Type, 128, 256, 256, From>(kernels);
  add_weight_pass<Type, 256, 128, 256>(kernels);
}

}  // namespace

void add_hopper_kernels(sweep::Kernels& kernels) {
  add_type<f16, core>(kernels);
  add_type<bf16>(kernels);
}

}  // namespace ck::conv
