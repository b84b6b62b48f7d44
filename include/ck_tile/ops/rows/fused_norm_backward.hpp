// All gradients of a layer or RMS norm in one pass over x and dy. Blocks stay, and take rows in
// turn. A thread keeps the sums of dgamma and dbeta for its columns, and a second launch adds those
// of the blocks in order.
#pragma once

#include "ck_tile/ops/rows/norm.hpp"
#include "ck_tile/ops/rows/row_threads.hpp"
#include "ck_tile/ops/sweep/access.hpp"

namespace ck_tile {

template <class T, int Threads, int Pieces>
class FusedNormBackward {
  using Slot = NormBackwardSettings::Slot;
  using Access = Packed<T>;
  using Place = Site<Access, 2>;
  using Values = typename Access::Values;
  using Group = RowThreads<Threads, Access::kSize>;
  /// Two rows of f32 do not fit the registers.
  static constexpr bool kLoadsAhead = Pieces <= 2;

 public:
  using Args = SweepArgs;
  using Shared = typename Group::Shared;
  static constexpr int kThreads = Threads;
  static constexpr int kMinBlocks = 512 / Threads;

  CK_TILE_DEVICE static void run(const Args& args, Shared& shared) {
    arch::await_earlier_kernels();
    if (args.plan.finishes) return add_parts(args, shared);
    FusedNormBackward(args, shared).differentiate(shared);
  }

 private:
  /// Of d = x - pivot and g = dy gamma: the sums of d and d^2, and of g and g d.
  struct RowSums {
    TwoSums<float> of_x;
    TwoSums<float> of_gradient;

    CK_TILE_DEVICE static RowSums merge(RowSums a, RowSums b) {
      return {TwoSums<float>::merge(a.of_x, b.of_x),
              TwoSums<float>::merge(a.of_gradient, b.of_gradient)};
    }
  };
  struct Loaded {
    Array<Chunk, Pieces> x;
    Array<Chunk, Pieces> dy;
  };

  CK_TILE_DEVICE FusedNormBackward(const Args& args, Shared& shared)
      : args_(args), group_(args.plan.inner_bits, args.plan.row_bits, shared) {}

  CK_TILE_DEVICE void differentiate(Shared& shared) {
    const int stride = arch::block_count() << args_.plan.row_bits;
    const auto rows = static_cast<int>(args_.plan.rows);
    int first = arch::block_id() << args_.plan.row_bits;
    Loaded next = load(first + group_.row());
    CK_TILE_ROLLED
    for (; first < rows; first += stride) {
      const int row = first + group_.row();
      const Loaded now = next;
      if (kLoadsAhead && first + stride < rows) next = load(row + stride);
      take_row(row, now);
      if (!kLoadsAhead && first + stride < rows) next = load(row + stride);
    }

    // The threads that have the same columns now act as the lanes of a row.
    const Group alike(0, args_.plan.inner_bits, shared);
    arch::block_barrier();
    CK_TILE_UNROLL
    for (int i = 0; i < 2 * Pieces; ++i) {
      const int which = i / Pieces;
      if (!has(Slot::dgamma + which)) continue;
      const Values sums = added(alike, columns_[which][i % Pieces]);
      if (alike.lane() == 0 && piece(i % Pieces) < args_.plan.pieces)
        part(args_, arch::block_id(), which, piece(i % Pieces)) = sums;
    }
  }

  CK_TILE_DEVICE bool has(int slot) const { return args_.views[slot].form != View::Form::absent; }
  CK_TILE_DEVICE int piece(int i) const { return group_.lane() + i * group_.lanes(); }
  /// Past an end it repeats the last, which is cheaper than a branch around a load.
  CK_TILE_DEVICE Place place(int row, int i) const {
    return {args_,
            {min(piece(i), static_cast<int>(args_.plan.pieces) - 1),
             min(row, static_cast<int>(args_.plan.rows) - 1)}};
  }
  CK_TILE_DEVICE Array<Chunk, Pieces> fetch(int row, int slot) const {
    return generate<Pieces>([&](int i) { return place(row, i).fetch(slot); });
  }
  CK_TILE_DEVICE Loaded load(int row) const { return {fetch(row, Slot::x), fetch(row, Slot::dy)}; }

  /// Calls `visit(i, x, dy)` for the pieces that exist.
  template <class Visit>
  CK_TILE_DEVICE void for_each(const Loaded& loaded, Visit visit) const {
    // Otherwise one pass would keep its unpacked values for the next.
    const auto unpack = [](const Chunk& raw) {
      return Access::unpack(
          zip([](uint32_t word) { return static_cast<uint32_t>(arch::opaque(word)); }, raw));
    };
    CK_TILE_UNROLL
    for (int i = 0; i < Pieces; ++i) {
      if (piece(i) < args_.plan.pieces) visit(i, unpack(loaded.x[i]), unpack(loaded.dy[i]));
    }
  }

