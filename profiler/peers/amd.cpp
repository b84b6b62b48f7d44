// hipBLAS: one call for a GEMM or a batch, and a loop of them for groups.
#define HIPBLAS_V2  // Before ROCm 7, this selects the signatures that take `hipDataType`.
#include <fmt/format.h>
#include <hipblas/hipblas.h>

#include <algorithm>
#include <memory>
#include <type_traits>

#include "profiler/peers/blas.hpp"

namespace ck::profiler {
namespace {

void check(hipblasStatus_t status) {
  if (status == HIPBLAS_STATUS_SUCCESS) return;
  throw PeerRefusal(
      fmt::format("hipBLAS cannot run this problem ({})", hipblasStatusToString(status)));
}

hipDataType hip_type(DataType type) {
  switch (type) {
    case DataType::f64:
      return HIP_R_64F;
    case DataType::f32:
      return HIP_R_32F;
    case DataType::f16:
      return HIP_R_16F;
    case DataType::bf16:
      return HIP_R_16BF;
    case DataType::i32:
      return HIP_R_32I;
    case DataType::i8:
      return HIP_R_8I;
    default:
      throw PeerRefusal(fmt::format("hipBLAS has no {}", name_of(type)));
  }
}

hipblasComputeType_t compute_type(const BlasGemm& gemm) {
  if (gemm.tf32) return HIPBLAS_COMPUTE_32F_FAST_TF32;
  if (gemm.a.type == DataType::f64) return HIPBLAS_COMPUTE_64F;
  return gemm.a.type == DataType::i8 ? HIPBLAS_COMPUTE_32I : HIPBLAS_COMPUTE_32F;
}

hipblasOperation_t operation(const BlasMatrix& matrix) {
  return matrix.transposed ? HIPBLAS_OP_T : HIPBLAS_OP_N;
}

void launch(hipblasHandle_t handle, const BlasGemm& gemm) {
  const auto& [m, n, k, a, b, c, tf32, batch] = gemm;
  check(hipblasGemmStridedBatchedEx(
      handle, operation(a), operation(b), m, n, k, one_in(ck_tile::accumulator_of(a.type)), a.data,
      hip_type(a.type), a.leading, a.batch_stride, b.data, hip_type(b.type), b.leading,
      b.batch_stride, zero(), c.data, hip_type(c.type), c.leading, c.batch_stride,
      std::max(batch, 1), compute_type(gemm), HIPBLAS_GEMM_DEFAULT));
}

}  // namespace

void ck_find_peers(const PeerRequest& request, std::vector<Contender>& candidates) {
  hipblasHandle_t created = nullptr;
  check(hipblasCreate(&created));
  const std::shared_ptr<std::remove_pointer_t<hipblasHandle_t>> handle(created, hipblasDestroy);
  check(hipblasSetStream(created, request.stream));
  candidates.push_back({"hipBLAS", [handle, copies = blas_gemms(request)](std::size_t copy) {
                          for (const BlasGemm& gemm : copies[copy]) launch(handle.get(), gemm);
                        }});
}

}  // namespace ck::profiler
