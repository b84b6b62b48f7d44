// The tools that need a device.
#include <gmock/gmock.h>

#include <string>
#include <utility>
#include <vector>

#include "ck/instance.hpp"
#include "ck_tile/host.hpp"

namespace ck_tile {

/// Element i of `out` becomes the index of the thread that mirrors i in its block of 64.
void launch_mirror(int* out, int blocks);
/// Element i of `out` becomes 100 + 2 i, and a second kernel negates element 1.
float number_and_negate(const stream_config& config, int* out, int blocks, short threads);

namespace {

class DeviceTools : public testing::Test {
  void SetUp() override {
    if (const std::string reason = ck::why_device_unusable(); !reason.empty())
      GTEST_SKIP() << reason;
  }
};

std::vector<int> download(const DeviceMem& memory) {
  std::vector<int> values(memory.GetBufferSize() / sizeof(int), -1);
  memory.FromDevice(values.data());
  return values;
}

TEST_F(DeviceTools, MemoryCopiesFillsAndMoves) {
  HostTensor<int> tensor({3});
  tensor.mData = {1, 2, 3};
  DeviceMem first(tensor);
  DeviceMem memory(std::move(first));
  EXPECT_EQ(download(memory), tensor.mData);
  memory.SetZero();
  EXPECT_EQ(download(memory), std::vector(3, 0));
  EXPECT_THROW(memory.SetValue(1.0), std::invalid_argument);
  memory.Realloc(5 * sizeof(int));
  memory.SetValue(7);
  EXPECT_EQ(download(memory), std::vector(5, 7));
  memory.Realloc(0);
  memory.SetZero();
  EXPECT_EQ(memory.GetDeviceBuffer(), nullptr);
}

TEST_F(DeviceTools, LaunchesAndTimesAKernel) {
  const DeviceMem out(3 * 64 * sizeof(int));
  out.SetValue(-1);
  gpu_timer events;
  cpu_timer clock;
  clock.start(nullptr);
  events.start(nullptr);
  launch_mirror(nullptr, 0);
  launch_mirror(static_cast<int*>(out.GetDeviceBuffer()), 2);
  events.stop(nullptr);
  clock.stop(nullptr);
  EXPECT_GT(events.duration(), 0);
  EXPECT_GT(clock.duration(), 0);
  const std::vector<int> values = download(out);
  for (int i = 0; i < 3 * 64; ++i) ASSERT_EQ(values[i], i < 2 * 64 ? 63 - i % 64 : -1) << i;
}

TEST_F(DeviceTools, LaunchesFunctorsInOrder) {
  const DeviceMem memory(7 * sizeof(int));
  int* const out = static_cast<int*>(memory.GetDeviceBuffer());
  for (const bool timed : {false, true}) {
    for (const bool by_events : {false, true}) {
      memory.SetValue(7);
      EXPECT_EQ(number_and_negate({nullptr, timed, 0, 1, 2, by_events}, out, 2, 3) > 0, timed);
      EXPECT_THAT(download(memory), testing::ElementsAre(100, -102, 104, 106, 108, 110, 7));
    }
  }
  number_and_negate({}, out, 0, 3);
  EXPECT_EQ(download(memory)[1], 102);
  EXPECT_THROW(number_and_negate({}, out, 1, 129), std::invalid_argument);
  EXPECT_THROW(number_and_negate({nullptr, true, 0, 1, 0}, out, 2, 3), std::invalid_argument);
}

TEST(LaunchKernel, TakesAnyCallable) {
  std::string calls;
  auto count = [&calls, digit = '0'](const stream_config& /*config*/) mutable { calls += ++digit; };
  EXPECT_EQ(launch_kernel({}, count, [&](const auto& /*config*/) { calls += '-'; }, count), 0);
  EXPECT_EQ(calls, "1-2");
}

TEST(HipCheckError, ThrowsWithTheCall) {
  EXPECT_NO_THROW(HIP_CHECK_ERROR(hipSuccess));
  EXPECT_THAT([] { HIP_CHECK_ERROR(hipSetDevice(-1)); },
              testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("hipSetDevice(-1)")));
  static_cast<void>(hipGetLastError());
}

}  // namespace
}  // namespace ck_tile
