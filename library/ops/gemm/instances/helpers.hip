// The kernels that run before and after a GEMM.
#include "ck_tile/ops/epilogue/common.hpp"
#include "ck_tile/ops/gemm/partial_sums.hpp"
#include "ck_tile/ops/gemm/repack.hpp"
#include "ck_tile/ops/gemm/split_by_offsets.hpp"
#include "ops/gemm/instances/helpers.hpp"
#if defined(__CUDACC__)
#include "ck_tile/ops/gemm/hopper/describe_groups.hpp"
#endif

namespace ck::gemm {

namespace {

template <class Sum, class Output>
using PlainSum = ck_tile::SumPartials<
    Sum, Output,
    ck_tile::conditional_t<ck_tile::is_same_v<Sum, float> && (sizeof(Output) > 1),
                           ck_tile::CommonEpilogue, ck_tile::NoEpilogue>>;

}  // namespace

KernelImage sum_partials_kernel(DataType sum, DataType output) {
  using enum DataType;
  return find<PlainSum>(sum, output, Pair<f64, f64>{}, Pair<f32, f32>{}, Pair<f32, f16>{},
                        Pair<f32, bf16>{}, Pair<f32, f8_ocp>{}, Pair<f32, bf8_ocp>{},
                        Pair<f32, f8_fnuz>{}, Pair<f32, bf8_fnuz>{}, Pair<i32, i8>{},
                        Pair<i32, i32>{}, Pair<i32, f16>{}, Pair<i32, bf16>{});
}

KernelImage repack_kernel(DataType from, DataType to) {
  using enum DataType;
  // A plain copy depends only on the size.
  for (const DataType same_size : {i8, bf16, f32, f64}) {
    if (from == to && size_of(from) == size_of(same_size)) from = to = same_size;
  }
  return find<ck_tile::Repack>(
      from, to, Pair<i8, i8>{}, Pair<bf16, bf16>{}, Pair<f32, f32>{}, Pair<f64, f64>{}
#if defined(__CUDACC__)
      ,
      Pair<i8, f16>{}, Pair<i8, bf16>{}, Pair<f8_ocp, f16>{}, Pair<f8_fnuz, f16>{}
#endif
  );
}

KernelImage split_by_offsets_kernel() { return ck_tile::kernel_image<ck_tile::SplitByOffsets>(); }

#if defined(__CUDACC__)
KernelImage describe_groups_kernel() { return ck_tile::kernel_image<ck_tile::DescribeGroups>(); }
#endif

}  // namespace ck::gemm
