// The rows engine. An operation is straight-line code on a `Row`, with these members:
//   kInputs        how many of its first slots are streamed
//   kAddsResidual  whether slot 1, if present, is added to slot 0 as it is loaded
//   template <class Row> static void run(Row&)
// The same code serves a row in registers, a row in memory, and a row that many blocks share.
#pragma once

#include "ck_tile/ops/rows/peeled.hpp"
#include "ck_tile/ops/rows/row_cluster.hpp"

namespace ck_tile {

template <class Op, class AccessType, RowConfig Config>
class Row {
 public:
  using Access = AccessType;
  using Acc = typename Access::Acc;
  using Index = typename Access::Index;
  using Place = Site<Access, Access::kTyped ? 2 * Config.rank : Space::kMaxRank>;
  using Piece = ck_tile::Piece<Place, Op::kInputs>;
  static constexpr bool kResident = Config.walk == RowWalk::resident;
  /// The rows that a thread works on at once, and a value for each.
  static constexpr int kRows = Config.walk == RowWalk::across ? Access::kSize : 1;
  template <class T>
  using Each = Array<T, kRows>;
  static constexpr int kStateBytes = kRows * RowPlan::kMaxStateValues * sizeof(Acc);
  using Threads = RowThreads<Config.threads, kStateBytes / (kResident ? 8 : 4)>;
  struct Shared {
    typename Threads::Shared threads;
    RowCluster::Shared cluster;
  };

  CK_TILE_DEVICE Row(const SweepArgs& args, Shared& shared, Index row_block, int part)
      : args(args),
        shared_(shared),
        threads_(args.plan.inner_bits, args.plan.row_bits, shared.threads),
        cluster_(Config.clusters ? args.plan.parts : 1, shared.cluster),
        part_(part) {
    const RowPlan& plan = args.plan;
    const Index row = (row_block << plan.row_bits) + threads_.row();
    exists_ = row < static_cast<Index>(plan.rows);
    row_ = exists_ ? row : 0;
    if constexpr (Access::kTyped && Config.rank == 2) {
      outer_row_ = row_;
      // Otherwise each access would divide again.
      inner_row_ = arch::opaque(args.space.lengths[2].peel(outer_row_));
      outer_row_ = arch::opaque(outer_row_);
    }
    if constexpr (kPeels) head_ = Access::head_of(place(0).address(0));
    begin_ = kResident ? part * Config.threads * Config.pieces
                       : part * static_cast<Index>(plan.part_gap);
    const Index length = pieces();
    end_ = kResident ? length : begin_ + min(static_cast<Index>(plan.part_pieces), length - begin_);
    if (!exists_) end_ = begin_;
    if constexpr (kResident) {
      resident_ = fetch(begin_ + threads_.lane());
      resident_end_ = fetch_end();
    }
  }

  const SweepArgs& args;
  CK_TILE_DEVICE bool has(int slot) const { return args.views[slot].form != View::Form::absent; }

  /// Adds each element of `terms(piece)` to a `State`. The whole block must call it.
  template <class State, class Terms>
  CK_TILE_DEVICE Each<State> reduce(Terms terms) {
    static_assert(sizeof(Each<State>) <= kStateBytes);
    if constexpr (kResident) {
      Each<State> total = reduce_batch<State>(resident_, begin_ + threads_.lane(), terms);
      visit_end(resident_end_, adder<State>(terms), total);
      total = threads_.merge(total);
      if constexpr (Config.clusters)
        total[0] = cluster_.merge(total[0], args.plan.parts, part_, shared_.cluster);
      return total;
    } else {
      const RowPlan& plan = args.plan;
      const int number = reductions_++;
      const bool is_split = plan.workspace != nullptr;
      if (is_split && number != plan.reduction) {
        return number < plan.reduction ? saved<State>(number) : Each<State>{};
      }

      Each<State> total{};
      if (plan.parts_to_combine > 0) {
        CK_TILE_ROLLED
        for (int part = threads_.lane(); part < plan.parts_to_combine; part += threads_.lanes()) {
          total = merge_each(total, saved<State>(RowPlan::kMaxReductions + part));
        }
      } else {
        // A batch is summed apart, which slows the growth of rounding errors.
        CK_TILE_ROLLED
        for (Index first = begin_ + threads_.lane(); first < end_;
             first += static_cast<Index>(plan.batch_gap)) {
          Batch batch = fetch(first);
          total = merge_each(total, reduce_batch<State>(batch, first, terms));
        }
        visit_end(fetch_end(), adder<State>(terms), total);
      }
      total = threads_.merge(total);
      if (is_split && leads()) {
        saved_bytes<State>(plan.parts_to_combine > 0 ? number : RowPlan::kMaxReductions + part_) =
            bit_cast<Bytes<sizeof(total)>>(total);
      }
      return total;
    }
  }

