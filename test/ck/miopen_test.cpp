// Convolutions, called in the order and with the liberties of MIOpen.
#include <climits>

#include "ck/conv_layer.hpp"

namespace ck::tensor_operation::device::instance {

// MIOpen declares it like this.
void add_device_conv2d_fwd_xdl_c_shuffle_bias_relu_nhwc_kyxc_nhwk_f16_instances(
    std::vector<DeviceConvFwdBiasActivationPtr<PT, PT, AddRelu>>&);

namespace {

class Miopen : public EveryInstance {
 protected:
  /// Asks every instance without pointers, and then runs each `name+split` that it stored.
  template <class Operation, class Make>
  static void replay(Layer& layer, const Sizes& splits, const Make& make,
                     const StreamConfig& config = {}) {
    layer.has_pointers = false;
    std::vector<std::string> records;
    std::size_t most_bytes = 0;
    for (const auto& op : instances_of<Operation>()) {
      EXPECT_EQ(op->GetTypeString().find_first_of("+;\n"), std::string::npos);
      for (const index_t split : splits) {
        const auto argument = make(*op, split);
        int pretend_workspace = 0;
        if (layer.pass != Pass::forward)
          op->SetWorkSpacePointer(argument.get(), &pretend_workspace);
        if (!op->IsSupportedArgument(argument.get())) continue;
        most_bytes = std::max(most_bytes, op->GetWorkSpaceSize(argument.get()));
        records.push_back(op->GetTypeString() + "+" + std::to_string(split));
      }
    }
    ASSERT_GE(records.size(), 2 * splits.size());
    ASSERT_LE(most_bytes, std::size_t{INT_MAX});

    layer.has_pointers = true;
    const ck_tile::DeviceMem workspace(layer.pass == Pass::weight ? most_bytes : 0);
    for (const std::string& record : records) {
      const std::size_t plus = record.find('+');
      const auto list = instances_of<Operation>();
      const auto found = std::find_if(list.begin(), list.end(), [&](const auto& op) {
        return op->GetTypeString() == record.substr(0, plus);
      });
      ASSERT_NE(found, list.end());
      const auto argument = make(**found, std::stoi(record.substr(plus + 1)));
      (*found)->SetWorkSpacePointer(argument.get(), workspace.GetDeviceBuffer());
      layer.result().reset();
      (*found)->MakeInvokerPointer()->Run(argument.get(), config);
      EXPECT_TRUE(layer.result().is_as_expected()) << record;
    }
  }

