// The functors, on the host and through `DeviceElementwise`.
#include "ck/library/tensor_operation_instance/gpu/permute_scale.hpp"
#include "ck/strided.hpp"

namespace ck::tensor_operation::device::instance {
namespace {

namespace ew = element_wise;
using testing::IsEmpty;

template <class Op, class... X>
double on_host(const Op& op, X... x) {
  double y = NAN;
  op(y, x...);
  return y;
}

struct ElementwiseInterface : EveryInstance {
  template <class Inputs, class Y, index_t Rank, class Op, class... X>
  void check_map(const Op& op, const Strided& y, const X&... x) {
    using Map = DeviceElementwise<Inputs, Tuple<Y>, Op, Rank>;
    check<Map>({&y}, [&](Map& map) {
      return map.MakeArgumentPointer(array_of<Rank>(y.lengths), {array_of<Rank>(x.strides)...},
                                     {array_of<Rank>(y.strides)}, {x.data()...}, {y.data()}, op);
    });
  }

  /// Both the functor and the kernels must agree with `formula`.
  template <class Op>
  void check_unary(const Op& op, double (*formula)(double), double least = -2) {
    SCOPED_TRACE(typeid(Op).name());
    EXPECT_NEAR(on_host(op, 0.75), formula(0.75), 1e-6);
    for (const int gap : {0, 3}) {
      Strided x = Strided::output<F32>({5, 16 + gap}, gap),
              y = Strided::output<F32>(x.lengths, 2 * gap);
      x.randomize(least, 2);
      for_each(x.lengths, [&](const Index& at) { y[at] = formula(x[at]); });
      check_map<F32_Tuple, F32, 2>(op, y, x);
    }
  }