  /// Calls `body(piece)` for this thread's pieces. It comes after the reductions. With
  /// `Operands`, the body loads only so many slots from `First` on, which are absent or like the
  /// streamed ones. Those loads start early.
  template <int First = 0, int Operands = 0, class Body>
  CK_TILE_DEVICE void for_each(Body body) {
    if constexpr (kResident) {
      visit<First, Operands>(resident_, begin_ + threads_.lane(), body);
      visit_end(resident_end_, body);
    } else if (args.plan.finishes && begin_ < end_) {
      visit_end(fetch_end(), body);
      // Backwards, because what the last reduction read last is still in the caches.
      const Index last = begin_ + ((end_ - begin_ - 1) & -batch_span());
      CK_TILE_ROLLED
      for (Index first = last; first >= begin_; first -= batch_span()) {
        Batch batch = fetch(first + threads_.lane());
        visit<First, Operands>(batch, first + threads_.lane(), body);
      }
    }
  }

  /// Whether this thread is the one to write the outputs that have a value for each row.
  CK_TILE_DEVICE bool reports() const {
    return leads() && part_ == 0 && (kResident || args.plan.finishes);
  }
  CK_TILE_DEVICE Each<Acc> load(int slot) const { return place(0).template load<kRows>(slot); }
  CK_TILE_DEVICE Each<int> load_indices(int slot) const {
    const auto indices = place(0).template load_as<int>(slot);
    return generate<kRows>([&](int i) { return indices[i]; });
  }
  /// Skips an absent output.
  CK_TILE_DEVICE void store(int slot, const Each<Acc>& values) const {
    if (has(slot)) place(0).store(slot, values);
  }
  CK_TILE_DEVICE void store_indices(int slot, const Each<int>& values) const {
    place(0).store_as(slot, values);
  }

 private:
  static constexpr bool kPeels = requires { typename Access::End; };
  static_assert(!kPeels || (Config.rank == 1 && Op::kInputs == 1));
  /// As many as have registers beside the batch.
  static constexpr int kEarlyPieces = kPeels || Config.pieces == 8 ? 1 : max(2, Config.pieces / 4);
  using Raw = typename Access::Raw;
  struct Batch {
    Raw inputs[Config.pieces][Op::kInputs];
  };

  CK_TILE_DEVICE bool leads() const { return exists_ && threads_.lane() == 0; }
  /// A power of two.
  CK_TILE_DEVICE Index batch_span() const { return Config.pieces * threads_.lanes(); }

  CK_TILE_DEVICE Place place(Index piece) const {
    const SweepArgs& args = arch::reread(this->args);
    if constexpr (kPeels) {
      return {args, {head_ + piece * Access::kSize, row_}};
    } else if constexpr (Access::kTyped && Config.rank == 1) {
      return {args, {piece, row_}, Place::count_at(args.space, piece)};
    } else if constexpr (Access::kTyped) {
      const Index inner_piece = args.space.lengths[0].peel(piece);
      return {args,
              {inner_piece, piece, inner_row_, outer_row_},
              Place::count_at(args.space, kRows > 1 ? inner_row_ : inner_piece)};
    } else {
      return Place::of(args, row_ * max<Index>(args.plan.pieces, 1) + piece);
    }
  }

