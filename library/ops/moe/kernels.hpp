// The kernels that library/ops/moe/instances/ compiles. A layer's is its GEMM, which it runs twice.
#pragma once

#include "ops/quant/kernels.hpp"

namespace ck::moe {

using namespace quant;

/// The last step of a layer.
ck_tile::KernelImage combiner(DataType type);

// Each list's general kernel comes first.
void add_sorting_kernels(Kernels& kernels);
void add_mixed_kernels(Kernels& kernels);
void add_layer_kernels(Kernels& kernels);

}  // namespace ck::moe
