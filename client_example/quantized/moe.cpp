// Runs a mixture-of-experts layer that sends each token to its best expert, and checks it.
#include <algorithm>
#include <cmath>
#include <iostream>
#include <string>

#include "ck/select.hpp"
#include "ck_tile/host.hpp"

using namespace ck_tile;
using Tensor = HostTensor<half_t>;

constexpr int kTokens = 20;
constexpr int kExperts = 4;
constexpr int kHidden = 64;
constexpr int kInner = 32;

HostTensor<float> reference(const Tensor& x, const Tensor& logits, const Tensor& gate,
                            const Tensor& up, const Tensor& down) {
  HostTensor<float> out(x.mDesc);
  for (int token = 0; token < kTokens; ++token) {
    const half_t* scores = &logits(token, 0);
    const auto expert = std::max_element(scores, scores + kExperts) - scores;
    for (int i = 0; i < kInner; ++i) {
      float g = 0;
      float u = 0;
      for (int h = 0; h < kHidden; ++h) {
        g += gate(expert, i, h) * x(token, h);
        u += up(expert, i, h) * x(token, h);
      }
      const float activation = g / (1 + std::exp(-g)) * u;
      for (int h = 0; h < kHidden; ++h) out(token, h) += down(expert, h, i) * activation;
    }
  }
  return out;
}

int main() {
  if (const std::string reason = ck::why_device_unusable(); !reason.empty()) {
    std::cerr << reason << '\n';
    return 77;
  }
  Tensor x({kTokens, kHidden}), logits({kTokens, kExperts}), out(x.mDesc);
  Tensor gate({kExperts, kInner, kHidden}), up(gate.mDesc), down({kExperts, kHidden, kInner});
  unsigned seed = 0;
  for (Tensor* input : {&x, &logits, &gate, &up, &down})
    FillUniformDistribution<half_t>{-0.5F, 0.5F, ++seed}(*input);
  const DeviceMem x_device(x), logits_device(logits), out_device(out);
  const DeviceMem gate_device(gate), up_device(up), down_device(down);

  const auto describe = [](const Tensor& host, const DeviceMem& device) {
    const auto& lengths = host.get_lengths();
    return ck::make_packed(device.GetDeviceBuffer(), DataType::f16,
                           {lengths.begin(), lengths.end()});
  };
  ck::MoeProblem layer;
  layer.x = ck::as_input(describe(x, x_device));
  layer.logits = ck::as_input(describe(logits, logits_device));
  layer.gate = ck::as_input(describe(gate, gate_device));
  layer.up = ck::as_input(describe(up, up_device));
  layer.down = ck::as_input(describe(down, down_device));
  layer.out = describe(out, out_device);
  layer.topk = 1;
  layer.renormalize = true;  // The one expert then has the weight 1.

  // Unlike most operations, this one cannot do without its workspace.
  const ck::Instance& instance = ck::select(layer);
  const DeviceMem workspace(instance.workspace_bytes(layer));
  instance.launch(layer, /*stream=*/nullptr, workspace.GetDeviceBuffer());
  out_device.FromDevice(out.data());

  const bool correct = check_err(out, reference(x, logits, gate, up, down), "wrong:", 5e-3, 5e-3);
  std::cout << instance.name() << (correct ? ": correct\n" : ": WRONG\n");
  return correct ? 0 : 1;
}