  CK_TILE_DEVICE Index pieces() const {
    if constexpr (kPeels) return static_cast<uint32_t>(args.plan.length - head_) / Access::kSize;
    return static_cast<Index>(args.plan.pieces);
  }

  /// Of a peeled row, the first lane takes the head, and the second the tail.
  CK_TILE_DEVICE bool has_end() const { return exists_ && part_ == 0 && threads_.lane() < 2; }
  CK_TILE_DEVICE Place end_place() const {
    const bool is_head = threads_.lane() == 0;
    // The mask also tells the compiler that it is no whole piece.
    const int count = (is_head ? head_ : args.plan.length - head_) & (Access::kSize - 1);
    return {arch::reread(args), {is_head ? 0 : args.plan.length - count, row_}, count};
  }
  CK_TILE_DEVICE Raw fetch_end() const {
    if constexpr (kPeels) {
      if (has_end()) {
        const Raw x = end_place().fetch(0);
        return Op::kAddsResidual && has(1) ? with_residual(x, end_place().fetch(1)) : x;
      }
    }
    return {};
  }
  template <class Body, class... More>
  CK_TILE_DEVICE void visit_end(const Raw& raw, Body body, More&... more) const {
    if constexpr (kPeels) {
      if (has_end()) body(Piece{end_place(), {Access::unpack(hidden(raw))}}, more...);
    }
  }

  CK_TILE_DEVICE Raw with_residual(const Raw& x, const Raw& residual) const {
    return Access::pack(args.views[0], Access::unpack(x) + Access::unpack(residual));
  }
  /// Otherwise one pass over a resident row would keep its unpacked values for the next.
  CK_TILE_DEVICE static Raw hidden(const Raw& raw) {
    return bit_cast<Raw>(
        zip([](uint32_t word) { return static_cast<uint32_t>(arch::opaque(word)); },
            bit_cast<Chunk>(raw)));
  }

  /// As bytes, whose accesses are as wide as can be.
  template <class State>
  CK_TILE_DEVICE auto& saved_bytes(int number) const {
    const int64_t place = number * args.plan.rows + row_;
    return *reinterpret_cast<Bytes<sizeof(Each<State>)>*>(args.plan.workspace +
                                                          place * kStateBytes);
  }
  template <class State>
  CK_TILE_DEVICE Each<State> saved(int number) const {
    return bit_cast<Each<State>>(Bytes<sizeof(Each<State>)>{saved_bytes<State>(number)});
  }

  /// Starts all loads of a batch before it uses any.
  CK_TILE_DEVICE Batch fetch(Index first) const {
    // A lane without a piece loads the last again, which is cheaper than a branch.
    const Index last = (kResident ? pieces() : end_) - 1;
    const auto load = [&](int slot, int i) {
      return place(min(first + i * threads_.lanes(), last)).fetch(slot);
    };
    Batch batch;
    CK_TILE_UNROLL
    for (int i = 0; i < Config.pieces; ++i) {
      CK_TILE_UNROLL
      for (int slot = 0; slot < Op::kInputs; ++slot) batch.inputs[i][slot] = load(slot, i);
    }
    if (Op::kAddsResidual && has(1)) {
      constexpr int kGroup =
          min(Config.pieces, Access::kPacked ? 4 : 1);  // More would not fit the registers.
      CK_TILE_UNROLL
      for (int group = 0; group < Config.pieces; group += kGroup) {
        const auto residuals = generate<kGroup>([&](int i) { return load(1, group + i); });
        CK_TILE_UNROLL
        for (int i = 0; i < kGroup; ++i) {
          Raw& x = batch.inputs[group + i][0];
          x = with_residual(x, residuals[i]);
        }
      }
    }
    return batch;
  }

