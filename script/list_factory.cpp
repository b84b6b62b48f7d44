// The least that a client does before its first launch. script/build_report times it.
#include <cstdio>

#include "ck/library/tensor_operation_instance/gpu/gemm.hpp"

using namespace ck::tensor_operation::device;
using namespace ck::tensor_operation::device::instance;
using Gemm = DeviceGemm<Row, Col, Row, F16, F16, F16, PassThrough, PassThrough, PassThrough>;

int main() { std::printf("%zu\n", DeviceOperationInstanceFactory<Gemm>::GetInstances().size()); }