  CK_TILE_DEVICE Values weighted(int row, int i, const Values& dy) const {
    return has(Slot::gamma) ? dy * place(row, i).load(Slot::gamma) : dy;
  }

  CK_TILE_DEVICE float pivot_of(int row, const Loaded& loaded) const {
    if (has(Slot::mean)) return place(row, 0).template load<1>(Slot::mean)[0];
    if (!args_.settings.norm_backward.centred) return 0;
    Sum<float> sum;
    for_each(loaded, [&](int /*i*/, const Values& x, const Values& /*dy*/) {
      CK_TILE_UNROLL
      for (int e = 0; e < Values::kSize; ++e) sum.add(x[e]);
    });
    return group_.merge(Array<Sum<float>, 1>{sum})[0].value * args_.plan.inverse_length.as<float>();
  }

  CK_TILE_DEVICE void take_row(int row, const Loaded& loaded) {
    const NormBackwardSettings& settings = args_.settings.norm_backward;
    Array<Chunk, Pieces> addends{};
    if (has(Slot::addend)) addends = fetch(row, Slot::addend);
    Statistics<float> statistics{.pivot = pivot_of(row, loaded)};
    RowSums sums;
    for_each(loaded, [&](int i, const Values& x, const Values& dy) {
      const Values g = weighted(row, i, dy);
      CK_TILE_UNROLL
      for (int e = 0; e < Values::kSize; ++e) {
        const float d = x[e] - statistics.pivot;
        sums = RowSums::merge(sums, {{d, d * d}, {g[e], g[e] * d}});
      }
    });
    sums = group_.merge(Array<RowSums, 1>{sums})[0];
    if (row >= args_.plan.rows) return;

    const auto inverse_length = args_.plan.inverse_length.as<float>();
    if (has(Slot::inv_std)) {
      statistics.inv_std = place(row, 0).template load<1>(Slot::inv_std)[0];
    } else {
      statistics = Statistics<float>::of({.pivot = statistics.pivot,
                                          .sum = settings.centred ? sums.of_x.first : 0,
                                          .squares = sums.of_x.second},
                                         inverse_length, settings.epsilon.as<float>());
    }
    const float plain = settings.centred ? sums.of_gradient.first * inverse_length : 0;
    const float slanted = (sums.of_gradient.second - statistics.excess * sums.of_gradient.first) *
                          statistics.inv_std * inverse_length;
    for_each(loaded, [&](int i, const Values& x, const Values& dy) {
      const Values n = normalize(x, Array<Statistics<float>, 1>{statistics});
      columns_[0][i] = columns_[0][i] + dy * n;
      columns_[1][i] = columns_[1][i] + dy;
      Values dx = zip(
          [&](float g, float each) { return (g - plain - each * slanted) * statistics.inv_std; },
          weighted(row, i, dy), n);
      if (has(Slot::addend)) dx = dx + Access::unpack(addends[i]);
      if (has(Slot::dx)) place(row, i).store(Slot::dx, dx);
    });
  }

  /// One block's sums of dgamma, or of dbeta.
  CK_TILE_DEVICE static Values& part(const Args& args, int block, int which, int piece) {
    return reinterpret_cast<Values*>(
        args.plan.workspace)[(which * args.plan.parts + block) * args.plan.pieces + piece];
  }

  CK_TILE_DEVICE static Values added(const Group& group, const Values& own) {
    return bit_cast<Values>(group.merge(bit_cast<Array<Sum<float>, Values::kSize>>(own)));
  }

  /// The plan's rows are now pieces of dgamma and of dbeta, and a row's lanes share the parts.
  CK_TILE_DEVICE static void add_parts(const Args& args, Shared& shared) {
    const Group group(0, args.plan.row_bits, shared);
    const int which = arch::block_id() % 2;
    const int piece = (arch::block_id() / 2 << args.plan.row_bits) + group.row();
    const Place place{args, {piece, 0}};
    if (!place.has(Slot::dgamma + which)) return;
    Values sums{};
    for (int block = group.lane(); block < args.plan.parts && piece < args.plan.pieces;
         block += group.lanes()) {
      sums = sums + part(args, block, which, piece);
    }
    sums = added(group, sums);
    if (group.lane() == 0 && piece < args.plan.pieces) place.store(Slot::dgamma + which, sums);
  }

  const Args& args_;
  const Group group_;
  /// Of dgamma and of dbeta.
  Array<Array<Values, Pieces>, 2> columns_{};
};

}  // namespace ck_tile