  /// Calls `body(piece, more...)`.
  template <int First, int Operands, class Body, class... More>
  CK_TILE_DEVICE void visit(Batch& batch, Index first, Body body, More&... more) const {
    constexpr bool kStartsEarly = Operands > 0;
    Array<Array<Chunk, max(Operands, 1)>, kEarlyPieces> started{};
    // Otherwise one pass would keep its addresses for the next.
    if constexpr (kResident) first = arch::opaque(first);
    CK_TILE_UNROLL
    for (int i = 0; i < Config.pieces; ++i) {
      const Index number = first + i * threads_.lanes();
      if (number >= end_) break;
      if constexpr (kStartsEarly) {
        if (i % kEarlyPieces == 0) started = start_loads<First, Operands>(number);
      }
      Piece piece{place(number), {}};
      CK_TILE_UNROLL
      for (int slot = 0; slot < Op::kInputs; ++slot) {
        Raw& raw = batch.inputs[i][slot];
        if constexpr (kResident) raw = hidden(raw);
        piece.inputs[slot] = Access::unpack(raw);
      }
      if constexpr (kStartsEarly) {
        body(PieceWithOperands<Piece, First, Operands>{piece, started[i % kEarlyPieces]});
      } else {
        body(piece, more...);
      }
    }
  }

  template <int First, int Operands>
  CK_TILE_DEVICE auto start_loads(Index first) const {
    return generate<kEarlyPieces>([&](int i) {
      const Place at = place(min(first + i * threads_.lanes(), end_ - 1));
      return generate<Operands>([&](int n) {
        return has(First + n) ? Access::start_load(at.address(First + n)) : Chunk{};
      });
    });
  }

  template <class State, class Terms>
  CK_TILE_DEVICE static auto adder(Terms terms) {
    // If it captured the states, AMD's compiler would keep them in memory.
    return [terms](const Piece& piece, Each<State>& sums) {
      const auto values = terms(piece);
      CK_TILE_UNROLL
      for (int i = 0; i < Access::kSize; ++i) {
        if (i < piece.count) sums[i % kRows].add(values[i]);
      }
    };
  }

  template <class State, class Terms>
  CK_TILE_DEVICE Each<State> reduce_batch(Batch& batch, Index first, Terms terms) const {
    Each<State> states{};
    visit<0, 0>(batch, first, adder<State>(terms), states);
    return states;
  }

  Shared& shared_;
  Threads threads_;
  RowCluster cluster_;
  int part_;
  int reductions_ = 0;
  bool exists_;
  Index row_;
  Index inner_row_ = 0;
  Index outer_row_ = 0;
  /// Of a peeled row: the elements before its first whole piece.
  int head_ = 0;
  Index begin_;
  Index end_;
  conditional_t<kResident, Batch, char> resident_{};
  Raw resident_end_{};
};

template <class Op, class Access, RowConfig Config>
struct RowKernel {
  using Row = ck_tile::Row<Op, Access, Config>;
  using Args = SweepArgs;
  using Shared = typename Row::Shared;
  static constexpr int kThreads = Config.threads;
  static constexpr int kMinBlocks = Config.min_blocks;

  CK_TILE_DEVICE static void run(const Args& args, Shared& shared) {
    const RowPlan& plan = args.plan;
    arch::await_earlier_kernels();
    if constexpr (Row::kResident) {
      const uint32_t block = arch::block_id();
      const uint32_t parts = Config.clusters ? plan.parts : 1;
      Row row(args, shared, block / parts, block % parts);
      Op::run(row);
    } else {
      // Neighbouring blocks take neighbouring rows. A grid is too small only for unsplit ones.
      const int across = arch::block_count() / plan.parts;
      const int turn = arch::block_id() / across;
      const int part = plan.finishes ? plan.parts - 1 - turn : turn;
      CK_TILE_ROLLED
      for (typename Row::Index block = arch::block_id() - turn * across; block < plan.row_blocks;
           block += across) {
        Row row(args, shared, block, part);
        Op::run(row);
        if constexpr (Access::kTyped) break;
      }
    }
  }
};

}  // namespace ck_tile
