// The kernels that add a fused GEMM's partial sums, and apply its epilogue to the total.
#include "ck_tile/ops/epilogue/listed.hpp"
#include "ck_tile/ops/gemm/partial_sums.hpp"
#include "ops/gemm/instances/helpers.hpp"

namespace ck::gemm {
namespace {

template <class Sum, class Output>
using FusedSum =
    ck_tile::SumPartials<Sum, Output, ck_tile::detail::Listed<ck_tile::detail::Interpreter>>;

}  // namespace

KernelImage fused_sum_partials_kernel(DataType sum, DataType output) {
  using enum DataType;
  return find<FusedSum>(sum, output, Pair<f64, f64>{}, Pair<f32, f32>{}, Pair<f32, f16>{},
                        Pair<f32, bf16>{}, Pair<i32, i8>{}, Pair<i32, i32>{}, Pair<i32, f16>{},
                        Pair<i32, bf16>{});
}

}  // namespace ck::gemm
