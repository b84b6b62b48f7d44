// The runtime API's streams, events and graphs. Work runs at once unless it is being captured.
#include "stream.hpp"

#include <algorithm>
#include <chrono>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

using namespace ck::emu;

namespace {

using Clock = std::chrono::steady_clock;
using WorkList = std::vector<std::function<hipError_t()>>;

/// Shared by the stream that began it and by those that joined it through an event.
struct Capture {
  hipStreamCaptureStatus status = hipStreamCaptureStatusActive;
  WorkList work;
};
using SharedCapture = std::shared_ptr<Capture>;

/// The capture that forbids this thread to block. Exit handlers read it, so it has no destructor.
thread_local Capture* strict_capture = nullptr;

}  // namespace

struct ihipStream_t {
  SharedCapture capture;
};

struct ihipEvent_t {
  bool timed;
  std::optional<Clock::time_point> time;
  SharedCapture capture;
};

struct ihipGraph {
  WorkList work;
};

struct hipGraphExec {
  WorkList work;
};

namespace {

bool is_open(const SharedCapture& capture) {
  return capture && capture->status != hipStreamCaptureStatusNone;
}

Capture* capture_of(hipStream_t stream) {
  return stream != nullptr && is_open(stream->capture) ? stream->capture.get() : nullptr;
}

hipError_t forbid_during(Capture* capture) {
  if (capture == nullptr) return hipSuccess;
  capture->status = hipStreamCaptureStatusInvalidated;
  return report(hipErrorStreamCaptureUnsupported);
}

template <class T>
hipError_t create(T** handle, T value) {
  if (handle == nullptr) return report(hipErrorInvalidValue);
  *handle = new T(std::move(value));
  return hipSuccess;
}

template <class T>
hipError_t destroy(T* handle) {
  if (handle == nullptr) return report(hipErrorInvalidHandle);
  delete handle;
  return hipSuccess;
}

}  // namespace

hipError_t ck::emu::enqueue(hipStream_t stream, std::function<hipError_t()> work) {
  Capture* capture = capture_of(stream);
  if (capture == nullptr) return work();
  if (capture->status != hipStreamCaptureStatusActive) {
    return report(hipErrorStreamCaptureInvalidated);
  }
  capture->work.push_back(std::move(work));
  return hipSuccess;
}

hipError_t ck::emu::begin_blocking_call() { return forbid_during(strict_capture); }

hipError_t hipDeviceSynchronize() { return begin_blocking_call(); }

hipError_t hipStreamCreate(hipStream_t* stream) { return create(stream, {}); }

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned /*flags*/) {
  return hipStreamCreate(stream);
}

hipError_t hipStreamDestroy(hipStream_t stream) {
  if (capture_of(stream) == strict_capture) strict_capture = nullptr;
  return destroy(stream);
}

hipError_t hipStreamSynchronize(hipStream_t stream) { return forbid_during(capture_of(stream)); }
hipError_t hipStreamQuery(hipStream_t stream) { return hipStreamSynchronize(stream); }

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned /*flags*/) {
  if (event == nullptr) return report(hipErrorInvalidHandle);
  if (!is_open(event->capture)) return hipSuccess;
  if (stream == nullptr) return forbid_during(event->capture.get());
  stream->capture = event->capture;
  return hipSuccess;
}

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode) {
  if (stream == nullptr) return report(hipErrorStreamCaptureUnsupported);
  if (capture_of(stream) != nullptr) return report(hipErrorIllegalState);
  stream->capture = std::make_shared<Capture>();
  if (mode != hipStreamCaptureModeRelaxed) strict_capture = stream->capture.get();
  return hipSuccess;
}

hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* graph) {
  Capture* capture = capture_of(stream);
  if (capture == nullptr) return report(hipErrorIllegalState);
  if (graph == nullptr) return report(hipErrorInvalidValue);
  if (capture == strict_capture) strict_capture = nullptr;
  *graph = nullptr;
  if (std::exchange(capture->status, hipStreamCaptureStatusNone) != hipStreamCaptureStatusActive) {
    return report(hipErrorStreamCaptureInvalidated);
  }
  return create(graph, {std::move(capture->work)});
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status) {
  if (status == nullptr) return report(hipErrorInvalidValue);
  const Capture* capture = capture_of(stream);
  *status = capture != nullptr ? capture->status : hipStreamCaptureStatusNone;
  return hipSuccess;
}

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
  return create(event, {(flags & hipEventDisableTiming) == 0, {}, {}});
}

hipError_t hipEventCreate(hipEvent_t* event) {
  return hipEventCreateWithFlags(event, hipEventDefault);
}

hipError_t hipEventDestroy(hipEvent_t event) { return destroy(event); }

hipError_t hipEventSynchronize(hipEvent_t event) {
  if (event == nullptr) return report(hipErrorInvalidHandle);
  return forbid_during(is_open(event->capture) ? event->capture.get() : nullptr);
}

hipError_t hipEventQuery(hipEvent_t event) { return hipEventSynchronize(event); }

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  if (event == nullptr) return report(hipErrorInvalidHandle);
  event->capture = capture_of(stream) != nullptr ? stream->capture : nullptr;
  event->time = event->timed && !event->capture ? std::optional(Clock::now()) : std::nullopt;
  return hipSuccess;
}

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop) {
  if (milliseconds == nullptr) return report(hipErrorInvalidValue);
  if (start == nullptr || stop == nullptr || !start->time || !stop->time) {
    return report(hipErrorInvalidHandle);
  }
  // Never zero, because callers divide by it.
  const Clock::duration elapsed = std::max(*stop->time - *start->time, Clock::duration(1));
  *milliseconds = std::chrono::duration<float, std::milli>(elapsed).count();
  return hipSuccess;
}

hipError_t hipGraphInstantiate(hipGraphExec_t* executable, hipGraph_t graph,
                               hipGraphNode_t* /*error_node*/, char* /*log*/,
                               size_t /*log_bytes*/) {
  if (graph == nullptr) return report(hipErrorInvalidValue);
  return create(executable, {graph->work});
}

hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream) {
  if (executable == nullptr) return report(hipErrorInvalidValue);
  for (const auto& work : executable->work) {
    if (const hipError_t error = enqueue(stream, work)) return error;
  }
  return hipSuccess;
}

hipError_t hipGraphDestroy(hipGraph_t graph) { return destroy(graph); }
hipError_t hipGraphExecDestroy(hipGraphExec_t executable) { return destroy(executable); }
