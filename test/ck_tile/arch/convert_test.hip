// Each target converts pairs in its own way, and must give the bits that `type_convert` does.
#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <vector>

#include "ck/instance.hpp"
#include "ck_tile/arch/arch.hpp"
#include "ck_tile/host/device_memory.hpp"
#include "ck_tile/host/kernel_launch.hpp"

namespace ck_tile {

template <class To, class From>
struct ConvertPairs {
  static constexpr int kThreads = 256;
  struct Args {
    const Array<From, 2>* from;
    Array<To, 2>* to;
  };
  using Shared = NoSharedMemory;

  CK_TILE_DEVICE static void run(const Args& args, Shared& /*shared*/) {
    const int pair = arch::block_id() * kThreads + arch::thread_id();
    args.to[pair] = convert<To>(args.from[pair]);
  }
};

namespace {

/// `codes` holds every pattern of 16 bits: one element or two.
template <class To, class From>
void expect_scalar_results(const std::vector<std::uint16_t>& codes) {
  using Kernel = ConvertPairs<To, From>;
  const DeviceMem from(codes.size() * sizeof(std::uint16_t));
  from.ToDevice(codes.data());
  std::vector<From> inputs(from.GetBufferSize() / sizeof(From));
  from.FromDevice(inputs.data());
  std::vector<To> outputs(inputs.size());
  const DeviceMem to(outputs.size() * sizeof(To));
  launch<Kernel>({static_cast<const Array<From, 2>*>(from.GetDeviceBuffer()),
                  static_cast<Array<To, 2>*>(to.GetDeviceBuffer())},
                 static_cast<int>(inputs.size() / 2 / Kernel::kThreads));
  to.FromDevice(outputs.data());

  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const auto got = type_convert<float>(outputs[i]);
    const auto wanted = type_convert<float>(type_convert<To>(type_convert<float>(inputs[i])));
    ASSERT_TRUE(std::isnan(wanted) ? std::isnan(got)
                                   : bit_cast<uint32_t>(got) == bit_cast<uint32_t>(wanted))
        << "element " << i << " is " << got << ", not " << wanted;
  }
}

template <class... Float8>
void expect_scalar_results_both_ways(const std::vector<std::uint16_t>& codes) {
  (expect_scalar_results<bf16_t, Float8>(codes), ...);
  (expect_scalar_results<Float8, half_t>(codes), ...);
}

TEST(Convert, AgreesWithTheScalarConversionOnEveryCode) {
  if (!ck::why_device_unusable().empty()) GTEST_SKIP() << ck::why_device_unusable();
  std::vector<std::uint16_t> codes(1 << 16);
  for (std::size_t i = 0; i < codes.size(); ++i) codes[i] = static_cast<std::uint16_t>(i);
  expect_scalar_results_both_ways<f8_ocp_t, bf8_ocp_t, f8_fnuz_t, bf8_fnuz_t>(codes);
  expect_scalar_results<half_t, bf16_t>(codes);
  expect_scalar_results<bf16_t, half_t>(codes);
}

}  // namespace
}  // namespace ck_tile
