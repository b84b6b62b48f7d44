#pragma once

#include <cstddef>

#include "ck_emu/lane.hpp"

namespace ck::emu {

struct Launch {
  const Kernel* kernel;
  unsigned blocks;
  unsigned block_threads;
  size_t lds_bytes;
};

/// Runs all blocks on the calling thread. Throws an exception that says what a faulty kernel did.
void run_grid(const Launch& launch, const void* args);

}  // namespace ck::emu
