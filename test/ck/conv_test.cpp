// The convolutions that CK's client examples ask for.
#include "ck/conv_layer.hpp"

namespace ck::tensor_operation::device::instance {
namespace {

using namespace element_wise;
using tensor_layout::convolution::KCYX, tensor_layout::convolution::NCHW,
    tensor_layout::convolution::NKHW;

class ConvInterface : public EveryInstance {
 protected:
  template <class Operation, class Op = PT>
  void forward(Layer& layer, const Op& op = {}) {
    check<Operation>({&layer.y}, [&](auto& each) { return layer.forward(each, op); });
  }

  template <class L, class X, class W = X, class Y = X, class ACompute = X, class BCompute = W>
  void plain_forward() {
    Layer layer = Layer::of<L, X, W, Y>(Pass::forward);
    layer.compute_in<ACompute, BCompute>();
    layer.expect();
    forward<Forward<L, X, W, Y, PT, Tuple<>, Tuple<>, ACompute, BCompute>>(layer);
  }

  template <class X, class W, class Y, class Op>
  void scaled_forward(const Op& op, double (*formula)(double)) {
    Layer layer = Layer::of<L3, X, W, Y>(Pass::forward);
    layer.expect([&](double sum, const Index&) { return formula(sum); });
    forward<Forward<L3, X, W, Y, Op, Tuple<>, Tuple<>, X, W>>(layer, op);
  }

  template <class T>
  void merged_operands() {
    Layer layer = Layer::of<L3, T>(Pass::forward);
    const Layer addends = Layer::of<L3, T>(Pass::forward);
    layer.read = [&](const Strided& operand, const Index& at) {
      return &operand == &layer.x ? 2 * operand[at] + addends.x[at] : addends.w[at] - operand[at];
    };
    layer.expect([](double sum, const Index&) { return is_same_v<T, I8> ? to_i8(sum) : sum; });
    using Operation =
        DeviceGroupedConvFwdMultipleABD<3, NDHWGC, GKZYXC, Tuple<>, NDHWGK, Tuple<T, T>,
                                        Tuple<T, T>, Tuple<>, T, ScaleAdd, ScaleAdd, PT>;
    static_assert(Operation::NumATensor == 2 && Operation::NumBTensor == 2);
    std::array<const void*, 2> as{layer.x.data(), addends.x.data()};
    std::array<const void*, 2> bs{layer.w.data(), addends.w.data()};
    const Geometry& g = layer.g;
    check<Operation>({&layer.y}, [&](auto& op) {
      return op.MakeArgumentPointer(
          as, bs, {}, layer.y.data(), array_of<6>(g.x), array_of<6>(layer.x.strides),
          array_of<6>(g.w), array_of<6>(layer.w.strides), {}, {}, array_of<6>(g.y),
          array_of<6>(layer.y.strides), array_of<3>(g.strides), array_of<3>(g.dilations),
          array_of<3>(g.left), array_of<3>(g.right), ScaleAdd{2}, ScaleAdd{-1}, {});
    });
  }

  template <class T, class D = T>
  void residual_and_bias() {
    Layer layer = Layer::of<L3, T>(Pass::forward);
    const Strided residual = exact_input<D>(layer.g.y, 0, {1, 3, 4, 5, 0, 2});
    const Strided bias = layer.per_channel<D>();
    layer.ds = {&residual, &bias};
    layer.expect([&](double sum, const Index& at) {
      const double value = std::max(0.5 * sum + 3 * residual[at] + bias[at], 0.0);
      return is_same_v<T, I8> ? to_i8(value) : value;
    });
    forward<Forward<L3, T, T, T, ScaleAddScaleAddRelu, Tuple<NDHWGK, G_K>, Tuple<D, D>>>(
        layer, ScaleAddScaleAddRelu{0.5, 3});
  }

  /// The variance has the output's shape, and the other Ds are vectors.
  template <class L, class T, class Compute = T>
  void batch_norm(const Geometry& g = geometry(L::kRank)) {
    Layer layer = Layer::of<L, T>(Pass::forward, false, g);
    const Strided bias = layer.per_channel<T>(), mean = layer.per_channel<T>(),
                  gamma = layer.per_channel<T>(), beta = layer.per_channel<T>();
    Strided variance = Strided::output<T>(g.y, 0, order_of(L::Out::name, "GNKDHW", g.y.size()));
    layer.ds = {&bias, &mean, &variance.randomize(0, 9), &gamma, &beta};
    layer.expect([&](double sum, const Index& at) {
      const double normal = (sum + bias[at] - mean[at]) / std::sqrt(variance[at] + 0.25);
      return std::clamp(normal * gamma[at] + beta[at], -3.0, 6.0);
    });
    using Out = typename L::Out;
    forward<Forward<L, T, T, T, BiasNormalizeInInferClamp, Tuple<Out, Out, Out, Out, Out>,
                    Tuple<T, T, T, T, T>, Compute>>(layer, BiasNormalizeInInferClamp{-3, 6, 0.25});
  }