  template <class T, class Compute = T>
  static void replay_all_passes(const Geometry& g) {
    const auto layer_for = [&](Pass pass) {
      Layer layer = Layer::of<L2, T>(pass, false, g);
      layer.expect();
      return layer;
    };
    Layer y = layer_for(Pass::forward), x = layer_for(Pass::data), w = layer_for(Pass::weight);
    replay<Forward<L2, T, T, T, PT, Tuple<>, Tuple<>, Compute>>(
        y, {1}, [&](auto& op, index_t) { return y.forward(op); });
    replay<BackwardData<L2, T, PT, Tuple<>, Tuple<>, Compute>>(
        x, {1, 4, -1}, [&](auto& op, index_t split) { return x.backward_data(op, PT{}, split); });
    replay<BackwardWeight<L2, T, T, Compute>>(
        w, {1, 2, 128, -1}, [&](auto& op, index_t split) { return w.backward_weight(op, split); });
  }
};

TEST_F(Miopen, AsksWithoutPointersAndRunsWhatItStored) {
  replay_all_passes<F16>(
      {{1, 3, 8, 9, 9}, {1, 8, 8, 3, 3}, {1, 3, 8, 9, 9}, {1, 1}, {1, 1}, {1, 1}, {1, 1}});
  replay_all_passes<F32, tf32_t>(geometry(2));
}

TEST_F(Miopen, OutputLengthsAreTakenAsGiven) {
  // A stride of 4 gave the one row, and has been rewritten to 1.
  replay_all_passes<F16>(
      {{2, 2, 8, 5, 6}, {2, 8, 8, 3, 3}, {2, 2, 8, 1, 2}, {1, 2}, {1, 1}, {0, 0}, {0, 0}});
}

TEST_F(Miopen, TimingASplitSumLeavesTheResultOfOneRun) {
  Layer layer = Layer::of<L2, F16>(
      Pass::weight, false,
      {{1, 8, 32, 14, 14}, {1, 32, 32, 3, 3}, {1, 8, 32, 14, 14}, {1, 1}, {1, 1}, {1, 1}, {1, 1}});
  layer.expect();
  replay<BackwardWeight<L2, F16, F16, F16>>(
      layer, {4}, [&](auto& op, index_t split) { return layer.backward_weight(op, split); },
      {nullptr, true, 0, 1, 2});
}

TEST_F(Miopen, Clamps) {
  Layer layer = Layer::of<L2, BF16>(Pass::forward);
  layer.expect([](double sum, const Index&) { return std::clamp(sum, -1.0, 6.0); });
  replay<Forward<L2, BF16, BF16, BF16, Clamp>>(
      layer, {1}, [&](auto& op, index_t) { return layer.forward(op, Clamp{-1, 6}); });

  // The bias has the output's lengths, and broadcasts by its strides.
  Strided bias = layer.per_channel<BF16>();
  bias.lengths = layer.g.y;
  layer.ds = {&bias};
  layer.expect([&](double sum, const Index& at) { return std::max(sum + bias[at], 0.0); });
  replay<Forward<L2, BF16, BF16, BF16, AddClamp, Tuple<NHWGK>, BF16_Tuple>>(
      layer, {1}, [&](auto& op, index_t) { return layer.forward(op, AddClamp{}); });
}

TEST_F(Miopen, BiasAndReluComeFromAnExportedFunction) {
  Layer layer = Layer::of<L2, F16>(Pass::forward, false, geometry(2, 1));
  const Strided bias = layer.per_channel<F16>();
  layer.expect([&](double sum, const Index& at) { return std::max(sum + bias[at], 0.0); });

  std::vector<DeviceConvFwdBiasActivationPtr<PT, PT, AddRelu>> list(1);
  add_device_conv2d_fwd_xdl_c_shuffle_bias_relu_nhwc_kyxc_nhwk_f16_instances(list);
  ASSERT_GE(list.size(), 3U);
  EXPECT_EQ(list[0], nullptr);
  for (std::size_t i = 1; i < list.size(); ++i) {
    auto& op = *list[i];
    const auto query = layer.ungrouped(op, nullptr, nullptr, nullptr, nullptr);
    if (i > 2 && !op.IsSupportedArgument(query.get())) continue;
    layer.y.reset();
    op.MakeInvokerPointer()->Run(
        layer.ungrouped(op, layer.x.data(), layer.w.data(), layer.y.data(), bias.data()).get());
    EXPECT_TRUE(layer.y.is_as_expected()) << op.GetTypeString();
  }
}

TEST_F(Miopen, AResidualFollowsTheRelu) {
  Layer layer = Layer::of<L2, F16>(Pass::forward, false, geometry(2, 1));
  const Strided bias = layer.per_channel<F16>(),
                residual = exact_input<F16>(layer.g.y, 0,
                                            order_of(L2::Out::name, "GNKDHW", layer.g.y.size()));
  layer.expect(
      [&](double sum, const Index& at) { return std::max(sum + bias[at], 0.0) + residual[at]; });

  std::vector<DeviceConvFwdBiasActivationAddPtr<PT, PT, AddReluAdd>> list;
  add_device_conv2d_fwd_xdl_c_shuffle_bias_relu_add_nhwc_kyxc_nhwk_f16_instances(list);
  auto& op = *list.at(0);
  layer.y.reset();
  op.MakeInvokerPointer()->Run(layer
                                   .ungrouped(op, layer.x.data(), layer.w.data(), layer.y.data(),
                                              bias.data(), residual.data())
                                   .get());
  EXPECT_TRUE(layer.y.is_as_expected());
}

}  // namespace
}  // namespace ck::tensor_operation::device::instance
