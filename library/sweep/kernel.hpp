// A compiled kernel outside the GEMMs, and what the host must know to drive it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ck/config.h"
#include "ck_tile/core/kernel_image.hpp"
#include "ck_tile/ops/attention/config.hpp"
#include "ck_tile/ops/quant/args.hpp"
#include "ck_tile/ops/sweep/args.hpp"

namespace ck::sweep {

/// The build's `f8_t`.
inline constexpr ck_tile::DataType kF8 =
    CK_FP8_TYPE_FNUZ ? ck_tile::DataType::f8_fnuz : ck_tile::DataType::f8_ocp;

enum class Engine : std::uint8_t {
  rows,
  map,
  transpose,
  topk_in_registers,
  topk_by_sorting,
  moe_sorting,
  attention,
  append_kv,
  scaled_gemm,
  pack_weights,
  sparse_gemm,
  compress_sparse,
  fused_moe,
  implicit_gemm,
  direct_conv,
  hopper_conv,
  hopper_fused_conv,
  /// It has no image, and runs a GEMM instance.
  conv_as_gemm,
};

struct Kernel {
  const char* operation;
  Engine engine;
  ck_tile::KernelImage image;
  /// It takes every valid problem. In the rows and map engines, it computes in f64.
  bool general = false;
  /// A typed kernel's types. Others take any.
  std::optional<ck_tile::DataType> type = {};
  std::optional<ck_tile::DataType> quantized = {};
  ck_tile::RowWalk walk = ck_tile::RowWalk::along;
  /// A thread's pieces; for a transposition, a tile's along x's contiguous dimension.
  int pieces = 1;
  bool unaligned = false;
  ck_tile::AttentionSpec attention = {};
  /// Of a scaled, sparse or implicit GEMM, or of those in an MoE layer.
  ck_tile::ScaledSpec product = {};

  bool is_for_hopper() const {
    return is_hopper(product.gemm.config) ||
           attention.config.pipeline == ck_tile::AttentionPipeline::hopper;
  }

  /// Whether a piece is one aligned access.
  bool is_packed() const { return type && !unaligned; }

  /// The elements of a piece.
  int piece_size() const {
    if (type) return ck_tile::kChunkBytes / size_of(*type);
    return general ? ck_tile::kStridedPieceSize<double> : ck_tile::kStridedPieceSize<float>;
  }
};

using Kernels = std::vector<Kernel>;

// One for each source in library/instances/sweep/. Each operation's general kernel comes first.
void add_norm_kernels(Kernels& kernels);
void add_quantizing_norm_kernels(Kernels& kernels);
void add_norm_backward_kernels(Kernels& kernels);
void add_softmax_kernels(Kernels& kernels);
void add_reduce_kernels(Kernels& kernels);
void add_quantize_kernels(Kernels& kernels);
void add_routing_kernels(Kernels& kernels);
void add_elementwise_kernels(Kernels& kernels);
void add_window_kernels(Kernels& kernels);

}  // namespace ck::sweep