  template <class Op>
  void check_binary(const Op& op, double (*formula)(double, double)) {
    SCOPED_TRACE(typeid(Op).name());
    EXPECT_NEAR(on_host(op, 0.75, -0.5), formula(0.75, -0.5), 1e-6);
    for (const int gap : {0, 3}) {
      const Strided a = Strided::input<F32>({5, 16 + gap}, gap),
                    b = Strided::input<F32>({1, 16 + gap});
      Strided y = Strided::output<F32>(a.lengths, 2 * gap);
      for_each(a.lengths, [&](const Index& at) { y[at] = formula(a[at], b[at]); });
      check_map<F32_F32_Tuple, F32, 2>(op, y, a, b);
    }
  }
};

TEST_F(ElementwiseInterface, HasTheUnaryFunctors) {
  check_unary(ew::UnaryConvert{}, [](double x) { return x; });
  check_unary(Scale{-3}, [](double x) { return -3 * x; });
  check_unary(ew::UnaryAbs{}, [](double x) { return std::abs(x); });
  check_unary(ew::UnarySquare{}, [](double x) { return x * x; });
  check_unary(ew::UnarySqrt{}, [](double x) { return std::sqrt(x); }, 0);
  check_unary(Relu{}, [](double x) { return std::max(x, 0.0); });
  check_unary(Gelu{}, [](double x) { return x * std::erfc(-x / std::sqrt(2.0)) / 2; });
  check_unary(FastGelu{}, [](double x) {
    return x / 2 * (1 + std::tanh(0.797885 * x + 0.035677 * x * x * x));
  });
  check_unary(ew::Sigmoid{}, [](double x) { return (1 + std::tanh(x / 2)) / 2; });
  check_unary(ew::Silu{}, [](double x) { return x * (1 + std::tanh(x / 2)) / 2; });
  check_unary(ew::TanH{}, [](double x) { return std::tanh(x); });
}

TEST_F(ElementwiseInterface, HasTheBinaryFunctors) {
  check_binary(ew::Add{}, [](double a, double b) { return a + b; });
  check_binary(ew::Subtract{}, [](double a, double b) { return a - b; });
  check_binary(ew::Multiply{}, [](double a, double b) { return a * b; });
  check_binary(ew::Min{}, [](double a, double b) { return std::min(a, b); });
  check_binary(ew::Max{}, [](double a, double b) { return std::max(a, b); });
  check_binary(ew::ScaleAdd{3}, [](double a, double b) { return 3 * a + b; });
  check_binary(Bilinear{3, -2}, [](double a, double b) { return 3 * a - 2 * b; });
}

TEST_F(ElementwiseInterface, Permutes) {
  for (const Sizes& lengths : {Sizes{2, 7, 3, 5, 3}, Sizes{2, 16, 2, 3, 8}}) {
    for (const Sizes& order : {Sizes{0, 2, 3, 4, 1}, Sizes{1, 0, 2, 3, 4}, Sizes{0, 1, 2, 3, 4}}) {
      const Strided x = Strided::input<F16>(lengths);
      Strided y = Strided::output<F16>(lengths, 0, order);
      for_each(lengths, [&](const Index& at) { y[at] = x[at]; });
      check_map<F16_Tuple, F16, 5>(PT{}, y, x);
    }
  }
  EXPECT_THAT(idle(), IsEmpty());
}

TEST_F(ElementwiseInterface, ScalesToEightBits) {
  const Strided x = Strided::input<F32>({2, 3, 2, 3, 5, 7}, 1);
  Strided y = Strided::output<F8>(x.lengths, 2, {5, 4, 3, 2, 1, 0});
  for_each(x.lengths, [&](const Index& at) { y[at] = 20 * x[at]; });
  check_map<F32_Tuple, F8, 6>(Scale{20}, y, x);
}

TEST_F(ElementwiseInterface, Normalises) {
  for (const index_t width : {37, 32}) {
    const Strided x = Strided::input<F16>({5, width}), gamma = Strided::input<F16>({1, width}),
                  beta = Strided::input<F16>({1, width});
    Strided mean = Strided::input<F32>({5, 1}), second = Strided::output<F32>({5, 1}),
            y = Strided::output<F16>(x.lengths);
    second.randomize(4, 6);
    const auto expect = [&](const auto& op, double mean_weight) {
      for_each(x.lengths, [&](const Index& at) {
        y[at] = (x[at] - mean[at]) /
                    std::sqrt(second[at] - mean_weight * mean[at] * mean[at] + 0.25) * gamma[at] +
                beta[at];
        EXPECT_NEAR(on_host(op, x[at], mean[at], second[at], gamma[at], beta[at]), y[at], 1e-12);
      });
      check_map<Tuple<F16, F32, F32, F16, F16>, F16, 2>(op, y, x, mean, second, gamma, beta);
    };
    expect(ew::Normalize{0.25}, 1);
    expect(ew::NormalizeInInfer{0.25}, 0);
  }
}

TEST_F(ElementwiseInterface, RefusesWhatNoKernelDoes) {
  using Copy = DeviceElementwisePtr<F32_Tuple, F32_Tuple, PT, 1>::element_type;
  refused<Copy>("negative", [](Copy& copy) {
    return copy.MakeArgumentPointer({-1}, {{{1}}}, {{{1}}}, {}, {}, {});
  });
  EXPECT_TRUE((instances_of<DeviceElementwise<F32_Tuple, F32_Tuple, ew::Elu, 1>>().empty()));
  EXPECT_TRUE((instances_of<DeviceElementwise<F32_Tuple, F32_Tuple, ew::Add, 1>>().empty()));
  EXPECT_TRUE((instances_of<DeviceElementwise<F32_Tuple, F32_F32_Tuple, PT, 1>>().empty()));
}

TEST(Functors, TakeTheirParametersInOrder) {
  EXPECT_EQ(on_host(ew::UnaryDivide{4}, 3), 0.75);
  EXPECT_NEAR(on_host(Swish{2}, std::log(3.0) / 2), 0.375 * std::log(3.0), 1e-12);
  EXPECT_NEAR(on_host(ew::SoftRelu{2}, std::log(3.0) / 2), std::log(2.0), 1e-12);
  EXPECT_EQ(on_host(ew::SoftRelu{}, 1e4), 1e4);
  EXPECT_EQ(on_host(ew::Power{1, 2, 3}, 2.0), 125);
  EXPECT_EQ(on_host(ew::ClippedRelu{-1, 3}, -2.0), -1);
  EXPECT_EQ(on_host(ew::ClippedRelu{-1, 3}, 4.0), 3);
  EXPECT_EQ(on_host(ew::LeakyRelu{0.25F}, -2.0), -0.5);
  EXPECT_NEAR(on_host(ew::Elu{4}, std::log(0.5)), -2, 1e-12);
  EXPECT_EQ(on_host(ew::Logistic{3}, 0.0), 0.75);
  EXPECT_EQ(on_host(Relu{}, NAN), 0);
  EXPECT_EQ(on_host(ew::Add{}, type_convert<BF16>(1.5F), type_convert<F16>(2.0F)), 3.5);
}

TEST_F(ElementwiseInterface, KeepsTheArithmeticOfItsFunctors) {
  Strided x = Strided::output<F32>({4});
  Strided bytes = Strided::output<I8>({4});
  Strided floats = Strided::output<F32>({4});
  for (std::size_t i = 0; i < 4; ++i) {
    x[{i}] = std::array{0.75, -1.75, 128.5, -300.0}.at(i);
    bytes[{i}] = std::array{0, -1, -128, -44}.at(i);
  }
  check_map<F32_Tuple, I8, 1>(ew::UnaryConvert{}, bytes, x.send());
  for_each(x.lengths, [&](const Index& at) { x[at] = NAN; });
  check_map<F32_Tuple, F32, 1>(ew::Relu{}, floats, x.send());
}

}  // namespace
}  // namespace ck::tensor_operation::device::instance
