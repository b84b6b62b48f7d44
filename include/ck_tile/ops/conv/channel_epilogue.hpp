// The common epilogue without its scales and residual, for a thread that keeps its channels.
#pragma once

#include "ck_tile/ops/epilogue/common.hpp"

namespace ck_tile {

/// The bias's columns are the channels.
template <class Output, int Channels>
class ChannelEpilogue {
  using Values = Array<float, Channels>;

 public:
  CK_TILE_DEVICE ChannelEpilogue(const CommonEpilogueArgs& args, Array<int, Channels> channels) {
    const DView& bias = args.bias;
    if (bias.data == nullptr) return;
    const auto load = [&]<class Stored>(Stored /*any*/) {
      const auto* values = static_cast<const Stored*>(bias.data);
      return convert<float>(zip([&](int i) { return values[i * bias.col_stride]; }, channels));
    };
    bias_ = (bias.type == DataType::f32 ? load(float{}) : load(Output{})) *
            Array<float, 1>{args.bias_factor};
  }

  /// The values run through the channels, once or several times.
  template <int N>
  CK_TILE_DEVICE Array<Output, N> apply(const CommonEpilogueArgs& args, Array<float, N> x) const {
    if (!args.is_present) return convert<Output>(x);
    x = x * Array<float, 1>{args.alpha} + bias_;
    detail::with_activation(args, [&](auto activate) { x = zip(activate, x); });
    return convert<Output>(x);
  }

 private:
  Values bias_{};
};

}  // namespace ck_tile
