// The K loop of the portable kernels. Every pipeline is a setting of this one loop, except that the
// largest tiles have their own on gfx942 and gfx950.
#pragma once

#include "ck_tile/ops/gemm/block_gemm.hpp"
#include "ck_tile/ops/gemm/loaders.hpp"
#include "ck_tile/ops/gemm/prefetching_loop.hpp"

namespace ck_tile {
namespace detail {

/// Keeps `Slots` K tiles of an operand on their way to shared memory.
template <class Loader, int Slots>
class SharedFeed {
 public:
  static constexpr int kTransfers = Loader::kTransfers;

  template <class View>
  CK_TILE_DEVICE SharedFeed(const View& view, int thread) : loader_(view, thread) {
    CK_TILE_UNROLL
    for (int slot = 0; slot < Slots; ++slot) fetched_[slot] = loader_.fetch();
  }

  template <class Tile>
  CK_TILE_DEVICE void fill(int slot, Tile& tile) {
    loader_.commit(fetched_[slot], tile);
    fetched_[slot] = loader_.fetch();
  }
  template <class Tile>
  CK_TILE_DEVICE const Tile& operand(int /*slot*/, const Tile& tile) const {
    return tile;
  }
  CK_TILE_DEVICE void consumed(int /*slot*/) {}

 private:
  Loader loader_;
  Array<typename Loader::Fetched, Slots> fetched_;
};

/// Keeps `Slots` K tiles of preshuffled weights in the registers from which they are multiplied.
template <class Convert, class Block, int Depth, int Slots>
class RegisterFeed {
 public:
  static constexpr int kTransfers = 0;

  CK_TILE_DEVICE RegisterFeed(const OperandView& view, int /*thread*/) : rest_(view) {
    CK_TILE_UNROLL
    for (int slot = 0; slot < Slots; ++slot) consumed(slot);
  }

  CK_TILE_DEVICE void fill(int /*slot*/, NoSharedMemory& /*tile*/) {}
  CK_TILE_DEVICE const auto& operand(int slot, const NoSharedMemory& /*tile*/) const {
    return registers_[slot];
  }
  CK_TILE_DEVICE void consumed(int slot) {
    registers_[slot] = block_.load_b(PreshuffledTile<Convert>(rest_));
    rest_.data =
        static_cast<const typename Convert::Source*>(rest_.data) + Depth * kPreshuffledRows;
    rest_.depth -= Depth;
  }

 private:
  Block block_;
  OperandView rest_;
  Array<typename Block::BRegisters, Slots> registers_;
};

}  // namespace detail

/// How a pipeline brings and multiplies operands of plain elements. A is side 0, and B side 1.
template <GemmSpec Spec>
struct PlainOperands {
  using Warp = WarpGemm<Spec.types, Spec.config.instruction>;
  using AView = conditional_t<Spec.combines, CombinedView, OperandView>;
  using BView = AView;
  template <int Side>
  using Convert = Conversion<scalar_t<Side == 0 ? Spec.types.a : Spec.types.b>,
                             scalar_t<Spec.types.compute>, typename Warp::Operand>;
  template <int Side, class Tile, int Threads>
  using Loader = conditional_t<
      Spec.combines, GatherLoader<Convert<Side>, Tile, Threads, AView>,
      TileLoader<Convert<Side>, Tile, Threads, Side == 0 ? Spec.a : Spec.b, Spec.config.async>>;
};

template <GemmSpec Spec, class Operands = PlainOperands<Spec>>
class GemmPipeline {
  static constexpr GemmConfig kConfig = Spec.config;
  static constexpr TileShape kTile = block_tile(kConfig);
  static constexpr int kBuffers = kConfig.buffers == 0 ? 2 : kConfig.buffers;
  /// K tiles that are written before the first is multiplied.
  static constexpr int kLead = max(1, kBuffers - 1);
  static constexpr int kSlots = kConfig.prefetch;
  static constexpr int kLoaders =
      kConfig.loader_threads > 0 ? kConfig.loader_threads : kConfig.threads;
  static constexpr bool kPingPong = kConfig.pipeline == Pipeline::ping_pong;
  static constexpr bool kPreshuffled = Spec.b == Access::preshuffled;
  static_assert(!kPingPong || (kBuffers > 1 && !kConfig.async && kConfig.loader_threads == 0),
                "one half of the block reads a buffer while the other half fills the next");
  static_assert(!kPreshuffled || kConfig.loader_threads == 0, "weights go to those who multiply");

