// The GPU that this build impersonates.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>

namespace ck::emu {

struct Target {
  std::string_view name;
  int major;
  int minor;
  unsigned wave_size;
  size_t lds_bytes;
};

inline constexpr size_t kKiB = 1024;
inline constexpr size_t kMiB = 1024 * kKiB;

inline constexpr std::array kTargets{
    Target{"gfx90a", 9, 0, 64, 64 * kKiB},   Target{"gfx942", 9, 4, 64, 64 * kKiB},
    Target{"gfx950", 9, 5, 64, 160 * kKiB},  Target{"gfx1100", 11, 0, 32, 64 * kKiB},
    Target{"gfx1201", 12, 0, 32, 64 * kKiB},
};
inline constexpr Target kTarget = *std::ranges::find(kTargets, CK_EMU_TARGET, &Target::name);

/// Few, so that a small problem already takes several rounds of tiles.
inline constexpr int kComputeUnits = 8;
inline constexpr unsigned kMaxBlockThreads = 1024;
inline constexpr unsigned kComputeUnitThreads = 2048;

}  // namespace ck::emu