  /// `formula` takes a sum, its bias and its scale.
  template <class Ds, class Op>
  void requantized(const Op& op, double (*formula)(double, double, double)) {
    // The examples' outputs have gaps, because they take their strides from the input's channels.
    Layer layer = Layer::of<L2, I8>(Pass::forward, false, geometry(2, 1), 16);
    const Strided bias = layer.per_channel<I32>(), scale = layer.per_channel<F32>();
    if (is_same_v<Ds, I32_Tuple> || Ds::Size() == 2) layer.ds.push_back(&bias);
    if (is_same_v<Ds, F32_Tuple> || Ds::Size() == 2) layer.ds.push_back(&scale);
    layer.expect([&](double sum, const Index& at) {
      return to_i8(std::clamp(formula(sum, bias[at], scale[at]), -128.0, 127.0));
    });
    using DsLayout = tuple_element_t<Ds::Size(), Tuple<Tuple<>, GK_Tuple, GK_GK_Tuple>>;
    forward<Forward<L2, I8, I8, I8, Op, DsLayout, Ds>>(layer, op);
  }

  template <class L, class T, class ACompute = T, class BCompute = T>
  void plain_backward_data() {
    Layer layer = Layer::of<L, T>(Pass::data);
    layer.compute_in<ACompute, BCompute>();
    layer.expect();
    check<BackwardData<L, T, PT, Tuple<>, Tuple<>, ACompute, BCompute>>(
        {&layer.x}, [&](auto& op) { return layer.backward_data(op); });
  }

  template <class L, class T, class W = T>
  void plain_backward_weight() {
    Layer layer = Layer::of<L, T, W>(Pass::weight);
    layer.expect();
    check<BackwardWeight<L, T, W>>({&layer.w},
                                   [&](auto& op) { return layer.backward_weight(op, 2); });
  }

  template <class T>
  void fused_backward_weight() {
    const auto stored = [](double value) { return is_same_v<T, I8> ? to_i8(value) : value; };
    Layer scaled = Layer::of<L3, T>(Pass::weight);
    scaled.expect([&](double sum, const Index&) { return stored(0.5 * sum); });
    check<DeviceGroupedConvBwdWeightMultipleD<3, NDHWGC, GKZYXC, NDHWGK, Tuple<>, T, T, T, Tuple<>,
                                              PT, Scale, PT>>(
        {&scaled.w}, [&](auto& op) { return scaled.backward_weight(op, Scale{0.5}, 2); });

    Layer added = Layer::of<L3, T>(Pass::weight, true);
    added.ds = {&added.w};
    added.expect([&](double sum, const Index& at) { return stored(0.5 * sum + 3 * added.w[at]); });
    check<DeviceGroupedConvBwdWeightMultipleD<3, NDHWGC, GKZYXC, NDHWGK, Tuple<GKZYXC>, T, T, T,
                                              Tuple<T>, PT, Bilinear, PT>>(
        {&added.w}, [&](auto& op) { return added.backward_weight(op, Bilinear{0.5, 3}, 2); });
  }

