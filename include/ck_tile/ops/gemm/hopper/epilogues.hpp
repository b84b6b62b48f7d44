// The epilogues of the Hopper GEMM that work on its accumulators. Each is made before the K loop,
// when it starts to fetch its tensors, and `finish`es the tile after it. `Spec` is `as_computed`.
#pragma once

#include "ck_tile/ops/epilogue/common.hpp"
#include "ck_tile/ops/epilogue/listed.hpp"
#include "ck_tile/ops/gemm/hopper/fragment.hpp"

namespace ck_tile {

struct OnlyStore {
  CK_TILE_DEVICE OnlyStore(const HopperProblem& /*problem*/, const WarpTile& /*tile*/) {}

  template <class Accumulators, class Problem, class Store>
  CK_TILE_DEVICE void finish(Accumulators& acc, const Problem& problem, const WarpTile& tile,
                             Store& store) const {
    store.store(acc, problem, tile);
  }
};

/// Each part of the common epilogue is one pass over the registers, behind a uniform branch.
template <GemmSpec Spec>
class CommonOnAccumulators {
  static constexpr HopperLayout kLayout{Spec};
  static constexpr int kBands = kLayout.bands;
  /// The accumulators of a band that are stored. A gated kernel has as many again.
  static constexpr int kStored = kLayout.block.n / 2;
  static constexpr int kLongestVector = max(kLayout.width(), 16 * kBands);
  static constexpr bool kTakesResidual = takes_residual(Spec);
  using Args = CommonEpilogueArgs;
  using Accumulators = HopperAccumulators<Spec>;
  using Output = scalar_t<Spec.types.c>;

 public:
  /// Only the bias waits in registers: the largest tiles leave room for no more.
  CK_TILE_DEVICE CommonOnAccumulators(const HopperProblem& problem, const WarpTile& tile) {
    const Args& args = problem.common;
    if (!args.is_present) return;
    if (args.bias.data != nullptr) bias_ = load<Output, kLongestVector>(args.bias, tile);
    if (kTakesResidual && args.residual.data != nullptr)
      prefetch_rows<Spec>(args.residual, sizeof(Output), tile);
    if (const DView& scale = args.scales[Args::kByRow]; scale.data != nullptr)
      arch::prefetch_line(element(scale, tile, tile.row(lane())));
    if (const DView& scale = args.scales[Args::kByColumn]; scale.data != nullptr)
      arch::prefetch_line(element(scale, tile, column(tile, 8 * lane() % kLayout.width())));
  }

  template <class Problem, class Store>
  CK_TILE_DEVICE void finish(Accumulators& acc, const Problem& problem, const WarpTile& tile,
                             Store& store) const {
    if (const Args& args = problem.common; args.is_present) {
      scale_and_add_bias(acc, args, tile);
      if (kTakesResidual && args.residual.data != nullptr) add_residual(acc, args, tile);
      detail::with_activation(args, [&](auto activate) {
        for_each_accumulator<kBands, kStored>(
            [&](int band, int i) { acc[band][i] = activate(acc[band][i]); });
      });
    }
    if constexpr (Spec.gated) {
      for_each_accumulator<kBands, kStored>(
          [&](int band, int i) { acc[band][i] *= acc[band][kStored + i]; });
    }
    // Otherwise the compiler would copy them into pairs in each of the branches above.
    pin_all(acc);
    store.store(acc, problem, tile);
  }

 private:
  /// Otherwise what follows from it would keep its registers through the K loop.
  CK_TILE_DEVICE static int lane() {
    return arch::opaque(arch::thread_id()) & (arch::kWaveSize - 1);
  }

  CK_TILE_DEVICE static int column(const WarpTile& tile, int i) {
    return Spec.gated && i >= kLayout.block.n ? tile.end.col + tile.column(i - kLayout.block.n)
                                              : tile.column(i);
  }

