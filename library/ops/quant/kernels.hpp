// The kernels that library/ops/quant/instances/ compiles.
#pragma once

#include <optional>
#include <vector>

#include "ck_tile/core/kernel_image.hpp"
#include "ck_tile/ops/quant/args.hpp"
#include "runtime/tensors.hpp"

namespace ck::quant {

struct Kernel {
  const char* operation;
  ck_tile::KernelImage image;
  /// It takes every valid problem.
  bool general = true;
  /// Of a kernel that multiplies: the type of its list, and its spec.
  std::optional<DataType> type = {};
  ck_tile::ScaledSpec product = {};
};

using Kernels = std::vector<Kernel>;

/// An instance of its own, and the first step of a fast sparse GEMM whose A is dense.
const Kernel& compressor();

// Each list's general kernel comes first.
void add_8_bit_kernels(Kernels& kernels);
void add_weight_only_kernels(Kernels& kernels);
void add_hopper_f16_kernels(Kernels& kernels);
void add_hopper_bf16_kernels(Kernels& kernels);
void add_sparse_kernels(Kernels& kernels);

}  // namespace ck::quant
