#include "ck_tile/ops/rows/activation_backward.hpp"
#include "ck_tile/ops/rows/softmax.hpp"
#include "ops/rows/instances/table.hpp"

void ck::rows::add_gradient_kernels(Kernels& kernels) {
  add_strided_rows<ck_tile::SoftmaxBackward>(kernels, "softmax_backward");
  add_typed_rows<ck_tile::SoftmaxBackward, kResidentOfTwo, kAlong, kUnalignedAlong>(
      kernels, "softmax_backward");
  add_strided_rows<ck_tile::ActivationBackward>(kernels, "activation_backward");
  add_typed_rows<ck_tile::ActivationBackward, kAlongOfTwo, kAcrossOfTwo, kUnalignedAlong,
                 kUnalignedAcross>(kernels, "activation_backward");
}
