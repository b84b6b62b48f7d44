// What a kernel is to the emulator, and what a running lane may ask of it.
#pragma once

namespace ck::emu {

using Size = decltype(sizeof(0));

/// Fills memory whose value is undefined. It makes NaN of every float but the 8-bit FNUZ ones.
inline constexpr unsigned char kPoison = 0xff;

/// `hipLaunchKernel` takes the address of one of these, and the kernel's one argument.
struct Kernel {
  void (*run)(const void* args, void* shared);
  Size argument_bytes;
  Size shared_bytes;
};

struct Place {
  unsigned thread;
  unsigned block;
  unsigned block_threads;
  unsigned grid_threads;
};

#pragma GCC visibility push(default)

[[gnu::const]] Place place();
void block_barrier();
void wave_barrier();

/// What each lane of the wave gave, valid until this lane next waits. All lanes must take part.
const unsigned* exchange(unsigned value);

/// Poisons this lane's slot after `wave_lds`, which gets its bytes when the copy is retired.
void start_copy(const void* global, void* wave_lds, unsigned bytes);
/// Completes this lane's copies, oldest first, until at most `in_flight` are left.
void retire_copies(unsigned in_flight);

/// Ends the launch with `hipErrorLaunchFailure`.
[[noreturn]] void fail(const char* reason);

#pragma GCC visibility pop

}  // namespace ck::emu
