// The kernels that library/ops/rows/instances/ compiles.
#pragma once

#include "ops/sweep/kernel.hpp"

namespace ck::rows {

using namespace sweep;

// One for each source. Each operation's general kernel comes first.
void add_norm_kernels(Kernels& kernels);
void add_quantizing_norm_kernels(Kernels& kernels);
void add_norm_backward_kernels(Kernels& kernels);
void add_softmax_kernels(Kernels& kernels);
void add_reduce_kernels(Kernels& kernels);
void add_quantize_kernels(Kernels& kernels);
void add_topk_kernels(Kernels& kernels);
void add_gradient_kernels(Kernels& kernels);
void add_cross_entropy_kernels(Kernels& kernels);

/// No instance of its own: it runs after each of cross entropy's.
void add_total_loss_kernel(Kernels& kernels);

}  // namespace ck::rows
