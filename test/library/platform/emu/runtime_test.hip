// The HIP runtime API.
#include <gmock/gmock.h>
#include <sys/resource.h>

#include <array>
#include <vector>

#include "launch.hpp"

namespace {

using testing::Each;
using testing::ElementsAre;

#define ASSERT_HIP(call) ASSERT_EQ(call, hipSuccess)

TEST(Memory, IsAlignedAndPoisoned) {
  unsigned char* bytes = nullptr;
  ASSERT_HIP(hipMalloc(&bytes, 1001));
  EXPECT_EQ(reinterpret_cast<uintptr_t>(bytes) % 256, 0);
  EXPECT_THAT(std::vector(bytes, bytes + 1001), Each(0xff));
  EXPECT_EQ(hipFree(bytes + 1), hipErrorInvalidValue);
  ASSERT_HIP(hipFree(bytes));
}

TEST(Memory, AHugeAllocationStaysMostlyUntouched) {
  constexpr size_t kBytes = size_t{3} << 30;
  if (properties().totalGlobalMem < kBytes) GTEST_SKIP() << "needs 3 GiB of memory";
  unsigned char* bytes = nullptr;
  ASSERT_HIP(hipMalloc(&bytes, kBytes));
  EXPECT_EQ(bytes[0] & bytes[kBytes - 1], 0xff);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  EXPECT_LT(usage.ru_maxrss * 1024, kBytes / 4);
  ASSERT_HIP(hipFree(bytes));
}

TEST(Memory, TooMuchIsAnErrorThatIsReportedOnce) {
  size_t free = 0;
  size_t total = 0;
  ASSERT_HIP(hipMemGetInfo(&free, &total));
  EXPECT_GT(free, 0);
  EXPECT_LT(free, total);
  void* pointer = &free;
  EXPECT_EQ(hipMalloc(&pointer, total + 1), hipErrorOutOfMemory);
  EXPECT_EQ(pointer, nullptr);
  EXPECT_STREQ(hipGetErrorName(hipPeekAtLastError()), "hipErrorOutOfMemory");
  EXPECT_EQ(hipGetLastError(), hipErrorOutOfMemory);
  EXPECT_EQ(hipGetLastError(), hipSuccess);
}

TEST(Memory, CopiesRowsBetweenPitches) {
  char to[] = "........";
  ASSERT_HIP(hipMemcpy2D(to, 4, "abcdef", 3, 2, 2, hipMemcpyDefault));
  EXPECT_STREQ(to, "ab..de..");
  EXPECT_EQ(hipMemcpy2D(to, 4, "abcdef", 3, 4, 2, hipMemcpyDefault), hipErrorInvalidPitchValue);
}

TEST(Device, IsTheOnlyOneAndNamesItsTarget) {
  int count = 0;
  ASSERT_HIP(hipGetDeviceCount(&count));
  EXPECT_EQ(count, 1);
  EXPECT_EQ(hipSetDevice(1), hipErrorInvalidDevice);
  EXPECT_STREQ(properties().gcnArchName, CK_EMU_TARGET);
  EXPECT_EQ(wave_size(), properties().major == 9 ? 64 : 32);
}

TEST(Launch, RefusesWhatTheDeviceCannotHold) {
  const auto nothing = [](auto&) {};
  using Lds64K = char[64 * 1024];
  using Lds161K = char[161 * 1024];
  EXPECT_EQ(launch<Lds64K>(1, 1024, nothing), hipSuccess);
  EXPECT_EQ(launch<Lds161K>(1, 64, nothing), hipErrorInvalidConfiguration);
  EXPECT_EQ(launch(1, 1025, nothing), hipErrorInvalidConfiguration);
  EXPECT_EQ(launch(0, 64, nothing), hipErrorInvalidConfiguration);
  EXPECT_EQ(launch(1U << 26, 64, nothing), hipErrorInvalidConfiguration);
}

TEST(Launch, OccupancyFollowsLdsAndThreads) {
  const auto blocks = [](size_t lds_bytes, int threads) {
    const ck::emu::Kernel kernel{nullptr, 1, lds_bytes};
    int count = -1;
    hipOccupancyMaxActiveBlocksPerMultiprocessor(&count, &kernel, threads, 0);
    return count;
  };
  const size_t lds = properties().sharedMemPerBlock;
  EXPECT_EQ(blocks(lds / 3, 256), 3);
  EXPECT_EQ(blocks(1, 1024), 2);
  EXPECT_EQ(blocks(lds + 1, 256), 0);
}

class Stream : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_HIP(hipStreamCreate(&stream_));
    ASSERT_HIP(hipEventCreate(&event_));
  }

  void TearDown() override {
    ASSERT_HIP(hipStreamDestroy(stream_));
    ASSERT_HIP(hipEventDestroy(event_));
  }

  /// Ends the capture, and keeps only the executable graph.
  void instantiate(hipGraphExec_t& executable) {
    hipGraph_t graph = nullptr;
    ASSERT_HIP(hipStreamEndCapture(stream_, &graph));
    ASSERT_HIP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    ASSERT_HIP(hipGraphDestroy(graph));
  }

  hipStream_t stream_ = nullptr;
  hipEvent_t event_ = nullptr;
};

