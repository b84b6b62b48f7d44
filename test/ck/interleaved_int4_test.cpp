// A client that defines CK's macro for interleaved int4 weights. It holds for a whole program.
#define CK_USE_PK4_LAYOUT_SHUFFLE 1

#include "ck/library/tensor_operation_instance/gpu/gemm_b_scale.hpp"
#include "ck/library/tensor_operation_instance/gpu/gemm_universal.hpp"
#include "ck/strided.hpp"

namespace ck::tensor_operation::device::instance {
namespace {

constexpr int kM = 3, kN = 5, kK = 32;

int weight(std::size_t n, std::size_t k) { return static_cast<int>((n + 3 * k) % 13) - 8; }

template <class A>
using Unscaled = DeviceGemmV2<Row, Col, Row, A, I4, A, PT, PT, PT>;

template <class A>
struct Operands {
  /// `order` lists the weights of each eight by nibble, the high nibble of a byte first.
  explicit Operands(const std::array<int, 8>& order) {
    std::vector<std::uint8_t> bytes;
    for_each({kN, kK / 8, 4}, [&](const Index& at) {
      const auto nibble = [&](int i) {
        return weight(at[0], at[1] * 8 + order.at(at[2] * 2 + i)) + 8;
      };
      bytes.push_back(nibble(0) * 16 + nibble(1));
    });
    b.ToDevice(bytes.data());
    for_each({kM, kN, kK}, [&](const Index& at) {
      c[{at[0], at[1]}] += a[{at[0], at[2]}] * weight(at[1], at[2]);
    });
  }

  auto argument(Unscaled<A>& op, int k = kK) const {
    return op.MakeArgumentPointer(a.data(), b.GetDeviceBuffer(), c.data(), kM, kN, k, kK, kK, kN, 1,
                                  {}, {}, {});
  }

  Strided a = Strided::input<A>({kM, kK});
  ck_tile::DeviceMem b{kN * kK / 2};
  Strided c = Strided::output<A>({kM, kN});
};

using InterleavedInt4 = EveryInstance;

TEST_F(InterleavedInt4, GoesWithF16) {
  const Operands<F16> gemm({2, 0, 6, 4, 3, 1, 7, 5});
  check<Unscaled<F16>>({&gemm.c}, [&](auto& op) { return gemm.argument(op); });
  refused<Unscaled<F16>>("multiple of 8", [&](auto& op) { return gemm.argument(op, 28); });

  const ck_tile::DeviceMem ones(kN * sizeof(F16));
  ones.SetValue(F16(1));
  check<DeviceGemmV2BScale<Row, Col, Row, F16, I4, F16, F16, 1, 128, PT, PT, PT>>(
      {&gemm.c}, [&](auto& op) {
        return op.MakeArgumentPointer(gemm.a.data(), gemm.b.GetDeviceBuffer(), gemm.c.data(), kM,
                                      kN, kK, kK, kK, kN, 1, ones.GetDeviceBuffer(), 1, {}, {}, {});
      });
}

TEST_F(InterleavedInt4, LeavesTheWeightsBesideBf16InOrder) {
  const Operands<BF16> gemm({0, 1, 2, 3, 4, 5, 6, 7});
  check<Unscaled<BF16>>({&gemm.c}, [&](auto& op) { return gemm.argument(op); });
}

}  // namespace
}  // namespace ck::tensor_operation::device::instance