 public:
  using Block = BlockGemm<typename Operands::Warp, kTile, kConfig.threads, !kPreshuffled>;
  using Sums = typename Block::Sums;
  using View = typename Operands::AView;
  using BView = typename Operands::BView;
  static constexpr int kThreads = kConfig.threads + kConfig.loader_threads;

 private:
  using Operand = typename Block::Warp::Operand;
  static constexpr bool kWidensFloat8 = is_float8(Spec.types.compute) && sizeof(Operand) > 1;
  /// A whole slice of operands would not fit beside the sums and the next K tile, or beside the
  /// many conversions that fall to each thread of a small block.
  static constexpr bool kShortOfRegisters =
      Block::Warp::kInstructions == 0 ||
      (arch::kWaveSize == 32 && sizeof(Sums) * max(kThreads, 256) >= 128 * 1024) ||
      (kWidensFloat8 && detail::kIsSmallBlock<kThreads>);
  static constexpr bool kPrefetchesFragments =
      detail::kCanPrefetchFragments<Block> && is_same_v<Operands, PlainOperands<Spec>> &&
      kConfig.pipeline == Pipeline::intrawave && kBuffers == 2 && kSlots == 1 && !kConfig.async &&
      kConfig.loader_threads == 0 && !kPreshuffled && Spec.a != Access::any &&
      Spec.b != Access::any;
  /// NVIDIA's copies, unlike AMD's, need not wait for the reads of the other buffers.
  static constexpr bool kRefillsFirst =
      kConfig.async && kBuffers > 1 && (kShortOfRegisters || kLoadsMatrices<typename Block::Warp>);
  static constexpr bool kCopiesAcross =
      kConfig.async && kLoadsMatrices<typename Block::Warp> && !kPreshuffled &&
      sizeof(Operand) == 2 && Spec.types.a == Spec.types.compute &&
      Spec.types.b == Spec.types.compute && !is_float8(Spec.types.compute);
  template <Access How, int Rows>
  using TileOf = conditional_t<
      kCopiesAcross && How == Access::mn_major && Rows >= 32, AcrossTile<Operand, Rows, kTile.k>,
      conditional_t<kPrefetchesFragments && How == Access::mn_major,
                    PairSwappedTile<Operand, Rows, kTile.k>, SharedTile<Operand, Rows, kTile.k>>>;
  using ATile = TileOf<Spec.a, kTile.m>;
  using BTile = TileOf<Spec.b, kTile.n>;
  template <int Side, class Tile>
  using Loader = typename Operands::template Loader<Side, Tile, kLoaders>;
  template <int Side, class Tile>
  using Feed = detail::SharedFeed<Loader<Side, Tile>, kSlots>;
  using AFeed = Feed<0, ATile>;
  using BFeed = conditional_t<
      kPreshuffled,
      detail::RegisterFeed<typename Operands::template Convert<1>, Block, kTile.k, kSlots>,
      Feed<1, BTile>>;
  struct Nothing {
    CK_TILE_DEVICE void operator()(Sums& /*sums*/) const {}
  };

 public:
  struct Shared {
    Array<ATile, kBuffers> a;
    Array<conditional_t<kPreshuffled, NoSharedMemory, BTile>, kBuffers> b;
  };

  /// The whole block calls this, with views that start at its tile and end where its K does. The
  /// threads that multiply then call `finish(sums)`, which may reuse the shared memory. They call
  /// `after_step(sums)` after each K tile, and pass a barrier before the next call.
  template <class Finish, class AfterStep = Nothing>
  CK_TILE_DEVICE static void run(const View& a, const BView& b, Shared& shared, Finish finish,
                                 AfterStep after_step = {}) {
    constexpr bool kSpecialised = kConfig.loader_threads > 0;
    Sums sums{};
    if constexpr (kSpecialised) {
      if (arch::wave_id() >= Block::kWaves)
        return loop<true, false>(a, b, shared, sums, after_step);
    }
    if constexpr (kPrefetchesFragments) {
      prefetching_loop(a, b, shared, sums, after_step);
    } else {
      loop<!kSpecialised, true>(a, b, shared, sums, after_step);
    }
    finish(sums);
  }

 private:
  // The feeds of a thread that does not load.
  struct Idle {
    CK_TILE_DEVICE Idle(const OperandView& /*view*/, int /*thread*/) {}
    template <class Tile>
    CK_TILE_DEVICE void fill(int /*slot*/, Tile& /*tile*/) {}
    template <class Tile>
    CK_TILE_DEVICE const Tile& operand(int /*slot*/, const Tile& tile) const {
      return tile;
    }
    CK_TILE_DEVICE void consumed(int /*slot*/) {}
  };

