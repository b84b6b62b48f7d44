// The portable GEMM of an MoE layer. Each row of either operand has a pointer of its own, which
// gathers the tokens, and puts each gate's column beside that of its up projection.
#pragma once

#include "ck_tile/core/values.hpp"
#include "ck_tile/ops/gemm/pipeline.hpp"
#include "ck_tile/ops/gemm/store.hpp"
#include "ck_tile/ops/moe/gate.hpp"
#include "ck_tile/ops/quant/dequantizing_loader.hpp"

namespace ck_tile {

/// A row without data is zero.
struct ListedRow {
  const void* data;
  int64_t k_stride;
};

struct ListedRows {
  const ListedRow* rows;
  int64_t depth;
  /// It only decides which thread reads which chunk.
  int64_t k_stride;
};

template <class Convert, bool IsVector>
class ListedChunk {
  using Source = typename Convert::Source;
  using Elements = typename Convert::Elements;

 public:
  static constexpr bool kIsVector = IsVector;

  ListedChunk() = default;
  CK_TILE_DEVICE ListedChunk(const ListedRows& view, int64_t row, int64_t k) : loaded_{} {
    const ListedRow listed = view.rows[row];
    if (listed.data == nullptr || k >= view.depth) return;
    if constexpr (IsVector) {
      loaded_ = *reinterpret_cast<const Loaded*>(static_cast<const Source*>(listed.data) + k);
    } else {
      loaded_ = {{listed.data, 1, view.depth, 0, listed.k_stride}, 0, k};
    }
  }

  CK_TILE_DEVICE Chunk value() const {
    if constexpr (IsVector) {
      return Convert::apply(loaded_);
    } else {
      return loaded_.value();
    }
  }

 private:
  using Loaded = conditional_t<IsVector, Bytes<sizeof(Elements)>, GatheredChunk<Convert>>;
  Loaded loaded_;
};

template <GemmSpec Spec>
struct ListedOperands : PlainOperands<Spec> {
  using AView = ListedRows;
  using BView = ListedRows;
  using Gathered =
      ListedChunk<typename PlainOperands<Spec>::template Convert<0>, Spec.a != Access::any>;
  template <int Side, class Tile, int Threads>
  using Loader = ChunkwiseLoader<Gathered, ListedRows, Tile, Threads>;
};

template <ScaledSpec Spec>
class ExpertGemm {
  static constexpr TileShape kTile = Spec.gemm.config.tile;
  static constexpr bool kIsMixed = Spec.is_mixed();
  using Listed = ListedOperands<Spec.gemm>;
  using Loop =
      GemmPipeline<Spec.gemm, conditional_t<kIsMixed, MixedOperands<Spec, Listed>, Listed>>;
  using Staging = StagedSums<typename Loop::Block, 8>;
  using Input = scalar_t<Spec.gemm.types.a>;
  using Output = scalar_t<Spec.gemm.types.c>;
  static_assert(kTile.m + kTile.n <= Loop::kThreads);

 public:
  using Args = ExpertGemmArgs;
  static constexpr int kThreads = Loop::kThreads;
  struct Shared {
    union {
      typename Loop::Shared loop;
      typename Staging::Shared staging;
    };
    /// Those of A, then those of B.
    Array<ListedRow, kTile.m + kTile.n> rows;
    Array<float, kTile.m + kTile.n> scales;
    Array<float, kTile.n> biases;
    Array<int, kTile.m> pairs;
  };

  CK_TILE_DEVICE static void run(const Args& given, Shared& shared) {
    arch::await_earlier_kernels();
    given.for_each_tile(
        kTile, arch::cache_local_block_id(), arch::block_count(), [&](ExpertTile tile) {
          const Args& args = arch::reread(given);
          arch::block_barrier();
          list_rows(args, tile, shared);
          Loop::run(tokens_of(args, tile, shared), weights_of(args, tile, shared), shared.loop,
                    [&](const auto& sums) { store(arch::reread(given), sums, tile.col, shared); });
        });
  }

 private:
  /// That of C, for a row of the tile's weights.
  CK_TILE_DEVICE static int column(const Args& args, const ExpertTile& tile, int row) {
    return tile.col + (args.gated ? row / 2 : row);
  }

  CK_TILE_DEVICE static void list_rows(const Args& args, const ExpertTile& tile, Shared& shared) {
    const int thread = arch::thread_id();
    const auto list = [&](const OperandView& view, int batch, int row, bool exists) {
      shared.rows[thread] = {exists ? view.from<Input>(batch, row, 0, 0).data : nullptr,
                             view.k_stride};
    };
    if (thread < kTile.m) {
      const Route route = args.route(tile.first_entry + thread);
      list(args.a, 0, route.from, route.from >= 0);
      shared.scales[thread] = args.a_scale(route);
      shared.pairs[thread] = route.to;
    } else if (thread < kTile.m + kTile.n) {
      const int side = thread % 2;
      const int col = column(args, tile, thread - kTile.m);
      shared.biases[thread - kTile.m] = expert_bias(args, side, tile.expert, col);
      if constexpr (!kIsMixed) {
        list(args.weights[side].view, tile.expert, weights_row(args, side, col), true);
        shared.scales[thread] = expert_scale(args, side, tile.expert, col);
      }
    }
  }

  CK_TILE_DEVICE static auto tokens_of(const Args& args, const ExpertTile& tile, Shared& shared) {
    if constexpr (is_same_v<typename Loop::View, QuantizedRow>) {
      const int from = args.route(tile.first_entry + WeightRows<Spec>::own()).from;
      return QuantizedRow::of(args.a, 0, max(from, 0));
    } else {
      return ListedRows{&shared.rows[0], args.a.depth, args.a.k_stride};
    }
  }

  CK_TILE_DEVICE static auto weights_of(const Args& args, const ExpertTile& tile, Shared& shared) {
    if constexpr (kIsMixed) {
      const int own = WeightRows<Spec>::own();
      // Narrow gates and up projections are one tensor.
      return WeightRows<Spec>::row(args.weights[0].view, tile.expert,
                                   weights_row(args, own % 2, column(args, tile, own)),
                                   shared.scales[kTile.m + own]);
    } else {
      return ListedRows{&shared.rows[kTile.m], args.a.depth, args.weights[0].view.k_stride};
    }
  }

  CK_TILE_DEVICE static void store(const Args& args, const typename Loop::Sums& sums, int first_col,
                                   Shared& shared) {
    Staging::drain(sums, shared.staging, [&](Coord at, const typename Staging::Run& run) {
      const int pair = shared.pairs[at.row];
      if (pair < 0) return;
      const auto x = generate<8>([&](int i) {
        return run[i] * shared.scales[at.row] * shared.scales[kTile.m + at.col + i] +
               shared.biases[at.col + i];
      });
      if (!args.gated) return store_run<Output>(args.c, {pair, first_col + at.col}, x);
      with_gate(args, [&](auto gate) {
        store_run<Output>(args.c, {pair, first_col + at.col / 2},
                          generate<4>([&](int i) { return gate(x[2 * i], x[2 * i + 1]); }));
      });
    });
  }
};

}  // namespace ck_tile