TEST_F(Stream, ElapsedTimeIsPositiveOnceRecorded) {
  float milliseconds = 0;
  EXPECT_EQ(hipEventElapsedTime(&milliseconds, event_, event_), hipErrorInvalidHandle);
  ASSERT_HIP(hipEventRecord(event_, stream_));
  ASSERT_HIP(hipEventElapsedTime(&milliseconds, event_, event_));
  EXPECT_GT(milliseconds, 0);
}

TEST_F(Stream, AGraphReplaysCapturedArgumentsOnCurrentData) {
  int input = 0;
  std::array sums{-1, -1};
  ASSERT_HIP(hipStreamBeginCapture(stream_, hipStreamCaptureModeGlobal));
  ASSERT_HIP(hipMemsetAsync(sums.data(), 0, sizeof(sums), stream_));
  ASSERT_HIP(hipMemcpyAsync(&sums[1], &input, sizeof(input), hipMemcpyDefault, stream_));
  for (const int step : {1, 10}) {
    ASSERT_HIP(launch(2, 1, [&sums, step](char&) { sums[block_id()] += step; }, stream_));
  }
  hipGraphExec_t executable = nullptr;
  instantiate(executable);
  EXPECT_THAT(sums, Each(-1));

  for (input = 100; input <= 200; input += 100) {
    ASSERT_HIP(hipGraphLaunch(executable, stream_));
    EXPECT_THAT(sums, ElementsAre(11, input + 11));
  }
  ASSERT_HIP(hipGraphExecDestroy(executable));
}

TEST_F(Stream, AnEventBringsAnotherStreamIntoTheCapture) {
  hipStream_t side = nullptr;
  char byte = 0;
  ASSERT_HIP(hipStreamCreateWithFlags(&side, hipStreamNonBlocking));
  ASSERT_HIP(hipStreamBeginCapture(stream_, hipStreamCaptureModeGlobal));
  ASSERT_HIP(hipEventRecord(event_, stream_));
  ASSERT_HIP(hipStreamWaitEvent(side, event_));
  ASSERT_HIP(hipMemsetAsync(&byte, 1, 1, side));
  hipGraphExec_t executable = nullptr;
  instantiate(executable);
  EXPECT_EQ(byte, 0);

  ASSERT_HIP(hipGraphLaunch(executable, side));
  EXPECT_EQ(byte, 1);
  ASSERT_HIP(hipGraphExecDestroy(executable));
  ASSERT_HIP(hipStreamDestroy(side));
}

TEST_F(Stream, AllocatingOrWaitingSpoilsACapture) {
  for (const bool allocate : {false, true}) {
    void* pointer = nullptr;
    hipGraph_t graph = nullptr;
    hipStreamCaptureStatus status{};
    ASSERT_HIP(hipStreamBeginCapture(stream_, hipStreamCaptureModeGlobal));
    EXPECT_EQ(allocate ? hipMalloc(&pointer, 1) : hipStreamSynchronize(stream_),
              hipErrorStreamCaptureUnsupported);
    ASSERT_HIP(hipStreamIsCapturing(stream_, &status));
    EXPECT_EQ(status, hipStreamCaptureStatusInvalidated);
    EXPECT_EQ(hipStreamEndCapture(stream_, &graph), hipErrorStreamCaptureInvalidated);
    ASSERT_HIP(hipDeviceSynchronize());
  }
}

}  // namespace
