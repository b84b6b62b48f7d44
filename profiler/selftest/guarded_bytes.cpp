#include "profiler/selftest/guarded_bytes.hpp"

#include <cstdint>
#include <stdexcept>
#include <vector>

namespace ck::selftest {
namespace {

constexpr std::size_t kGuardBytes = 512;
constexpr std::uint8_t kPoison = 0xff;

bool is_poison(const char* start) {
  std::vector<std::uint8_t> guard(kGuardBytes);
  HIP_CHECK_ERROR(hipMemcpy(guard.data(), start, kGuardBytes, hipMemcpyDeviceToHost));
  return guard == std::vector(kGuardBytes, kPoison);
}

}  // namespace

GuardedBytes::GuardedBytes(std::size_t bytes, int misalignment)
    : bytes_(bytes), start_(kGuardBytes + misalignment) {
  if (bytes_ == 0) return;
  memory_.Realloc(start_ + bytes_ + kGuardBytes);
  HIP_CHECK_ERROR(hipMemset(memory_.GetDeviceBuffer(), kPoison, memory_.GetBufferSize()));
  HIP_CHECK_ERROR(hipStreamSynchronize(nullptr));
}

void* GuardedBytes::get() const {
  return bytes_ == 0 ? nullptr : static_cast<char*>(memory_.GetDeviceBuffer()) + start_;
}

bool GuardedBytes::guards_are_intact() const {
  const char* start = static_cast<char*>(get());
  return bytes_ == 0 || (is_poison(start - kGuardBytes) && is_poison(start + bytes_));
}

void launch_guarded(const Instance& instance, const Problem& problem, bool has_workspace) {
  const GuardedBytes workspace(has_workspace ? instance.workspace_bytes(problem) : 0, 1);
  instance.launch(problem, nullptr, workspace.get());
  if (const hipError_t status = hipDeviceSynchronize(); status != hipSuccess)
    ck_tile::hip_check_error(status, "the kernel");
  if (!workspace.guards_are_intact()) throw std::runtime_error("it wrote outside its workspace");
}

}  // namespace ck::selftest