  template <class L, class T>
  void ungrouped() {
    using In = typename L::In;
    using Wei = typename L::Wei;
    using Out = typename L::Out;
    for (const Pass pass : {Pass::forward, Pass::data}) {
      Layer layer = Layer::of<L, T>(pass, false, geometry(L::kRank, 1));
      layer.expect([](double sum, const Index&) { return is_same_v<T, I8> ? to_i8(sum) : sum; });
      const auto make = [&](auto& op) {
        return layer.ungrouped(op, layer.x.data(), layer.w.data(), layer.y.data());
      };
      if (pass == Pass::forward) {
        check<DeviceConvFwd<L::kRank, In, Wei, Out, T, T, T, PT, PT, PT>>({&layer.y}, make);
      } else {
        check<DeviceConvBwdData<L::kRank, In, Wei, Out, T, T, T, PT, PT, PT>>({&layer.x}, make);
      }
    }
  }
};

static_assert(is_same_v<DeviceGroupedConvFwdMultipleD<2, NHWGC, GKYXC, Tuple<>, NHWGK, F16, F16,
                                                      Tuple<>, F16, PT, PT, PT>,
                        Forward<L2, F16, F16, F16>>);

TEST_F(ConvInterface, Forward) {
  plain_forward<L1, F16>();
  plain_forward<L2, F16>();
  plain_forward<L3, F16>();
  plain_forward<L3, F32>();
  plain_forward<L3, F16, F16, F16, F8, F8>();
  plain_forward<Layouts<2, NGCHW, GKYXC, NGKHW>, BF16>();
}

TEST_F(ConvInterface, ForwardKeepsTheLowByteOfAnI8) {
  Layer layer = Layer::of<L1, I8>(Pass::forward);
  layer.x.randomize(-128, 127);
  layer.expect([](double sum, const Index&) { return to_i8(sum); });
  forward<Forward<L1, I8, I8, I8>>(layer);
}

TEST_F(ConvInterface, ForwardInEightBitFloats) {
  plain_forward<L3, F8, F8, F8>();
  plain_forward<L3, BF8, BF8, F8>();
  plain_forward<L3, F8, BF8, F8>();
  plain_forward<L3, BF8, F8, F8>();
}

TEST_F(ConvInterface, ForwardTakesLongIndices) {
  Layer layer = Layer::of<L2, F16>(Pass::forward);
  layer.expect();
  using Operation = Forward<L2, F16, F16, F16>;
  check<Operation>({&layer.y}, [&](auto& op) { return layer.forward<long_index_t>(op); });

  using Shape = std::array<long_index_t, 5>;
  refused<Operation>("a batch of 4294967297", [](auto& op) {
    const Shape strides{0, 8, 1, 0, 0};
    return op.MakeArgumentPointer(nullptr, nullptr, {}, nullptr, {1, (1LL << 32) + 1, 8, 1, 1},
                                  strides, {1, 8, 8, 1, 1}, strides, {}, {}, {1, 1, 8, 1, 1},
                                  strides, {1, 1}, {1, 1}, {0, 0}, {0, 0}, {}, {}, {});
  });
}

TEST_F(ConvInterface, ForwardScales) {
  scaled_forward<F16, F16, F16>(Scale{3}, [](double sum) { return 3 * sum; });
  const ConvScale scale{0.5, 3, 0.25};
  const auto scaled = [](double sum) { return sum * 0.375; };
  scaled_forward<F8, F8, F8>(scale, scaled);
  scaled_forward<BF8, BF8, F8>(scale, scaled);
  scaled_forward<F8, BF8, F8>(scale, scaled);
  scaled_forward<BF8, F8, F8>(scale, scaled);
  scaled_forward<F8, F8, F32>(ScaleScalePass{Scale{0.5}, Scale{0.75}, {}}, scaled);
  scaled_forward<F8, F8, F32>(ScaleScaleRelu{Scale{0.5}, Scale{3}, {}},
                              [](double sum) { return std::max(1.5 * sum, 0.0); });
  scaled_forward<F8, F8, F8>(ConvScaleRelu{0.5, 3, -1},
                             [](double sum) { return -std::max(1.5 * sum, 0.0); });
  scaled_forward<F8, F8, F8>(ConvInvscale{0.5, 4, 2}, [](double sum) { return sum / 4; });
}

TEST_F(ConvInterface, ForwardThroughABatchNorm) {
  batch_norm<L2, F16>();
  batch_norm<L2, F32, tf32_t>();
  batch_norm<L3, BF16>();
  batch_norm<L3, F32>();
  // The kernels for GEMMs and for depthwise layers take fewer Ds, and must refuse.
  batch_norm<L2, F16>(
      {{1, 2, 8, 3, 4}, {1, 16, 8, 1, 1}, {1, 2, 16, 3, 4}, {1, 1}, {1, 1}, {0, 0}, {0, 0}});
  batch_norm<L2, F16>(
      {{8, 2, 1, 5, 6}, {8, 1, 1, 3, 3}, {8, 2, 1, 5, 6}, {1, 1}, {1, 1}, {1, 1}, {1, 1}});

  float y = 0;
  BiasNormalizeInInferClamp{0, 100, 1}(y, 9.0F, 2.0F, 3.0F, 15.0F, 5.0F, 7.0F);
  EXPECT_EQ(y, 17);
}

TEST_F(ConvInterface, ForwardChoosesItsActivationAtRunTime) {
  using Formula = double (*)(double);
  const std::vector<std::pair<DynamicUnaryOp, Formula>> activations{
      {PassThrough{}, [](double x) { return x; }},
      {Swish{2}, [](double x) { return x / (1 + std::exp(-2 * x)); }},
      {Sigmoid{}, [](double x) { return 1 / (1 + std::exp(-x)); }},
      {Logistic{2}, [](double x) { return 2 / (1 + 2 * std::exp(-x)); }},
      {TanH{}, [](double x) { return std::tanh(x); }},
      {Relu{}, [](double x) { return std::max(x, 0.0); }},
      {SoftRelu{2}, [](double x) { return std::log1p(std::exp(2 * x)) / 2; }},
      {UnaryAbs{}, [](double x) { return std::abs(x); }},
      {Power{1, 0.5, 2}, [](double x) { return (1 + x / 2) * (1 + x / 2); }},
      {ClippedRelu{-1, 3}, [](double x) { return std::clamp(x, -1.0, 3.0); }},
      {LeakyRelu{0.25}, [](double x) { return x > 0 ? x : x / 4; }},
      {Elu{2}, [](double x) { return x > 0 ? x : 2 * std::expm1(x); }}};
  static_assert(!std::is_default_constructible_v<DynamicUnaryOp>);
  for (const auto& [op, given] : activations) {
    const Formula formula = given;
    Layer layer = Layer::of<L2, F16>(Pass::forward, false, geometry(2, 1));
    layer.expect([&](double sum, const Index&) { return formula(sum); });
    forward<Forward<L2, F16, F16, F16, DynamicUnaryOp>>(layer, op);
    double y = 0;
    op(y, -0.75);
    EXPECT_NEAR(y, formula(-0.75), 1e-12);
  }
}

TEST_F(ConvInterface, ForwardAddsATensor) {
  Layer in_place = Layer::of<L3, F16>(Pass::forward, true);
  in_place.ds = {&in_place.y};
  in_place.expect([&](double sum, const Index& at) { return 2 * sum - 3 * in_place.y[at]; });
  forward<Forward<L3, F16, F16, F16, Bilinear, Tuple<NDHWGK>, F16_Tuple>>(in_place,
                                                                          Bilinear{2, -3});

  Layer layer = Layer::of<L3, F8>(Pass::forward);
  const Strided d = exact_input<F32>(layer.g.y, 0, {1, 3, 4, 5, 0, 2});
  layer.ds = {&d};
  layer.expect([&](double sum, const Index& at) { return (sum * 0.25 + d[at]) * 3; });
  forward<Forward<L3, F8, F8, F8, ConvScaleAdd, Tuple<NDHWGK>, F32_Tuple>>(
      layer, ConvScaleAdd{0.125, 2, 3});
}

TEST_F(ConvInterface, ABetaOfZeroDoesNotReadTheOutput) {
  Layer layer = Layer::of<L3, F16>(Pass::forward);
  layer.ds = {&layer.y};
  layer.expect();
  forward<Forward<L3, F16, F16, F16, Bilinear, Tuple<NDHWGK>, F16_Tuple>>(layer, Bilinear{1, 0});
}

TEST_F(ConvInterface, ForwardMergesOperands) {
  merged_operands<F32>();
  merged_operands<F16>();
  merged_operands<BF16>();
  merged_operands<I8>();
}

TEST_F(ConvInterface, ForwardAddsAResidualAndABias) {
  residual_and_bias<F32>();
  residual_and_bias<F16>();
  residual_and_bias<BF16>();
  residual_and_bias<I8, F32>();
}

TEST_F(ConvInterface, ForwardRequantizes) {
  requantized<Tuple<>>(Activation_Mul_Clamp<PT>{2.5, {}},
                       [](double sum, double, double) { return 2.5 * sum; });
  requantized<F32_Tuple>(Activation_Mul2_Clamp<PT>{PT{}},
                         [](double sum, double, double scale) { return scale * sum; });
  requantized<I32_Tuple>(
      Add_Activation_Mul_Clamp<Relu>{2.5, {}},
      [](double sum, double bias, double) { return 2.5 * std::max(sum + bias, 0.0); });
  requantized<I32_F32_Tuple>(
      Add_Activation_Mul2_Clamp<Relu>{Relu{}},
      [](double sum, double bias, double scale) { return scale * std::max(sum + bias, 0.0); });
}

TEST_F(ConvInterface, ForwardScalesBeforeItsActivation) {
  // With these factors, no result is within f32's error of an integer but 0.
  requantized<Tuple<>>(Mul_Activation_Mul_Clamp<TanH>{10.5, 0.0625, {}},
                       [](double sum, double, double) { return 10.5 * std::tanh(sum / 16); });
  requantized<I32_Tuple>(
      Add_Mul_Activation_Mul_Clamp<TanH>{10.5, 0.0625, {}},
      [](double sum, double bias, double) { return 10.5 * std::tanh((sum + bias) / 16); });
  requantized<I32_F32_Tuple>(
      Add_Mul2_Activation_Mul_Clamp<TanH>{10.5, {}},
      [](double sum, double bias, double scale) { return 10.5 * std::tanh(scale * (sum + bias)); });
}

TEST_F(ConvInterface, AScaleWithoutPointerOrLengthsIsRefused) {
  using Op = Activation_Mul2_Clamp<PT>;
  const Layer layer = Layer::of<L2, I8>(Pass::forward);
  refused<Forward<L2, I8, I8, I8, Op, GK_Tuple, F32_Tuple>>(
      "a D", [&](auto& op) { return layer.forward(op, Op{PT{}}); });
}

TEST_F(ConvInterface, BackwardData) {
  plain_backward_data<L2g, F16>();
  plain_backward_data<L3, F16>();
  plain_backward_data<L3, F16, BF8, F8>();
}

TEST_F(ConvInterface, BackwardDataAppliesItsFunctorEverywhere) {
  Layer scaled = Layer::of<L3, F16>(Pass::data);
  scaled.expect([](double sum, const Index&) { return 3 * sum; });
  check<BackwardData<L3, F16, Scale>>({&scaled.x},
                                      [&](auto& op) { return scaled.backward_data(op, Scale{3}); });

  Layer added = Layer::of<L3, F16>(Pass::data, true);
  added.ds = {&added.x};
  added.expect([&](double sum, const Index& at) { return 2 * sum - 3 * added.x[at]; });
  check<BackwardData<L3, F16, Bilinear, Tuple<NDHWGC>, F16_Tuple>>(
      {&added.x}, [&](auto& op) { return added.backward_data(op, Bilinear{2, -3}); });
}

TEST_F(ConvInterface, BackwardDataInNgchwMayListItsChannelsLast) {
  using L = Layouts<2, NGCHW, GKYXC, NGKHW>;
  Layer layer = Layer::of<L, F16>(Pass::data);
  layer.expect();
  const auto last = [](const Sizes& s) { return std::array{s[0], s[1], s[3], s[4], s[2]}; };
  const Geometry& g = layer.g;
  const auto make = [&](auto& op) {
    return op.MakeArgumentPointer(layer.y.data(), layer.w.data(), {}, layer.x.data(), last(g.y),
                                  last(layer.y.strides), last(g.w), last(layer.w.strides), {}, {},
                                  last(g.x), last(layer.x.strides), array_of<2>(g.strides),
                                  array_of<2>(g.dilations), array_of<2>(g.left),
                                  array_of<2>(g.right), {}, {}, {});
  };
  check<BackwardData<L, F16>>({&layer.x}, make);
  check<BackwardData<L, F16>>({&layer.x}, [&](auto& op) { return layer.backward_data(op); });
  refused<BackwardData<L2, F16>>("", make);
}

TEST_F(ConvInterface, BackwardWeight) {
  plain_backward_weight<L1, F16>();
  plain_backward_weight<L2g, F16>();
  plain_backward_weight<L3g, F16>();
  plain_backward_weight<L3g, F32>();
  plain_backward_weight<L2, BF16, F32>();
}

TEST_F(ConvInterface, BackwardWeightAppliesItsFunctorToTheWholeSum) {
  fused_backward_weight<F16>();
  fused_backward_weight<F32>();
  fused_backward_weight<BF16>();
  fused_backward_weight<I8>();
}

TEST_F(ConvInterface, BackwardPassesTakeLongIndices) {
  Layer data = Layer::of<L2, F16>(Pass::data), weight = Layer::of<L2, F16>(Pass::weight);
  for (Layer* layer : {&data, &weight}) layer->expect();
  check<BackwardData<L2, F16>>(
      {&data.x}, [&](auto& op) { return data.backward_data<long_index_t>(op, PT{}, 2); });
  check<BackwardWeight<L2, F16>>(
      {&weight.w}, [&](auto& op) { return weight.backward_weight<long_index_t>(op, 2); });

  using Long = std::array<long_index_t, 4>;
  constexpr long_index_t kFar = (long_index_t{1} << 32) + 40;
  accepted<BackwardWeight<L1, F16>>([&](auto& op) {
    return op.MakeArgumentPointer(nullptr, nullptr, nullptr, Long{1, 2, 8, 5}, {0, kFar, 1, 8},
                                  {1, 4, 8, 1}, {0, 8, 1, 8}, {1, 2, 4, 5}, {0, 20, 1, 4}, {1}, {1},
                                  {0}, {0}, {}, {}, {}, 1);
  });
  // The low 32 bits of this batch are the right one.
  refused<BackwardData<L1, F16>>("4294967336", [&](auto& op) {
    return op.MakeArgumentPointer(nullptr, nullptr, {}, nullptr, Long{1, kFar, 4, 5}, {0, 20, 1, 4},
                                  {1, 4, 8, 1}, {0, 8, 1, 8}, {}, {}, {1, 40, 8, 5}, {0, 40, 1, 8},
                                  {1}, {1}, {0}, {0}, {}, {}, {});
  });
}

TEST_F(ConvInterface, BackwardPassesTakeOnlyBracedLists) {
  accepted<BackwardWeight<L1, F16>>([](auto& op) {
    return op.MakeArgumentPointer(nullptr, nullptr, nullptr, {1, 2, 8, 5}, {0, 40, 1, 8},
                                  {1, 4, 8, 1}, {0, 8, 1, 8}, {1, 2, 4, 5}, {0, 20, 1, 4}, {1}, {1},
                                  {0}, {0}, {}, {}, {}, 1);
  });
  accepted<BackwardData<L1, F16>>([](auto& op) {
    return op.MakeArgumentPointer(nullptr, nullptr, {}, nullptr, {1, 2, 4, 5}, {0, 20, 1, 4},
                                  {1, 4, 8, 1}, {0, 8, 1, 8}, {}, {}, {1, 2, 8, 5}, {0, 40, 1, 8},
                                  {1}, {1}, {0}, {0}, {}, {}, {});
  });
}

TEST_F(ConvInterface, StridesOverruleTags) {
  Layer line = Layer::of<Layouts<1, NWGC, GKXC, NWGK>, F16>(Pass::forward);
  line.expect();
  forward<Forward<L1, F16, F16, F16>>(line);

  Layer volume = Layer::of<L3g, F16>(Pass::weight);
  volume.compute_in<BF8, F8>();
  volume.expect();
  check<BackwardWeight<L3, F16, F16, BF8, F8>>(
      {&volume.w}, [&](auto& op) { return volume.backward_weight(op, 2); });
}

TEST_F(ConvInterface, UngroupedTensorsArePackedAsTheirTagsSay) {
  ungrouped<Layouts<3, NDHWC, KZYXC, NDHWK>, F16>();
  ungrouped<Layouts<3, NDHWC, KZYXC, NDHWK>, F32>();
  ungrouped<Layouts<1, NWC, KXC, NWK>, I8>();
  ungrouped<Layouts<2, NCHW, KCYX, NKHW>, BF16>();
}

TEST_F(ConvInterface, RefusesSizesThatDisagree) {
  Layer layer = Layer::of<L2, F16>(Pass::forward);
  layer.g.w[2] = 7;
  refused<Forward<L2, F16, F16, F16>>("weights take 7",
                                      [&](auto& op) { return layer.forward(op); });
  refused<BackwardData<L2, F16>>("weights take 7",
                                 [&](auto& op) { return layer.backward_data(op); });
  refused<BackwardWeight<L2, F16>>("weights take 7",
                                   [&](auto& op) { return layer.backward_weight(op, 1); });
  refused<DeviceConvFwd<3, NDHWC, KZYXC, NDHWK, F16, F16, F16, PT, PT, PT>>(
      "there are 2 image lengths",
      [&](auto& op) { return layer.ungrouped(op, nullptr, nullptr, nullptr); });
}

TEST(ConvFactory, HasNoListForAFunctorWithoutSteps) {
  EXPECT_TRUE((instances_of<Forward<L2, F16, F16, F16, Normalize>>().empty()));
  EXPECT_TRUE((instances_of<Forward<L2, F16_F16_Tuple, F16, F16>>().empty()));
  EXPECT_TRUE(
      (instances_of<DeviceConvFwd<2, NHWC, KYXC, NHWK, F16, F16, F16, Relu, PT, PT>>().empty()));
}

}  // namespace
}  // namespace ck::tensor_operation::device::instance