  CK_TILE_DEVICE static const char* element(const DView& vector, const WarpTile& tile, int index) {
    const int size = vector.type == DataType::f32 ? 4 : 2;
    char* first = bit_cast<char*>(vector.data) + tile.batch * vector.batch_stride * size;
    return arch::advance(
        first, index,
        static_cast<int>(vector.col_stride != 0 ? vector.col_stride : vector.row_stride) * size);
  }

  /// The part of a vector, along rows or columns, that meets the warp's accumulators.
  template <class Stored, int Count>
  CK_TILE_DEVICE static Dealt<Count, uint32_t> load(const DView& vector, const WarpTile& tile) {
    const int first = lane();
    const bool by_column = vector.col_stride != 0;
    return {generate<Dealt<Count>::kHeld>([&](int held) {
      const int i = first + held * arch::kWaveSize;
      return detail::load_bits<Stored>(
          element(vector, tile, by_column ? column(tile, i) : tile.row(i)));
    })};
  }

  template <int Count>
  CK_TILE_DEVICE static Dealt<Count> upcast(Dealt<Count, uint32_t> bits, const DView& vector,
                                            const WarpTile& tile, float factor) {
    if (detail::is_wider_than<Output>(vector)) bits = load<float, Count>(vector, tile);
    return {
        zip([&](uint32_t each) { return factor * detail::from_bits<Output>(each, vector.type); },
            bits.held)};
  }

  CK_TILE_DEVICE void scale_and_add_bias(Accumulators& acc, const Args& args,
                                         const WarpTile& tile) const {
    if (const DView& scale = args.scales[Args::kByColumn]; scale.data != nullptr) {
      upcast(load<Output, kLayout.width()>(scale, tile), scale, tile, 1)
          .each_column(acc, [](float& x, float factor) { x *= factor; });
    }
    const DView& row_scale = args.scales[Args::kByRow];
    const bool has_column_bias = args.bias.col_stride != 0;
    const bool has_row_bias = args.bias.data != nullptr && !has_column_bias;
    const auto bias = upcast(bias_, args.bias, tile, args.bias_factor);
    if (row_scale.data != nullptr || has_row_bias || args.alpha != 1) {
      auto factors = Dealt<16 * kBands>::of([&](int /*i*/) { return args.alpha; });
      if (row_scale.data != nullptr)
        factors = upcast(load<Output, 16 * kBands>(row_scale, tile), row_scale, tile, args.alpha);
      CK_TILE_UNROLL
      for (int band = 0; band < kBands; ++band) {
        const Array<float, 2> factor = factors.of_rows(band);
        // Adding -0 changes no value, and not even the sign of a zero.
        const Array<float, 2> addend = has_row_bias ? bias.of_rows(band) : repeat<2>(-0.0F);
        CK_TILE_UNROLL
        for (int i = 0; i < kLayout.width() / 2; ++i)
          acc[band][i] = acc[band][i] * factor[i / 2 % 2] + addend[i / 2 % 2];
      }
    }
    if (has_column_bias) bias.each_column(acc, [](float& x, float addend) { x += addend; });
  }

  CK_TILE_DEVICE static void add_residual(Accumulators& acc, const Args& args,
                                          const WarpTile& tile) {
    constexpr DAccess kHow = Spec.config.swap ? DAccess::any : DAccess::pairs;
    const MatrixFragment<Output, kHow, kBands> residual(args.residual, tile);
    for_each_accumulator<kBands, kStored, 2>([&](int band, int i) {
      const auto pair = convert<float>(residual.pair(band, i));
      acc[band][i] += args.beta * pair[0];
      acc[band][i + 1] += args.beta * pair[1];
    });
  }

  Dealt<kLongestVector, uint32_t> bias_{};
};

namespace detail {

template <bool Swapped, class... Fragments>
struct DFragments {
  CK_TILE_DEVICE DFragments(const DView* /*ds*/, const WarpTile& /*tile*/) {}
  template <class Real>
  CK_TILE_DEVICE void read(int /*band*/, int /*i*/, Array<Real, 2>* /*to*/) const {}
};

template <bool Swapped, class First, class... Rest>
struct DFragments<Swapped, First, Rest...> {
  First first;
  DFragments<Swapped, Rest...> rest;

