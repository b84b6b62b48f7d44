// CK's functors on the host, in a kernel, and as the steps of a GEMM. Each value was computed apart
// from them, for c = -1.5 and c = 2, with d0 = 0.25 and d1 = -3.
#include <gmock/gmock.h>

#include "ck/gemm.hpp"
#include "ck/select.hpp"
#include "ck/tensor_operation/gpu/device/detail/epilogue_steps.hpp"
#include "ck_tile/host.hpp"

namespace ck::tensor_operation::element_wise {
namespace {

constexpr float kD0 = 0.25;
constexpr float kD1 = -3;

template <int Ds, class Functor>
struct Apply {
  Functor functor;

  CK_TILE_HOST_DEVICE void operator()(float* y, float c) const {
    if constexpr (Ds == 0) functor(*y, c);
    if constexpr (Ds == 1) functor(*y, c, float{kD0});
    if constexpr (Ds == 2) functor(*y, c, float{kD0}, float{kD1});
  }
};

float from_device(const ck_tile::DeviceMem& memory) {
  std::array<float, 5> values{};
  memory.FromDevice(values.data());
  return values[0];
}

void expect_as_steps(const std::vector<EpilogueStep>& steps, float c, double expected) {
  if (fused_gemm_instances({}).empty()) return;
  const ck_tile::DeviceMem memory(5 * sizeof(float));
  memory.ToDevice(std::array{0.0F, c, 1.0F, kD0, kD1}.data());
  auto* const values = static_cast<float*>(memory.GetDeviceBuffer());
  const auto input = [&](int i) {
    return make_packed<const void>(values + i, DataType::f32, {1, 1});
  };
  run(GemmProblem{.a = {input(1)},
                  .b = {input(2)},
                  .c = make_packed<void>(values, DataType::f32, {1, 1}),
                  .ds = {input(3), input(4)},
                  .epilogue = steps});
  EXPECT_NEAR(from_device(memory), expected, 1e-5) << "as steps";
}

template <int Ds, class Functor>
void expect(Functor functor, double of_negative, double of_positive) {
  SCOPED_TRACE(typeid(Functor).name());
  const Apply<Ds, Functor> apply{functor};
  for (const auto& [c, expected] : {std::pair{-1.5F, of_negative}, {2.0F, of_positive}}) {
    float y = 0;
    apply(&y, c);
    EXPECT_NEAR(y, expected, 1e-5);
    if (!why_device_unusable().empty()) continue;
    const ck_tile::DeviceMem memory(5 * sizeof(float));
    ck_tile::launch_kernel({},
                           ck_tile::make_kernel(apply, dim3(1), dim3(1), 0,
                                                static_cast<float*>(memory.GetDeviceBuffer()), c));
    EXPECT_NEAR(from_device(memory), expected, 1e-5) << "in a kernel";
    expect_as_steps(device::detail::steps::of(functor), c, expected);
  }
}

TEST(Functors, GiveTheirFormula) {
  expect<0>(PassThrough{}, -1.5, 2);
  expect<0>(Scale{3}, -4.5, 6);
  expect<0>(UnaryDivide{4}, -0.375, 0.5);
  expect<0>(UnarySquare{}, 2.25, 4);
  expect<0>(UnaryAbs{}, 1.5, 2);
  expect<0>(UnaryCombinedOp<UnaryAbs, UnarySqrt>{}, 1.224745, 1.414214);
  expect<0>(Relu{}, 0, 2);
  expect<0>(FastGelu{}, -0.1004286, 1.954597);
  expect<0>(Gelu{}, -0.1002108, 1.9545);
  expect<0>(Sigmoid{}, 0.1824255, 0.8807971);
  expect<0>(Silu{}, -0.2736383, 1.761594);
  expect<0>(TanH{}, -0.9051483, 0.9640276);
  expect<0>(Swish{2}, -0.07113881, 1.964028);
  expect<0>(SoftRelu{2}, 0.02429368, 2.009075);
  expect<0>(Power{1, 0.5, 3}, 0.015625, 8);
  expect<0>(ClippedRelu{-1, 1.5}, -1, 1.5);
  expect<0>(LeakyRelu{}, -0.015, 2);
  expect<0>(Elu{2}, -1.55374, 2);
  expect<0>(Logistic{2}, 0.2007351, 1.573972);
  expect<0>(ConvScale{2, 3, 0.5}, -4.5, 6);
  expect<0>(ConvInvscale{2, 4, 0.5}, -0.375, 0.5);
  expect<0>(ConvScaleRelu{2, 3, -0.5}, 0, -6);
  expect<0>(ScaleScaleRelu{Scale{2}, Scale{-3}, {}}, 9, 0);
  expect<0>(ScaleScalePass{Scale{2}, Scale{-3}, {}}, 9, -12);
  expect<1>(Add{}, -1.25, 2.25);
  expect<1>(Subtract{}, -1.75, 1.75);
  expect<1>(Multiply{}, -0.375, 0.5);
  expect<1>(Max{}, 0.25, 2);
  expect<1>(Min{}, -1.5, 0.25);
  expect<1>(ScaleAdd{3}, -4.25, 6.25);
  expect<1>(Bilinear{3, 2}, -4, 6.5);
  expect<1>(AddRelu{}, 0, 2.25);
  expect<1>(AddSilu{}, -0.2783752, 2.035464);
  expect<1>(AddFastGelu{}, -0.1322859, 2.222798);
  expect<1>(MultiplyFastGelu{}, -0.1326922, 0.345714);
  expect<1>(ConvScaleAdd{2, 3, 0.5}, -4.375, 6.125);
  expect<2>(AddAdd{}, -4.25, -0.75);
  expect<2>(AddReluAdd{}, -3, -0.75);
  expect<2>(AddMultiply{}, 3.75, -6.75);
  expect<2>(MultiplyAdd{}, -3.375, -2.5);
  expect<2>(MultiplyMultiply{}, 1.125, -1.5);
  expect<2>(AddAddFastGelu{}, -2.014322e-05, -0.1700394);
  expect<2>(MultiplyAddFastGelu{}, -0.0009950568, -0.01508442);
  expect<2>(ScaleAddScaleAddRelu{3, 2}, 0, 3.5);
}

TEST(Functors, RequantiseByClampingAndThenTruncating) {
  const auto result = [](const auto& functor, auto... inputs) {
    std::int8_t y = 0;
    functor(y, inputs...);
    return int{y};
  };
  EXPECT_EQ(result(Activation_Mul_Clamp<PassThrough>{0.5, {}}, -7), -3);
  EXPECT_EQ(result(Activation_Mul_Clamp<PassThrough>{0.5, {}}, -700), -128);
  EXPECT_EQ(result(Activation_Mul2_Clamp<Relu>{{}}, 700, 0.25F), 127);
  EXPECT_EQ(result(Add_Activation_Mul_Clamp<Relu>{0.5, {}}, (1 << 30) + 9, -(1 << 30)), 4);
  EXPECT_EQ(result(Add_Activation_Mul2_Clamp<Relu>{{}}, -7, 3, 2.0F), 0);
  EXPECT_EQ(result(Mul_Activation_Mul_Clamp<TanH>{100, 0.1F, {}}, 10), 76);
  EXPECT_EQ(result(Add_Mul_Activation_Mul_Clamp<TanH>{100, 0.1F, {}}, 10, -15), -46);
  EXPECT_EQ(result(Add_Mul2_Activation_Mul_Clamp<TanH>{100, {}}, 10, -15, 0.4F), -96);
}

}  // namespace
}  // namespace ck::tensor_operation::element_wise
