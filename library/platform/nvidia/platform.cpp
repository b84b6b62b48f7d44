// Devices and launches through CUDA, with Hopper's clusters and overlapped launches.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "ck_tile/host/hip_check_error.hpp"
#include "platform/device.hpp"

namespace ck::platform {
namespace {

bool on_hopper() { return current_device().target == kHopperTarget; }

cudaError_t allow_shared_memory(const ck_tile::KernelImage& kernel) {
  return cudaFuncSetAttribute(kernel.function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                              kernel.dynamic_shared_bytes);
}

class LaunchConfig {
 public:
  LaunchConfig(const ck_tile::KernelImage& kernel, hipStream_t stream, int clusters, int cluster)
      : config_{dim3(clusters * cluster),
                dim3(kernel.threads),
                static_cast<std::size_t>(kernel.dynamic_shared_bytes),
                stream,
                attributes_.data(),
                0} {
    if (!on_hopper()) return;
    // Safe on any stream: each kernel calls `await_earlier_kernels` before it touches what the
    // one before it may write or read.
    add(cudaLaunchAttributeProgrammaticStreamSerialization).programmaticStreamSerializationAllowed =
        1;
    if (cluster > 1)
      add(cudaLaunchAttributeClusterDimension).clusterDim = {static_cast<unsigned>(cluster), 1, 1};
  }
  LaunchConfig(const LaunchConfig&) = delete;
  LaunchConfig& operator=(const LaunchConfig&) = delete;

  const cudaLaunchConfig_t* get() const { return &config_; }

 private:
  cudaLaunchAttributeValue& add(cudaLaunchAttributeID id) {
    cudaLaunchAttribute& attribute = attributes_.at(config_.numAttrs++);
    attribute.id = id;
    return attribute.val;
  }

  std::array<cudaLaunchAttribute, 2> attributes_{};
  cudaLaunchConfig_t config_;
};

}  // namespace

Device describe(int index, const hipDeviceProp_t& properties) {
  int kilohertz = 0;
  HIP_CHECK_ERROR(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrMemoryClockRate, index));
  const int version = 10 * properties.major + properties.minor;
  Device device{fmt::format("sm_{}{}", version, version == 90 ? "a" : ""),
                properties.multiProcessorCount,
                megabytes_per_microsecond(kilohertz, 2, properties.memoryBusWidth),
                static_cast<int>(properties.sharedMemPerBlockOptin)};
  device.shared_bytes = std::min(device.shared_bytes, device.dynamic_shared_limit);
  return device;
}

int prepare(const ck_tile::KernelImage& kernel, int cluster) {
  HIP_CHECK_ERROR(allow_shared_memory(kernel));

  int count = 0;
  if (cluster > 1 && on_hopper()) {
    HIP_CHECK_ERROR(cudaOccupancyMaxActiveClusters(
        &count, kernel.function, LaunchConfig(kernel, nullptr, 1, cluster).get()));
  } else {
    HIP_CHECK_ERROR(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
        &count, kernel.function, kernel.threads, kernel.dynamic_shared_bytes));
    count = count * current_device().compute_units / cluster;
  }
  return std::max(1, count);
}

hipError_t launch(const ck_tile::KernelImage& kernel, const void* args, hipStream_t stream,
                  int clusters, int cluster) {
  void* argument = const_cast<void*>(args);
  const LaunchConfig config(kernel, stream, clusters, cluster);
  const cudaError_t status = cudaLaunchKernelExC(config.get(), kernel.function, &argument);
  if (status != cudaErrorInvalidValue || allow_shared_memory(kernel) != cudaSuccess) return status;
  // The attribute belongs to a context, and a plan may outlive that, as through `cudaDeviceReset`.
  cudaGetLastError();
  return cudaLaunchKernelExC(config.get(), kernel.function, &argument);
}

}  // namespace ck::platform
