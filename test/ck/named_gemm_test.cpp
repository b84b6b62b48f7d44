// The fixed-tile factories, used as CK's GEMM test uses them, with its host library.
#include <array>
#include <cmath>

#include "ck/fixtures.hpp"
#include "ck/library/reference_tensor_operation/cpu/reference_gemm.hpp"
#include "ck/library/utility/check_err.hpp"
#include "ck/library/utility/device_memory.hpp"
#include "ck/library/utility/host_tensor.hpp"
#include "ck/library/utility/host_tensor_generator.hpp"
#include "ck/library/utility/literals.hpp"
#include "ck/tensor_operation/gpu/device/impl/device_gemm_xdl_cshuffle.hpp"

namespace ck::tensor_operation::device::instance {

using AddOperator = void(std::vector<std::unique_ptr<BaseOperator>>&);
// CK's test declares them itself.
AddOperator add_gemm_f16_nn_256x256, add_gemm_f16_nn_256x128, add_gemm_f16_nn_128x128,
    add_gemm_f16_nn_128x64;
AddOperator add_gemm_f16_nt_256x256, add_gemm_f16_nt_256x128, add_gemm_f16_nt_128x128,
    add_gemm_f16_nt_128x64;
AddOperator add_gemm_f16_tn_256x256, add_gemm_f16_tn_256x128, add_gemm_f16_tn_128x128,
    add_gemm_f16_tn_128x64;
AddOperator add_gemm_f16_tt_256x256, add_gemm_f16_tt_256x128, add_gemm_f16_tt_128x128,
    add_gemm_f16_tt_128x64;
AddOperator add_gemm_wavelet_f16_tn_256x256, add_gemm_wavelet_f16_tn_256x128,
    add_gemm_wavelet_f16_tn_128x128, add_gemm_wavelet_f16_tn_128x64;

namespace {

using NamedGemm = OnDevice;

template <class T, class Layout>
Tensor<T> packed_matrix(std::size_t rows, std::size_t columns) {
  using literals::operator""_uz;
  return is_same_v<Layout, Row> ? HostTensorDescriptor({rows, columns}, {columns, 1_uz})
                                : HostTensorDescriptor({rows, columns}, {1_uz, rows});
}

template <template <class...> class Operation, class ALayout, class BLayout, class CLayout, class A,
          class B, class C, class AOp, class BOp, class COp>
void check_against_reference(Operation<ALayout, BLayout, CLayout, A, B, C, AOp, BOp, COp>* gemm,
                             index_t m, index_t n, index_t k) {
  ASSERT_NE(gemm, nullptr);
  auto a = packed_matrix<A, ALayout>(m, k);
  auto b = packed_matrix<B, BLayout>(k, n);
  auto c = packed_matrix<C, CLayout>(m, n);
  auto expected = c;
  a.GenerateTensorValue(GeneratorTensor_2<A>{-5, 5});
  b.GenerateTensorValue(GeneratorTensor_2<B>{-5, 5});
  host::ReferenceGemm<A, B, C, float, AOp, BOp, COp> reference;
  reference.MakeInvoker().Run(reference.MakeArgument(a, b, expected, {}, {}, {}));

  DeviceMem a_device(sizeof(A) * a.mDesc.GetElementSpaceSize());
  DeviceMem b_device(sizeof(B) * b.mDesc.GetElementSpaceSize());
  DeviceMem c_device(sizeof(C) * c.mDesc.GetElementSpaceSize());
  const auto argument = gemm->MakeArgumentPointer(
      a_device.GetDeviceBuffer(), b_device.GetDeviceBuffer(), c_device.GetDeviceBuffer(), m, n, k,
      is_same_v<ALayout, Row> ? k : m, is_same_v<BLayout, Row> ? n : k, n, {}, {}, {});
  ASSERT_EQ(gemm->WhyUnsupported(argument.get()), "");
  a_device.ToDevice(a.mData.data());
  b_device.ToDevice(b.mData.data());
  c_device.SetValue(C{std::nanf("")});
  gemm->MakeInvokerPointer()->Run(argument.get(), StreamConfig{nullptr, false});
  c_device.FromDevice(c.mData.data());
  EXPECT_TRUE(utils::check_err(c, expected));
}

/// `factories` are those of one layout, from the largest tile to the smallest.
template <class ALayout, class BLayout>
void check_factories(std::array<AddOperator*, 4> factories) {
  constexpr std::array<std::array<int, 2>, 4> kTiles{
      {{256, 256}, {256, 128}, {128, 128}, {128, 64}}};
  std::vector<std::unique_ptr<BaseOperator>> operators;
  for (std::size_t i = 0; i < factories.size(); ++i) {
    factories[i](operators);
    ASSERT_EQ(operators.size(), i + 1);
    SCOPED_TRACE(operators[i]->GetTypeString());
    const InstanceTraits& traits = find_instance(operators[i]->GetTypeString())->traits();
    EXPECT_EQ((std::array{traits.tile_m, traits.tile_n}), kTiles[i]);
    using Gemm = DeviceGemm<ALayout, BLayout, Row, F16, F16, F16, PT, PT, PT>;
    check_against_reference(dynamic_cast<Gemm*>(operators[i].get()), kTiles[i][0] + 8,
                            kTiles[i][1] - 8, 72);
  }
}

TEST_F(NamedGemm, Nn) {
  check_factories<Col, Col>({add_gemm_f16_nn_256x256, add_gemm_f16_nn_256x128,
                             add_gemm_f16_nn_128x128, add_gemm_f16_nn_128x64});
}

TEST_F(NamedGemm, Nt) {
  check_factories<Col, Row>({add_gemm_f16_nt_256x256, add_gemm_f16_nt_256x128,
                             add_gemm_f16_nt_128x128, add_gemm_f16_nt_128x64});
}

TEST_F(NamedGemm, Tn) {
  check_factories<Row, Col>({add_gemm_f16_tn_256x256, add_gemm_f16_tn_256x128,
                             add_gemm_f16_tn_128x128, add_gemm_f16_tn_128x64});
}

TEST_F(NamedGemm, Tt) {
  check_factories<Row, Row>({add_gemm_f16_tt_256x256, add_gemm_f16_tt_256x128,
                             add_gemm_f16_tt_128x128, add_gemm_f16_tt_128x64});
}

TEST_F(NamedGemm, Wavelet) {
  check_factories<Row, Col>({add_gemm_wavelet_f16_tn_256x256, add_gemm_wavelet_f16_tn_256x128,
                             add_gemm_wavelet_f16_tn_128x128, add_gemm_wavelet_f16_tn_128x64});
}

}  // namespace
}  // namespace ck::tensor_operation::device::instance
