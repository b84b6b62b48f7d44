#include "ck_tile/ops/rows/softmax.hpp"
#include "instances/sweep/table.hpp"

void ck::sweep::add_softmax_kernels(Kernels& kernels) {
  add_strided_rows<ck_tile::Softmax>(kernels, "softmax");
  add_typed_rows<ck_tile::Softmax, kResident8K, kResident16K, kResident32K, kAlong, kAcross,
                 kUnalignedResident, kUnalignedAlong>(kernels, "softmax");
}
