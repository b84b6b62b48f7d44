// Top-k and top-k softmax.
#pragma once

#include "ck_tile/ops/rows/keys.hpp"
#include "ck_tile/ops/rows/reductions.hpp"
#include "ck_tile/ops/rows/row_threads.hpp"
#include "ck_tile/ops/rows/topk_args.hpp"
#include "ck_tile/ops/sweep/access.hpp"

namespace ck_tile {
namespace detail {

class TopkRow {
 public:
  using Access = Strided<float>;
  static constexpr int kSize = Access::kSize;

  CK_TILE_DEVICE TopkRow(const TopkArgs& args, int64_t row)
      : args_(args),
        site_(Site<Access, Space::kMaxRank>::of(args, row)),
        x_(site_.address(TopkArgs::x)) {}

  /// The elements at `first`, `first + spacing` and so on, and -infinity from `end` on.
  CK_TILE_DEVICE Access::Values load(int64_t first, int spacing, int64_t end) const {
    const View& x = args_.views[TopkArgs::x];
    const int count = static_cast<int>(min<int64_t>(kSize, ceil_div(end - first, spacing)));
    const auto values = Access::gather_any(x_ + first * x.step, x.step * spacing, count, x.type);
    return generate<kSize>([&](int i) { return i < count ? values[i] : -kInfinity<float>; });
  }
  CK_TILE_DEVICE float value_at(int index) const { return load(index, 1, index + 1L)[0]; }

  /// The better value has the larger key, and no key is 0.
  CK_TILE_DEVICE uint32_t key_of(float value) const {
    return args_.largest ? ascending_key(value) : ~ascending_key(value);
  }

  CK_TILE_DEVICE int& index_at(int place) const {
    const int64_t step = args_.views[TopkArgs::indices].step;
    return *reinterpret_cast<int*>(site_.address(TopkArgs::indices) + place * step);
  }

  CK_TILE_DEVICE void store(int place, int index, ExpSum<float> total) const {
    float value = value_at(index);
    if (args_.softmax) value = arch::exp(value - total.largest) * total.factor();
    site_.store(TopkArgs::values, Array<float, 1>{value},
                place * args_.views[TopkArgs::values].step);
    index_at(place) = index;
  }

 private:
  const TopkArgs& args_;
  Site<Access, Space::kMaxRank> site_;
  const char* x_;
};

}  // namespace detail

/// For short rows and a k of at most 32, as in the routing of tokens: 32 lanes hold a row in their
/// registers, and take out its best element k times.
template <int Pieces>
struct TopkInRegisters {
  using Args = TopkArgs;
  static constexpr int kThreads = 128;
  using Threads = RowThreads<kThreads, 2>;
  using Shared = Threads::Shared;

  CK_TILE_DEVICE static void run(const Args& args, Shared& shared) {
    constexpr int kLanes = Args::kLanes;
    constexpr int kSize = detail::TopkRow::kSize;
    const Threads threads(5, 2, shared);
    static_assert(kLanes == 1 << 5 && kThreads == kLanes << 2);
    const int lane = threads.lane();
    const int64_t number = int64_t{arch::block_id()} * (kThreads / kLanes) + threads.row();
    const detail::TopkRow row(args, min(number, args.plan.rows - 1));
    arch::await_earlier_kernels();

    Array<uint32_t, Pieces * kSize> keys;
    Array<ExpSum<float>, 1> total{};
    CK_TILE_UNROLL
    for (int piece = 0; piece < Pieces; ++piece) {
      const int first = piece * kSize * kLanes + lane;
      const auto values = row.load(first, kLanes, args.length);
      CK_TILE_UNROLL
      for (int i = 0; i < kSize; ++i) {
        keys[piece * kSize + i] = first + i * kLanes < args.length ? row.key_of(values[i]) : 0;
        total[0].add(values[i]);
      }
    }
    if (args.softmax) total = threads.merge(total);

    int kept = 0;
    CK_TILE_ROLLED
    for (int place = 0; place < args.k; ++place) {
      uint32_t key = keys[0];
      int own = 0;
      CK_TILE_UNROLL
      for (int i = 1; i < keys.kSize; ++i) {
        if (keys[i] > key) own = i;
        key = max(key, keys[i]);
      }
      const int index = place_of_best(key, own * kLanes + lane);
      keys = generate<keys.kSize>([&](int i) { return i * kLanes + lane == index ? 0 : keys[i]; });
      if (lane == place) kept = index;
    }
    if (lane < args.k && number < args.plan.rows) row.store(lane, kept, total[0]);
  }
};

/// For any row: a block gathers the elements that beat its k-th best so far, and sorts them now and
/// then. Where a row is cut, each part leaves its best in the workspace for a second launch.
struct TopkBySorting {
  using Args = TopkArgs;
  static constexpr int kThreads = 256;
  static constexpr int kSize = detail::TopkRow::kSize;
  static constexpr int kStep = kThreads * kSize;
  static_assert(Args::kRound < kStep);
  using Threads = RowThreads<kThreads, 2>;

