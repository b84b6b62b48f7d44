// Stopwatches for the work on a stream. `stop` waits for it; `duration` is in milliseconds.
#pragma once

#include <chrono>
#include <memory>
#include <type_traits>

#include "ck_tile/host/hip_check_error.hpp"

namespace ck_tile {

/// Measures on the device, between two events.
class gpu_timer {
 public:
  void start(hipStream_t stream) { HIP_CHECK_ERROR(hipEventRecord(start_.get(), stream)); }

  void stop(hipStream_t stream) {
    HIP_CHECK_ERROR(hipEventRecord(stop_.get(), stream));
    HIP_CHECK_ERROR(hipEventSynchronize(stop_.get()));
  }

  float duration() const {
    float milliseconds = 0;
    HIP_CHECK_ERROR(hipEventElapsedTime(&milliseconds, start_.get(), stop_.get()));
    return milliseconds;
  }

 private:
  struct Destroy {
    void operator()(hipEvent_t event) const { static_cast<void>(hipEventDestroy(event)); }
  };
  using Event = std::unique_ptr<std::remove_pointer_t<hipEvent_t>, Destroy>;

  static Event make_event() {
    hipEvent_t event = nullptr;
    HIP_CHECK_ERROR(hipEventCreate(&event));
    return Event(event);
  }

  Event start_ = make_event();
  Event stop_ = make_event();
};

/// Measures by the host's clock, between two moments at which the stream is idle.
class cpu_timer {
 public:
  void start(hipStream_t stream) { start_ = when_idle(stream); }
  void stop(hipStream_t stream) { stop_ = when_idle(stream); }
  float duration() const {
    return std::chrono::duration<float, std::milli>(stop_ - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;

  static Clock::time_point when_idle(hipStream_t stream) {
    HIP_CHECK_ERROR(hipStreamSynchronize(stream));
    return Clock::now();
  }

  Clock::time_point start_;
  Clock::time_point stop_;
};

}  // namespace ck_tile
