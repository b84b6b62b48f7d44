// The GPU that this build impersonates.
#pragma once

#include <cstddef>

namespace ck::emu {

struct Target {
  int major;
  int minor;
  unsigned wave_size;
  size_t lds_bytes;
};

inline constexpr size_t kKiB = 1024;
inline constexpr size_t kMiB = 1024 * kKiB;

inline constexpr Target kTarget{CK_EMU_MAJOR, CK_EMU_MINOR, CK_EMU_WAVE, CK_EMU_LDS_KIB * kKiB};

/// Few, so that a small problem already takes several rounds of tiles.
inline constexpr int kComputeUnits = 8;
inline constexpr unsigned kMaxBlockThreads = 1024;
inline constexpr unsigned kComputeUnitThreads = 2048;

}  // namespace ck::emu
