// Runs one block at a time, and in it one wave at a time from barrier to barrier, both in a
// shuffled order. The lanes of a wave take turns between the operations that they do together.
#include "scheduler.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <memory>
#include <numeric>
#include <random>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "fiber.hpp"
#include "matrix_unit.hpp"
#include "memory.hpp"
#include "target.hpp"

namespace ck::emu {
namespace {

/// Why a lane gave up its turn.
enum class Stop : uint8_t { block_barrier, wave_barrier, matrix, finished };
constexpr std::array kStopNames{"s_barrier", "wave_barrier", "a matrix instruction"};

struct Copy {
  void* to;
  unsigned bytes;
  std::array<char, 16> data;
};

struct Lane {
  Lane(void (*body)(), unsigned thread) : fiber(body, thread), thread(thread) {}

  Fiber fiber;
  unsigned thread;
  Stop stop = Stop::finished;
  const MatrixInstruction* instruction = nullptr;
  std::vector<Copy> copies;
};

/// The lanes that have not finished.
using Wave = std::vector<Lane*>;

uint32_t seed_from_environment() {
  const char* text = std::getenv("CK_EMU_SEED");
  if (text == nullptr) return 0;
  uint32_t seed = 0;
  const auto [end, error] = std::from_chars(text, text + std::strlen(text), seed);
  if (error != std::errc{} || *end != '\0') {
    throw std::runtime_error("CK_EMU_SEED must be an integer from 0 to 4294967295");
  }
  return seed;
}

class Scheduler;
thread_local Scheduler* running = nullptr;

/// Each host thread has one, which keeps its fibers from launch to launch.
class Scheduler {
 public:
  void run_grid(const Launch& launch, const void* args) {
    const AlignedBytes lds = allocate_aligned(launch.lds_bytes);
    std::vector<unsigned> blocks(launch.blocks);
    std::iota(blocks.begin(), blocks.end(), 0);
    std::ranges::shuffle(blocks, random_);
    while (lanes_.size() < launch.block_threads) lanes_.emplace_back(&run_lane, lanes_.size());
    running = this;
    launch_ = launch;
    args_ = args;
    lds_ = lds.get();
    try {
      for (const unsigned block : blocks) run_block(block);
    } catch (const std::runtime_error& error) {
      lanes_.clear();  // They stand in the middle of the kernel.
      throw std::runtime_error("block " + std::to_string(block_) + ": " + error.what());
    }
  }

  Lane& lane() const { return **turn_; }

  Place place() const {
    return {lane().thread, block_, launch_.block_threads, launch_.blocks * launch_.block_threads};
  }

  /// Passes the turn to the wave's next lane, or after the last back to the host.
  void yield(Stop stop) {
    Lane& self = lane();
    self.stop = stop;
    self.fiber.switch_to(++turn_ == wave_end_ ? host_ : lane().fiber);
  }

  void multiply(const MatrixInstruction& instruction, MatrixOperands operands) {
    lane().instruction = &instruction;
    operands_[lane().thread % kTarget.wave_size] = operands;
    yield(Stop::matrix);
  }

  [[noreturn]] void fail(const char* reason) {
    failure_ = reason;
    lane().fiber.switch_to(host_);
    std::abort();
  }

 private:
  static void run_lane() {
    for (Scheduler& self = *running;; self.yield(Stop::finished)) {
      self.lane().copies.clear();
      self.launch_.kernel->run(self.args_, self.lds_);
    }
  }

  void run_block(unsigned block) {
    block_ = block;
    std::memset(lds_, kPoison, launch_.lds_bytes);
    std::vector<Wave> waves;
    for (unsigned thread = 0; thread < launch_.block_threads; ++thread) {
      if (thread % kTarget.wave_size == 0) waves.emplace_back().reserve(kTarget.wave_size);
      waves.back().push_back(&lanes_[thread]);
    }
    // Like the hardware's, the barrier opens once every unfinished wave is at any `s_barrier`.
    while (!waves.empty()) {
      std::ranges::shuffle(waves, random_);
      for (Wave& wave : waves) run_to_barrier(wave);
      std::erase_if(waves, [](const Wave& wave) { return wave.empty(); });
    }
  }

  void run_to_barrier(Wave& wave) {
    for (;;) {
      turn_ = wave.begin();
      wave_end_ = wave.end();
      host_.switch_to(lane().fiber);
      if (failure_ != nullptr) throw std::runtime_error(std::exchange(failure_, nullptr));
      std::erase_if(wave, [](const Lane* lane) { return lane->stop == Stop::finished; });
      if (wave.empty()) return;
      const Lane& first = *wave.front();
      for (const Lane* other : wave) check_converged(first, *other);
      if (first.stop == Stop::block_barrier) return;
      if (first.stop == Stop::matrix) execute(*first.instruction, {operands_.data(), wave.size()});
    }
  }

  static void check_converged(const Lane& a, const Lane& b) {
    if (a.stop == b.stop && (a.stop != Stop::matrix || a.instruction == b.instruction ||
                             *a.instruction == *b.instruction)) {
      return;
    }
    const auto describe = [](const Lane& lane) {
      return "thread " + std::to_string(lane.thread) + " waits at " +
             kStopNames[static_cast<size_t>(lane.stop)];
    };
    throw std::runtime_error("a wave diverged: " + describe(a) + ", but " + describe(b));
  }

  std::mt19937 random_{seed_from_environment()};
  Fiber host_;
  std::deque<Lane> lanes_;

  Launch launch_{};
  const void* args_ = nullptr;
  void* lds_ = nullptr;
  unsigned block_ = 0;

  Wave::iterator turn_;
  Wave::iterator wave_end_;
  std::array<MatrixOperands, kTarget.wave_size> operands_{};
  const char* failure_ = nullptr;
};

}  // namespace

void run_grid(const Launch& launch, const void* args) {
  thread_local const auto scheduler = std::make_unique<Scheduler>();
  scheduler->run_grid(launch, args);
}

Place place() { return running->place(); }
void block_barrier() { running->yield(Stop::block_barrier); }
void wave_barrier() { running->yield(Stop::wave_barrier); }
void fail(const char* reason) { running->fail(reason); }

void multiply_in_wave(const MatrixInstruction& instruction, const void* a, const void* b, void* d) {
  running->multiply(instruction, {a, b, d});
}

void start_copy(const void* global, void* wave_lds, unsigned bytes) {
  Lane& lane = running->lane();
  void* to = static_cast<char*>(wave_lds) + size_t{lane.thread % kTarget.wave_size} * bytes;
  Copy& copy = lane.copies.emplace_back(Copy{to, bytes, {}});
  std::memcpy(copy.data.data(), global, bytes);
  std::memset(to, kPoison, bytes);
}

void retire_copies(unsigned in_flight) {
  std::vector<Copy>& copies = running->lane().copies;
  if (copies.size() <= in_flight) return;
  const auto end = copies.end() - in_flight;
  for (auto copy = copies.begin(); copy != end; ++copy) {
    std::memcpy(copy->to, copy->data.data(), copy->bytes);
  }
  copies.erase(copies.begin(), end);
}

}  // namespace ck::emu
