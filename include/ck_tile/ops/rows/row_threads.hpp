// The threads of a block that share a row, and the merging of their states.
#pragma once

#include "ck_tile/core/values.hpp"
#include "ck_tile/ops/sweep/args.hpp"

namespace ck_tile {

template <class State, int N>
CK_TILE_DEVICE Array<State, N> merge_each(const Array<State, N>& earlier,
                                          const Array<State, N>& later) {
  return zip([](State a, State b) { return State::merge(a, b); }, earlier, later);
}

template <int Threads, int Words>
class RowThreads {
 public:
  /// A thread's words lie in one column, so that no two states ever share a place. The spare
  /// column puts them in different banks.
  struct Shared {
    uint32_t words[Words][Threads + 1];
  };

  CK_TILE_DEVICE RowThreads(int inner_bits, int row_bits, Shared& shared)
      : inner_bits_(inner_bits), row_bits_(row_bits), shared_(shared) {}

  CK_TILE_DEVICE int row() const { return (arch::thread_id() & row_mask()) >> inner_bits_; }
  CK_TILE_DEVICE int lanes() const { return Threads >> row_bits_; }
  CK_TILE_DEVICE int lane() const {
    const int inner = (1 << inner_bits_) - 1;
    return (arch::thread_id() & inner) | (arch::thread_id() >> row_bits_ & ~inner);
  }

  /// Gives every lane of a row the same bits. The whole block must call it.
  template <class State, int N>
  CK_TILE_DEVICE Array<State, N> merge(Array<State, N> states) const {
    static_assert(sizeof(states) <= 4 * Words);
    if constexpr (N == 1) {
      return {merge_waves(merge_in_wave(states[0]))};
    } else {
      return merge_by_halves(states);
    }
  }

 private:
  template <class T>
  using Bits = Array<uint32_t, sizeof(T) / 4>;

  template <class State>
  CK_TILE_DEVICE State merge_in_wave(State state) const {
    CK_TILE_ROLLED
    for (int left = lane_mask() % arch::kWaveSize; left != 0; left &= left - 1) {
      const int bit = left & -left;
      const auto own = bit_cast<Bits<State>>(state);
      const Bits<State> other =
          zip([&](uint32_t word) { return arch::shuffle(word, arch::lane_id() ^ bit); }, own);
      // One word commutes.
      const bool is_later = sizeof(State) > 4 && (arch::thread_id() & bit) != 0;
      const auto pick = [&](uint32_t if_earlier, uint32_t if_later) {
        return is_later ? if_later : if_earlier;
      };
      state = State::merge(bit_cast<State>(zip(pick, own, other)),
                           bit_cast<State>(zip(pick, other, own)));
    }
    return state;
  }

  template <class State>
  CK_TILE_DEVICE State merge_waves(State state) const {
    const int wave_mask = lane_mask() & -arch::kWaveSize;
    if (wave_mask == 0) return state;
    const int thread = arch::thread_id();
    const int leader = thread & ~wave_mask;
    if (thread != leader) write(thread, state);
    arch::block_barrier();
    if (thread == leader) {
      // This counts through the mask's bits, between which the row's may lie.
      CK_TILE_ROLLED
      for (int wave = wave_mask & -wave_mask; wave != 0; wave = (wave - wave_mask) & wave_mask)
        state = State::merge(state, read<State>(thread | wave));
      write(thread, state);
    }
    arch::block_barrier();
    return read<State>(leader);
  }

  /// Each round joins two groups of lanes, whose threads share out the `N` states.
  template <class State, int N>
  CK_TILE_DEVICE Array<State, N> merge_by_halves(const Array<State, N>& states) const {
    int leader = arch::thread_id();
    write(leader, states);
    int rank = 0;
    CK_TILE_ROLLED
    for (int left = lane_mask(), size = 1; left != 0; left &= left - 1, size *= 2) {
      const int bit = left & -left;
      if ((leader & bit) != 0) rank += size;
      leader &= ~bit;
      arch::block_barrier();
      CK_TILE_ROLLED
      for (int i = rank; i < N; i += 2 * size)
        write(leader, State::merge(read<State>(leader, i), read<State>(leader | bit, i)), i);
    }
    arch::block_barrier();
    const auto merged = read<Array<State, N>>(leader);
    arch::block_barrier();
    return merged;
  }

  /// The `n`-th `T` of a thread's column.
  template <class T>
  CK_TILE_DEVICE T read(int thread, int n = 0) const {
    constexpr int kWords = Bits<T>::kSize;
    return bit_cast<T>(
        generate<kWords>([&](int i) { return shared_.words[n * kWords + i][thread]; }));
  }
  template <class T>
  CK_TILE_DEVICE void write(int thread, const T& value, int n = 0) const {
    const auto bits = bit_cast<Bits<T>>(value);
    CK_TILE_UNROLL
    for (int i = 0; i < bits.kSize; ++i) shared_.words[n * bits.kSize + i][thread] = bits[i];
  }

  CK_TILE_DEVICE int lane_mask() const { return (Threads - 1) & ~row_mask(); }
  CK_TILE_DEVICE int row_mask() const { return ((1 << row_bits_) - 1) << inner_bits_; }

  int inner_bits_;
  int row_bits_;
  Shared& shared_;
};

}  // namespace ck_tile