  CK_TILE_DEVICE DFragments(const DView* ds, const WarpTile& tile)
      : first(Swapped ? ds->transposed() : *ds, tile), rest(ds + 1, tile) {}
  template <class Real>
  CK_TILE_DEVICE void read(int band, int i, Array<Real, 2>* to) const {
    *to = convert_saturating<Real>(first.pair(band, i));
    rest.read(band, i, to + 1);
  }
};

}  // namespace detail

/// Any chain of steps, unrolled. `Source::chain(problem)` gives it, and there is a `How` for each
/// D.
template <GemmSpec Spec, class Source, DAccess... How>
struct ChainOnAccumulators {
  template <class Problem>
  CK_TILE_DEVICE ChainOnAccumulators(const Problem& problem, const WarpTile& tile) {
    if constexpr (!Spec.config.swap && sizeof...(How) > 0) {
      const auto chain = Source::chain(problem.extra);
      CK_TILE_UNROLL
      for (int i = 0; i < chain.kDs; ++i)
        prefetch_rows<Spec>(chain.d(i), size_of(chain.d(i).type), tile);
    }
  }

  template <class Sum, int Count, int Bands, class Problem, class Store>
  CK_TILE_DEVICE void finish(Array<Array<Sum, Count>, Bands>& acc, const Problem& problem,
                             const WarpTile& tile, Store& store) const {
    // Results take the accumulators' place, where integers would lose their fractions.
    if constexpr (is_same_v<Sum, int> && !is_same_v<Output, int> && !is_same_v<Output, int8_t>) {
      auto floats = zip([](const Array<Sum, Count>& band) { return convert<float>(band); }, acc);
      apply_and_store(floats, problem, tile, store);
    } else {
      apply_and_store(acc, problem, tile, store);
    }
  }

 private:
  using Output = scalar_t<Spec.types.c>;

  template <class Sum, int Count, int Bands, class Problem, class Store>
  CK_TILE_DEVICE static void apply_and_store(Array<Array<Sum, Count>, Bands>& acc,
                                             const Problem& problem, const WarpTile& tile,
                                             Store& store) {
    using Real = detail::RealOf<Sum, Output>;
    const auto chain = Source::chain(problem.extra);
    const auto fragments = fragments_of<Bands>(chain, tile);
    const auto apply = [&](int band, int i) {
      const Coord next = arch::wgmma_sum_at(arch::lane_id(), i);
      const int row = tile.row(16 * band + next.row);
      const int col = tile.column(next.col);
      const OutputRun run{tile.batch, Spec.config.swap ? col : row, Spec.config.swap ? row : col,
                          col + 1 < tile.end.col ? 2 : 1, Spec.config.swap};
      const auto x = convert_saturating<Real>(Array<Sum, 2>{acc[band][i], acc[band][i + 1]});
      Array<Array<Real, 2>, max<int>(sizeof...(How), 1)> ds{};
      fragments.read(band, i, &ds[0]);
      const auto y = chain.apply(x, run, ds);
      // Integers saturate here, so that the store's conversion changes nothing.
      using Rounded = conditional_t<is_same_v<Sum, int>, Output, Sum>;
      const auto results = convert_as<Rounded>(Source::to_integer(problem.extra), y);
      acc[band][i] = results[0];
      acc[band][i + 1] = results[1];
    };
    // All at once, the assembler would load more Ds than there are registers for.
    store.store(acc, problem, tile, apply);
  }

  template <int Bands, class Sequence, class... DTypes>
  CK_TILE_DEVICE static auto fragments_of(const Chain<Sequence, DTypes...>& chain,
                                          const WarpTile& tile) {
    return detail::DFragments<Spec.config.swap, MatrixFragment<DTypes, How, Bands>...>(&chain.ds[0],
                                                                                       tile);
  }
};

}  // namespace ck_tile