  template <bool Loads, bool Multiplies, class AfterStep>
  CK_TILE_DEVICE static void loop(const View& a_view, const BView& b_view, Shared& shared,
                                  Sums& sums, AfterStep& after_step) {
    // An earlier tile may still be leaving through this memory.
    arch::block_barrier();
    if (a_view.depth <= 0) return;

    const Block block;
    const int thread = arch::opaque(arch::thread_id()) & (kLoaders - 1);
    conditional_t<Loads, AFeed, Idle> a(a_view, thread);
    conditional_t<Loads, BFeed, Idle> b(b_view, thread);
    int reading = 0;
    int writing = 0;
    const auto fill = [&](int slot) {
      a.fill(slot % kSlots, shared.a[writing]);
      b.fill(slot % kSlots, shared.b[writing]);
      if constexpr (kConfig.async) arch::close_async_group();
      writing = writing + 1 == kBuffers ? 0 : writing + 1;
    };
    CK_TILE_UNROLL
    for (int i = 0; i < kLead; ++i) fill(i);

    // One extra barrier puts half of the waves a phase behind the others.
    const bool behind = arch::wave_id() >= Block::kWaves / 2;
    if (kPingPong && behind) arch::block_barrier();

    CK_TILE_ROLLED
    for (int64_t left = a_view.depth; left > 0; left -= kSlots * kTile.k) {
      CK_TILE_UNROLL
      for (int slot = 0; slot < kSlots; ++slot) {
        if constexpr (kConfig.async) arch::await_async_copies<kLead - 1>();
        arch::block_barrier();
        const auto refill = [&] {
          if constexpr (kBuffers == 1) arch::block_barrier();
          fill(slot + kLead);
        };
        if constexpr (Multiplies) {
          step(block, sums, a.operand(slot, shared.a[reading]), b.operand(slot, shared.b[reading]),
               refill);
          after_step(sums);
        } else {
          refill();
        }
        b.consumed(slot);
        reading = reading + 1 == kBuffers ? 0 : reading + 1;
      }
    }

    if (kPingPong && !behind) arch::block_barrier();
    if constexpr (kConfig.async) arch::await_async_copies<0>();
    arch::block_barrier();
  }

  template <class AfterStep>
  CK_TILE_DEVICE static void prefetching_loop(const View& a, BView b, Shared& shared, Sums& sums,
                                              AfterStep& after_step) {
    arch::block_barrier();
    if (a.depth <= 0) return;
    b.depth = a.depth;  // They are equal. Told so, the compiler checks K's bounds once for both.
    const int thread = arch::opaque(arch::thread_id()) & (kLoaders - 1);
    detail::prefetching_loop<Block, kTile.k>(Loader<0, ATile>(a, thread),
                                             Loader<1, BTile>(b, thread), a.depth, shared, sums,
                                             after_step);
  }

  /// Multiplies one K tile. Unless it comes first, the refill comes after the last read of shared
  /// memory, which it may overwrite, and before the last matrix instructions, which hide it.
  template <class A, class B, class Refill>
  CK_TILE_DEVICE static void step(const Block& block, Sums& sums, const A& a, const B& b,
                                  Refill refill) {
    if constexpr (kPingPong) {
      const auto a_registers = block.load_a(a);
      const auto b_registers = block.load_b(b);
      refill();
      arch::block_barrier();
      arch::with_priority([&] { block.multiply(sums, a_registers, b_registers); });
    } else if constexpr (kShortOfRegisters || kRefillsFirst) {
      if constexpr (kRefillsFirst) refill();
      block.multiply(sums, a, b);
      if constexpr (!kRefillsFirst) refill();
    } else {
      CK_TILE_UNROLL
      for (int slice = 0; slice < Block::kSlices; ++slice) {
        const auto a_slice = block.a_slice(a, slice);
        const auto b_slice = block.b_slice(b, slice);
        if (slice + 1 == Block::kSlices) refill();
        const auto multiply = [&] { Block::multiply_slice(sums, a_slice, b_slice); };
        if constexpr (kConfig.pipeline == Pipeline::interwave) {
          arch::with_priority(multiply);
        } else {
          multiply();
        }
        arch::end_slice();
      }
      constexpr int kInstructions = Block::kRepeatM * Block::kRepeatN * Block::Warp::kInstructions;
      if constexpr (kConfig.pipeline == Pipeline::intrawave && kInstructions > 0 &&
                    kConfig.loader_threads == 0 && !kConfig.async && Spec.a != Access::any) {
        arch::interleave_transfers<kInstructions, AFeed::kTransfers + BFeed::kTransfers>();
      }
    }
  }
};

}  // namespace ck_tile
