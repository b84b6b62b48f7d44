// Runs causal attention with a bias through CK's interface, and checks its result.
#include <cmath>
#include <cstddef>
#include <iostream>
#include <vector>

#include "ck/library/tensor_operation_instance/gpu/batched_gemm_bias_softmax_gemm_permute.hpp"
#include "ck_tile/host.hpp"

namespace device = ck::tensor_operation::device;
using ck::half_t;
using ck::tensor_operation::element_wise::PassThrough;
using ck::tensor_operation::element_wise::ScaleAdd;
using Sizes = std::vector<ck::index_t>;
using Tensor = ck_tile::HostTensor<half_t>;

using Attention = device::DeviceBatchedGemmSoftmaxGemmPermute<
    2, 1, 1, 1, 1, half_t, half_t, half_t, half_t, ck::Tuple<half_t>, ck::Tuple<>, PassThrough,
    PassThrough, ScaleAdd, PassThrough, PassThrough,
    device::MaskingSpecialization::MaskOutUpperTriangle>;

constexpr int kBatch = 2;
constexpr int kHeads = 3;
constexpr int kTokens = 50;
constexpr int kFeatures = 64;
constexpr float kScale = 0.125F;

Tensor reference(const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& bias) {
  Tensor out(q.mDesc);
  out.ForEach([&](Tensor& self, const std::vector<std::size_t>& at) {
    const std::size_t b = at[0], h = at[1], i = at[2];
    float sum = 0;
    float weights = 0;
    for (std::size_t j = 0; j <= i; ++j) {
      float score = 0;
      for (int f = 0; f < kFeatures; ++f) score += float{q(b, h, i, f)} * float{k(b, h, j, f)};
      const float weight = std::exp(kScale * score + float{bias(b, h, i, j)});
      sum += weight * float{v(b, h, j, at[3])};
      weights += weight;
    }
    self(at) = half_t{sum / weights};
  });
  return out;
}

int main() {
  if (const std::string reason = ck::why_device_unusable(); !reason.empty()) {
    std::cerr << reason << '\n';
    return 77;
  }
  const auto instances =
      device::instance::DeviceOperationInstanceFactory<Attention>::GetInstances();
  if (instances.empty()) {
    std::cerr << "The library was built without f16 attention.\n";
    return 1;
  }

  // In memory, the order is batch, token, head, feature. All heads share one bias.
  const Sizes lengths{kBatch, kHeads, kTokens, kFeatures};
  const Sizes strides{kTokens * kHeads * kFeatures, kFeatures, kHeads * kFeatures, 1};
  const Sizes bias_lengths{kBatch, kHeads, kTokens, kTokens};
  const Sizes bias_strides{kTokens * kTokens, 0, kTokens, 1};
  Tensor q(lengths, strides), k(lengths, strides), v(lengths, strides), out(lengths, strides);
  Tensor bias(bias_lengths, bias_strides);
  unsigned seed = 0;
  for (Tensor* input : {&q, &k, &v, &bias})
    ck_tile::FillUniformDistribution<half_t>{-1, 1, ++seed}(*input);
  const ck_tile::DeviceMem q_device(q), k_device(k), v_device(v), bias_device(bias),
      out_device(out);

  // The first instance runs the kernel that should be fastest. V is given as [feature, token].
  Attention& attention = *instances[0];
  const auto argument = attention.MakeArgumentPointer(
      q_device.GetDeviceBuffer(), k_device.GetDeviceBuffer(), v_device.GetDeviceBuffer(),
      out_device.GetDeviceBuffer(), {bias_device.GetDeviceBuffer()}, {}, lengths, strides, lengths,
      strides, {kBatch, kHeads, kFeatures, kTokens}, {strides[0], strides[1], 1, strides[2]},
      lengths, strides, {bias_lengths}, {bias_strides}, {}, {}, {}, {}, ScaleAdd{kScale}, {}, {});
  const ck_tile::DeviceMem workspace(attention.GetWorkSpaceSize(argument.get()));
  attention.SetWorkSpacePointer(argument.get(), workspace.GetDeviceBuffer());
  attention.MakeInvokerPointer()->Run(argument.get());
  out_device.FromDevice(out.data());

  const bool correct = ck_tile::check_err(out, reference(q, k, v, bias));
  std::cout << attention.GetTypeString() << (correct ? ": correct\n" : ": WRONG\n");
  return correct ? 0 : 1;
}