  /// A key above the complement of an index, or 0 for none.
  using Entry = uint64_t;
  struct Shared {
    Entry entries[2 * kStep];
    Threads::Shared states;
    int count;
  };

  CK_TILE_DEVICE static void run(const Args& args, Shared& shared) {
    arch::await_earlier_kernels();
    const int across = arch::block_count() / args.plan.parts;
    for (int64_t row = arch::block_id() % across; row < args.plan.rows; row += across) {
      run_row(args, shared, row, arch::block_id() / across);
    }
  }

 private:
  CK_TILE_DEVICE static void run_row(const Args& args, Shared& shared, int64_t number, int part) {
    const RowPlan& plan = args.plan;
    const detail::TopkRow row(args, number);
    const int thread = arch::thread_id();
    const auto entry_of = [&](float value, int64_t index) {
      return Entry{row.key_of(value)} << 32 | ~static_cast<uint32_t>(index);
    };
    Entry ceiling = ~Entry{0};
    if (args.done > 0) {
      const int last = min(max(row.index_at(args.done - 1), 0), args.length - 1);
      ceiling = entry_of(row.value_at(last), last);
    }
    // A row's workspace holds the entries of all parts, and then their sums.
    const int parts = max(plan.parts, plan.parts_to_combine);
    Entry* const saved = reinterpret_cast<Entry*>(plan.workspace) + number * parts * (args.k + 1);
    auto* const saved_totals = reinterpret_cast<ExpSum<float>*>(saved + parts * args.k);
    const bool combines = plan.parts_to_combine > 0;
    const int64_t begin = combines ? 0 : part * plan.part_pieces;
    const int64_t end =
        combines ? parts * args.k : min<int64_t>(begin + plan.part_pieces, args.length);

    if (thread == 0) shared.count = 0;
    arch::block_barrier();
    Entry floor = 0;
    Array<ExpSum<float>, 1> total{};
    const auto offer = [&](Entry entry) {
      if (entry > floor && entry < ceiling)
        shared.entries[arch::atomic_add(&shared.count, 1)] = entry;
    };
    for (int64_t first = begin + thread; first - thread < end; first += kStep) {
      const auto values = row.load(first, kThreads, combines ? 0 : end);
      ExpSum<float> batch;
      CK_TILE_UNROLL
      for (int i = 0; i < kSize; ++i) {
        const int64_t index = first + i * kThreads;
        if (index < end) offer(combines ? saved[index] : entry_of(values[i], index));
        if (args.softmax) batch.add(values[i]);
      }
      total[0] = ExpSum<float>::merge(total[0], batch);
      if (settled_count(shared) >= kStep) floor = keep_best(shared, args.k);
    }
    keep_best(shared, args.k);

    for (int i = thread; i < plan.parts_to_combine; i += kThreads) {
      total[0] = ExpSum<float>::merge(total[0], saved_totals[i]);
    }
    total = Threads(8, 0, shared.states).merge(total);
    static_assert(kThreads == 1 << 8);
    for (int place = thread; place < args.k; place += kThreads) {
      const Entry entry = shared.entries[place];
      if (!plan.finishes) {
        saved[part * args.k + place] = entry;
      } else {
        // There is no entry only if the outputs overlap.
        row.store(args.done + place, entry == 0 ? 0 : static_cast<int>(~entry), total[0]);
      }
    }
    if (!plan.finishes && thread == 0) saved_totals[part] = total[0];
  }

  CK_TILE_DEVICE static int settled_count(const Shared& shared) {
    arch::block_barrier();
    const int count = shared.count;
    arch::block_barrier();
    return count;
  }

  /// Sorts the entries, with 0 up to place k, and drops the rest. Returns the k-th.
  CK_TILE_DEVICE static Entry keep_best(Shared& shared, int k) {
    const int count = settled_count(shared);
    const int thread = arch::thread_id();
    int size = 2;
    while (size < max(count, k)) size *= 2;
    for (int i = count + thread; i < size; i += kThreads) shared.entries[i] = 0;
    if (thread == 0) shared.count = min(count, k);
    arch::block_barrier();
    // Batcher's bitonic network.
    for (int run = 2; run <= size; run *= 2) {
      for (int gap = run / 2; gap > 0; gap /= 2) {
        for (int pair = thread; pair < size / 2; pair += kThreads) {
          const int low = 2 * pair - (pair & (gap - 1));
          const Entry a = shared.entries[low];
          const Entry b = shared.entries[low + gap];
          if ((a < b) == ((low & run) == 0)) {
            shared.entries[low] = b;
            shared.entries[low + gap] = a;
          }
        }
        arch::block_barrier();
      }
    }
    return shared.entries[k - 1];
  }
};

}  // namespace ck_tile
