// The kernels that library/instances/conv/ compiles.
#pragma once

#include "sweep/kernel.hpp"

namespace ck::conv {

/// Adds the parts of a sum that was cut. They hold f32 or f64.
ck_tile::KernelImage part_adder(ck_tile::DataType type);

/// For elements of 2 or 4 bytes.
ck_tile::KernelImage line_padder(ck_tile::DataType type);

/// Such a kernel reads in chunks, and takes other operands through copies.
inline bool repacks(const sweep::Kernel& kernel) {
  return kernel.unaligned && kernel.product.gemm.a != ck_tile::Access::any;
}

// The first lists the general kernels.
void add_untyped_kernels(sweep::Kernels& kernels);
void add_hopper_kernels(sweep::Kernels& kernels);
void add_forward_kernels(sweep::Kernels& kernels);
void add_backward_kernels(sweep::Kernels& kernels);
void add_gathering_kernels(sweep::Kernels& kernels);
void add_contraction_kernels(sweep::Kernels& kernels);

}  // namespace ck::conv
