// The attention kernels, which library/ops/attention/instances/ compiles.
#pragma once

#include <optional>
#include <vector>

#include "ck_tile/core/kernel_image.hpp"
#include "ck_tile/ops/attention/config.hpp"
#include "runtime/tensors.hpp"

namespace ck::attention {

struct Kernel {
  const char* operation;
  ck_tile::KernelImage image;
  /// Append-KV has none.
  ck_tile::AttentionSpec spec;
  /// In a backward pass, `image` goes over the keys, and this one over the queries. After a fused
  /// pass it only stores their gradient, and has no config.
  ck_tile::KernelImage query_image = {};
  std::optional<ck_tile::AttentionConfig> query_config = {};

  bool is_general() const { return spec.config.pipeline == ck_tile::AttentionPipeline::strided; }
  bool is_fused() const { return query_image.threads > 0 && !query_config; }
  bool is_for_hopper() const { return spec.config.pipeline == ck_tile::AttentionPipeline::hopper; }
  /// Its blocks loop over the tiles, each of which holds one head.
  bool is_persistent() const { return is_for_hopper() && !spec.config.is_wide(); }
};

using Kernels = std::vector<Kernel>;

/// Those that run before or after an instance's own.
struct Helpers {
  ck_tile::KernelImage survey_bias;
  ck_tile::KernelImage list_tiles;
  ck_tile::KernelImage merge;
  ck_tile::KernelImage dropout_bytes;
  ck_tile::KernelImage finish_varlen;
};

const Helpers& helpers();

struct BackwardHelpers {
  ck_tile::KernelImage prepare;
  ck_tile::KernelImage copy_finite_keys;
  ck_tile::KernelImage sum_splits;
  ck_tile::KernelImage clear_unused;
  ck_tile::KernelImage sink_gradient;
};

const BackwardHelpers& backward_helpers();

/// Those that quantize SageAttention's inputs.
struct SageHelpers {
  ck_tile::KernelImage statistics;
  ck_tile::KernelImage quantize;
};

/// `f8` is one of the build's encodings.
SageHelpers sage_helpers(DataType f8);

// Each list's general kernel comes first.
void add_f16_kernels(Kernels& kernels);
void add_bf16_kernels(Kernels& kernels);
void add_f32_kernels(Kernels& kernels);
void add_f16_f8_cache_kernels(Kernels& kernels);
void add_bf16_f8_cache_kernels(Kernels& kernels);
void add_f16_backward_kernels(Kernels& kernels);
void add_bf16_backward_kernels(Kernels& kernels);
void add_f32_backward_kernels(Kernels& kernels);
void add_sage_kernels(Kernels& kernels);
void add_other_kernels(Kernels& kernels);

}  // namespace ck::attention
