// The functions that CK's clients declare themselves, for the classes that have no factory there.
#include <algorithm>
#include <iterator>

#include "ck/library/tensor_operation_instance/gpu/convolution.hpp"
#include "ck/library/tensor_operation_instance/gpu/gemm_reduce.hpp"

namespace ck::tensor_operation::device::instance {
namespace {

template <class Operation>
using List = std::vector<std::unique_ptr<Operation>>;

template <class Operation>
void append(List<Operation>& operators,
            List<Operation> more = DeviceOperationInstanceFactory<Operation>::GetInstances()) {
  std::ranges::move(more, std::back_inserter(operators));
}

template <class ALayout, class BLayout, bool Divides>
auto gemm_means() {
  using Signature = detail::FusedSignature<ALayout, BLayout, Tuple<>, Row, F16, F16, Tuple<>, F16,
                                           PassThrough, PassThrough, PassThrough>;
  return detail::Factory<DeviceGemmReduce<0, 2>,
                         detail::GemmMeans<Signature, 0, Divides>>::GetInstances();
}

}  // namespace

void add_device_conv2d_fwd_xdl_c_shuffle_bias_relu_nhwc_kyxc_nhwk_f16_instances(
    std::vector<DeviceConvFwdBiasActivationPtr<PassThrough, PassThrough, AddRelu>>& operators) {
  append(operators);
}

void add_device_conv2d_fwd_xdl_c_shuffle_bias_relu_add_nhwc_kyxc_nhwk_f16_instances(
    std::vector<DeviceConvFwdBiasActivationAddPtr<PassThrough, PassThrough, AddReluAdd>>&
        operators) {
  append(operators);
}

#define CK_GEMM_MEANS(a, b, ALayout, BLayout)                                                                 \
  void add_device_gemm_reduce_xdl_cshuffle_f16_f16_f16_f32_f32_##a##_##b##_mn_instances(                      \
      List<DeviceGemmReduce<0, 2>>& operators) {                                                              \
    append(operators, gemm_means<ALayout, BLayout, true>());                                                  \
  }                                                                                                           \
  void                                                                                                        \
  add_device_batched_gemm_reduce_xdl_cshuffle_f16_f16_f16_f32_f32_g##a##_g##b##_gmn_instances(                \
      List<DeviceGemmReduce<0, 2>>& operators) {                                                              \
    append(operators, gemm_means<ALayout, BLayout, false>());                                                 \
  }                                                                                                           \
  void                                                                                                        \
  add_device_gemm_bias_add_mean_squaremean_xdl_cshuffle_f16_f16_f16_f16_f16_f32_f32_##a##_##b##_mn_instances( \
      List<DeviceGemmReduce<1, 2>>& operators) {                                                              \
    append(operators, get_device_gemm_add_add_mean_squaremean_instances<F16, F16, F16, ALayout,               \
                                                                        BLayout, Row>());                     \
  }

CK_GEMM_MEANS(mk, kn, Row, Row)
CK_GEMM_MEANS(mk, nk, Row, Col)
CK_GEMM_MEANS(km, kn, Col, Row)
CK_GEMM_MEANS(km, nk, Col, Col)

}  // namespace ck::tensor_operation::device::instance
