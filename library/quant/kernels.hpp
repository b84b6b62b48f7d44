// The kernels that library/instances/quant/ compiles.
#pragma once

#include "sweep/kernel.hpp"

namespace ck::quant {

/// An instance of its own, and the first step of a fast sparse GEMM whose A is dense.
const sweep::Kernel& compressor();
/// The last step of an MoE layer.
ck_tile::KernelImage combiner(ck_tile::DataType type);

// Each list's general kernel comes first.
void add_8_bit_kernels(sweep::Kernels& kernels);
void add_weight_only_kernels(sweep::Kernels& kernels);
void add_sparse_kernels(sweep::Kernels& kernels);
void add_moe_kernels(sweep::Kernels& kernels);

}  // namespace ck::quant
