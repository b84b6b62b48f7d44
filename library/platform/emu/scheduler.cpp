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
#include <ranges>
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
enum class Stop : uint8_t { block_barrier, wave_barrier, matrix, exchange, failed, finished };
constexpr std::array kStopNames{"s_barrier", "wave_barrier", "a matrix instruction",
                                "an exchange between lanes"};

struct Copy {
  void* to;
  unsigned bytes;
  std::array<char, 16> data;
};

struct Lane {
  Lane() = default;
  Lane(void (*body)(), size_t index) : fiber(body, index) {}

  Fiber fiber;
  Lane* next = nullptr;  ///< The next of its wave, or after the last the host.
  Stop stop = Stop::finished;
  const MatrixInstruction* instruction = nullptr;
  MatrixOperands operands{};
  unsigned given = 0;
  const unsigned* exchanged = nullptr;
  const char* failure = nullptr;
  Place place{};
  std::vector<Copy> copies;
};

// Switching lanes is most of the emulator's time, and the default model would add a call to it.
[[gnu::tls_model("initial-exec")]] thread_local Lane* running = nullptr;

void yield(Stop stop) {
  Lane& self = *running;
  self.stop = stop;
  running = self.next;
  self.fiber.switch_to(running->fiber);
}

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

/// Each host thread has one, which keeps its fibers from launch to launch.
class Scheduler {
 public:
  static Scheduler& of_this_thread() {
    thread_local const auto scheduler = std::make_unique<Scheduler>();
    return *scheduler;
  }

  void run_grid(const Launch& launch, const void* args) {
    const AlignedBytes lds = allocate_aligned(launch.lds_bytes);
    std::vector<unsigned> blocks(launch.blocks);
    std::iota(blocks.begin(), blocks.end(), 0);
    std::ranges::shuffle(blocks, random_);
    while (lanes_.size() < launch.block_threads) lanes_.emplace_back(&run_lane, lanes_.size());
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

 private:
  static void run_lane() {
    for (const Scheduler& self = of_this_thread();; yield(Stop::finished)) {
      running->copies.clear();
      self.launch_.kernel->run(self.args_, self.lds_);
    }
  }

  void run_block(unsigned block) {
    block_ = block;
    std::memset(lds_, kPoison, launch_.lds_bytes);
    std::vector<Wave> waves;
    for (unsigned thread = 0; thread < launch_.block_threads; ++thread) {
      if (thread % kTarget.wave_size == 0) waves.emplace_back().reserve(kTarget.wave_size);
      Lane& lane = lanes_[thread];
      lane.place = {thread, block, launch_.block_threads, launch_.blocks * launch_.block_threads};
      waves.back().push_back(&lane);
    }
    // Like the hardware's, the barrier opens once every unfinished wave is at any `s_barrier`.
    while (!waves.empty()) {
      std::ranges::shuffle(waves, random_);
      for (Wave& wave : waves) run_to_barrier(wave);
      std::erase_if(waves, [](const Wave& wave) { return wave.empty(); });
    }
  }

  void run_to_barrier(Wave& wave) {
    std::array<MatrixOperands, kTarget.wave_size> operands;
    for (;;) {
      running = &host_;
      for (Lane* lane : std::views::reverse(wave)) lane->next = std::exchange(running, lane);
      host_.fiber.switch_to(running->fiber);
      std::erase_if(wave, [](const Lane* lane) {
        if (lane->stop == Stop::failed) throw std::runtime_error(lane->failure);
        return lane->stop == Stop::finished;
      });
      if (wave.empty()) return;
      const Lane& first = *wave.front();
      for (size_t i = 0; i < wave.size(); ++i) {
        check_converged(first, *wave[i]);
        operands[i] = wave[i]->operands;
      }
      if (first.stop == Stop::block_barrier) return;
      if (first.stop == Stop::matrix) execute(*first.instruction, {operands.data(), wave.size()});
      if (first.stop == Stop::exchange) share_values(wave);
    }
  }

  void share_values(const Wave& wave) {
    if (wave.size() != exchanged_.size()) {
      throw std::runtime_error("an exchange between lanes needs every lane of its wave");
    }
    for (size_t i = 0; i < wave.size(); ++i) {
      exchanged_[i] = wave[i]->given;
      wave[i]->exchanged = exchanged_.data();
    }
  }

  static void check_converged(const Lane& a, const Lane& b) {
    if (a.stop == b.stop && (a.stop != Stop::matrix || a.instruction == b.instruction ||
                             *a.instruction == *b.instruction)) {
      return;
    }
    const auto describe = [](const Lane& lane) {
      return "thread " + std::to_string(lane.place.thread) + " waits at " +
             kStopNames[static_cast<size_t>(lane.stop)];
    };
    throw std::runtime_error("a wave diverged: " + describe(a) + ", but " + describe(b));
  }

  std::mt19937 random_{seed_from_environment()};
  Lane host_;
  std::deque<Lane> lanes_;
  std::array<unsigned, kTarget.wave_size> exchanged_{};

  Launch launch_{};
  const void* args_ = nullptr;
  void* lds_ = nullptr;
  unsigned block_ = 0;
};

}  // namespace

void run_grid(const Launch& launch, const void* args) {
  Scheduler::of_this_thread().run_grid(launch, args);
}

Place place() { return running->place; }
void block_barrier() { yield(Stop::block_barrier); }
void wave_barrier() { yield(Stop::wave_barrier); }

void fail(const char* reason) {
  running->failure = reason;
  yield(Stop::failed);
  std::abort();  // A lane that failed gets no other turn.
}

void multiply_in_wave(const MatrixInstruction& instruction, const void* a, const void* b, void* d) {
  running->instruction = &instruction;
  running->operands = {a, b, d};
  yield(Stop::matrix);
}

const unsigned* exchange(unsigned value) {
  running->given = value;
  yield(Stop::exchange);
  return running->exchanged;
}

void start_copy(const void* global, void* wave_lds, unsigned bytes) {
  void* to = static_cast<char*>(wave_lds) + size_t{place().thread % kTarget.wave_size} * bytes;
  Copy& copy = running->copies.emplace_back(Copy{to, bytes, {}});
  std::memcpy(copy.data.data(), global, bytes);
  std::memset(to, kPoison, bytes);
}

void retire_copies(unsigned in_flight) {
  std::vector<Copy>& copies = running->copies;
  if (copies.size() <= in_flight) return;
  const auto end = copies.end() - in_flight;
  for (auto copy = copies.begin(); copy != end; ++copy) {
    std::memcpy(copy->to, copy->data.data(), copy->bytes);
  }
  copies.erase(copies.begin(), end);
}

}  // namespace ck::emu
