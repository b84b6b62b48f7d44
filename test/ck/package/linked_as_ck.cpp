#include "ck/tensor_operation/gpu/device/impl/device_gemm_xdl_cshuffle_v3_mx.hpp"

int main() {
  using namespace ck::tensor_operation::device::instance;
  using Mx = ck::tensor_operation::device::DeviceGemmMX<Row, Col, Row, F8, E8M0PK, F8, E8M0PK, F16,
                                                        32, PassThrough, PassThrough, PassThrough>;
  const bool has_list = !DeviceOperationInstanceFactory<Mx>::GetInstances().empty();
  return has_list && hipGetErrorString(hipSuccess) != nullptr ? 0 : 1;
}
