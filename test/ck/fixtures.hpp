#pragma once

#include <gmock/gmock.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "ck/instance.hpp"
#include "ck/library/tensor_operation_instance/device_operation_instance_factory.hpp"
#include "ck_tile/host.hpp"

namespace ck::tensor_operation::device::instance {

using PT = PassThrough;
using testing::HasSubstr;

class OnDevice : public testing::Test {
  void SetUp() override {
    if (const std::string reason = why_device_unusable(); !reason.empty()) GTEST_SKIP() << reason;
  }
};

template <class Operation>
auto instances_of() {
  return DeviceOperationInstanceFactory<Operation>::GetInstances();
}

inline auto throws_with(const char* reason) {
  return testing::ThrowsMessage<std::runtime_error>(HasSubstr(reason));
}

/// A batch of matrices of small integers, with gaps between its rows and between its matrices.
template <class T, class Layout>
struct Operand {
  static constexpr bool kRowMajor = std::is_same_v<Layout, Row>;

  Operand(int batch, int rows, int columns, int gap)
      : stride((kRowMajor ? columns : rows) + gap),
        batch_stride(stride * (kRowMajor ? rows : columns) + gap),
        host({batch, rows, columns},
             {batch_stride, kRowMajor ? stride : 1, kRowMajor ? 1 : stride}),
        device(host.get_element_space_size_in_bytes()) {
    ck_tile::FillUniformDistributionIntegerValue<T>{-2, 2, std::uint32_t(batch_stride)}(host);
    device.ToDevice(host.data());
  }

  void* data() const { return device.GetDeviceBuffer(); }

  int stride;
  int batch_stride;
  ck_tile::HostTensor<T> host;
  ck_tile::DeviceMem device;
};

/// A GEMM in which every size and stride differs, so that swapped arguments cannot pass.
template <class ALayout, class BLayout, class CLayout, class A, class B, class C>
struct RaggedGemm {
  RaggedGemm(int m = 37, int n = 29, int k = 141, int batch = 1)
      : m(m), n(n), k(k), batch(batch), a(batch, m, k, 3), b(batch, k, n, 5), c(batch, m, n, 7) {
    ck_tile::FillConstant<C>{type_convert<C>(kPoison)}(c.host);
    poison_output();
    c.host.ForEach([&](auto& expected, const auto& at) {
      int sum = 0;
      for (int i = 0; i < k; ++i) {
        sum +=
            type_convert<int>(a.host(at[0], at[1], i)) * type_convert<int>(b.host(at[0], i, at[2]));
      }
      expected(at) = type_convert<C>(sum);
    });
  }

  void poison_output() const { c.device.SetValue(type_convert<C>(kPoison)); }

  /// Whether C is exact, and its gaps are untouched.
  bool is_correct() const {
    ck_tile::HostTensor<C> result(c.host.mDesc);
    c.device.FromDevice(result.data());
    return ck_tile::check_err(result, c.host, "wrong:", 0, 0);
  }

  /// The argument of an interface that takes `rest` after the pointers, sizes and strides.
  template <class Operation, class... Rest>
  auto argument(Operation& operation, Rest... rest) const {
    return operation.MakeArgumentPointer(a.data(), b.data(), c.data(), m, n, k, a.stride, b.stride,
                                         c.stride, rest...);
  }

  static constexpr int kPoison = 112;
  int m, n, k, batch;
  Operand<A, ALayout> a;
  Operand<B, BLayout> b;
  Operand<C, CLayout> c;
};

/// Runs `argument`, which must be accepted, with the workspace that it asks for.
template <class Operation>
void run_with_workspace(Operation& operation, BaseArgument* argument) {
  ASSERT_EQ(operation.WhyUnsupported(argument), "");
  const ck_tile::DeviceMem workspace(operation.GetWorkSpaceSize(argument));
  workspace.SetValue<std::uint8_t>(0xff);
  operation.SetWorkSpacePointer(argument, workspace.GetDeviceBuffer());
  EXPECT_EQ(operation.MakeInvokerPointer()->Run(argument), 0);
  HIP_CHECK_ERROR(hipDeviceSynchronize());
}

}  // namespace ck::tensor_operation::device::instance
