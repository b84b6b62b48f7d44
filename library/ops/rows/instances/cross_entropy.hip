#include "ck_tile/ops/rows/cross_entropy.hpp"
#include "ops/rows/instances/table.hpp"

namespace ck::rows {

void add_cross_entropy_kernels(Kernels& kernels) {
  const auto add = [&]<class Op>(Op /*any*/, const char* operation) {
    add_strided_rows<Op>(kernels, operation);
    add_typed_rows<Op, kAlong, kPeeledAlong, kUnalignedAlong, kUnalignedAcross>(kernels, operation);
  };
  add(ck_tile::CrossEntropy{}, "cross_entropy");
  add(ck_tile::CrossEntropyBackward{}, "cross_entropy_backward");
}

void add_total_loss_kernel(Kernels& kernels) { add_general_rows<ck_tile::TotalLoss>(kernels, ""); }

}  // namespace ck::rows
