// The score steps, one for each `Scoring`. A step is made for a lane's queries, and has:
//   Softmax                        what turns its scores into weights
//   factor(args)                   its factor
//   kHidden                        the score of a key that is masked
//   score(args, sums, step)        scores from products
//   thin(args, weights, first_key) changes weights after they were summed
//   finish(args, work, query, features, values) changes results
#pragma once

#include "ck_tile/ops/attention/bias.hpp"
#include "ck_tile/ops/attention/config.hpp"
#include "ck_tile/ops/attention/dropout.hpp"
#include "ck_tile/ops/attention/mask.hpp"
#include "ck_tile/ops/attention/softmax.hpp"

namespace ck_tile {

/// One step of keys.
struct KeyStep {
  int first_key;
  bool may_lack_page;
  /// False where the bias is known to be 0.
  bool may_have_bias;
  /// If the bias is staged: a lane's values, two to a word, in the type of the queries.
  const uint32_t* bias_pairs = nullptr;
};

/// What a lane knows of its rows.
struct LaneQueries {
  const TileWork& work;
  const Span& keys;
  PerSlot<Query> queries;
  /// That of the first step.
  int first_key;
};

/// `T` is the type of the weights.
template <class T>
struct PlainScores {
  using Softmax = OnlineSoftmax<is_same_v<T, half_t> ? 14 : -2>;
  static constexpr float kHidden = -kInfinity<float>;

  CK_TILE_DEVICE PlainScores(const AttentionArgs& /*args*/, const LaneQueries& /*lane*/) {}

  CK_TILE_DEVICE static float factor(const AttentionArgs& args) { return args.scale * kLog2E; }
  template <int N>
  CK_TILE_DEVICE static Array<float, N> score(const AttentionArgs& /*args*/,
                                              const Array<float, N>& sums, KeyStep /*step*/) {
    return sums;
  }
  template <int N>
  CK_TILE_DEVICE static void thin(const AttentionArgs& /*args*/, Array<float, N>& /*weights*/,
                                  int /*first_key*/) {}
  template <int N>
  CK_TILE_DEVICE static void finish(const AttentionArgs& /*args*/, const TileWork& /*work*/,
                                    Query /*query*/, const Array<int, N>& /*features*/,
                                    Array<float, N>& /*values*/) {}
};

/// Adds the bias.
template <class T>
class BiasedScores : public PlainScores<T> {
 public:
  CK_TILE_DEVICE BiasedScores(const AttentionArgs& args, const LaneQueries& lane)
      : PlainScores<T>(args, lane), lane_(lane) {}

 protected:
  /// If it `Hides`, the bias may be boolean, and one of -infinity replaces the score, which may be
  /// NaN.
  template <bool Hides, int N>
  CK_TILE_DEVICE void add_bias(const AttentionArgs& args, Array<float, N>& scores,
                               KeyStep step) const {
    if (args.bias.data == nullptr || !step.may_have_bias) return;
    const int key = step.first_key + Fragment::lane_column();
    const int keys = min(args.bias_keys, lane_.keys.count);
    const auto rows =
        zip([&](Query query) { return lane_.work.row_in(args.bias, query); }, lane_.queries);
    const auto add_pairs = [&](auto pair_at) {
      CK_TILE_UNROLL
      for (int i = 0; i < N; i += 2) {
        const Array<float, 2> pair = as_bias(pair_at(i));
        CK_TILE_UNROLL
        for (int j = 0; j < 2; ++j)
          scores[i + j] = Hides && pair[j] == -kInfinity<float> ? pair[j] : scores[i + j] + pair[j];
      }
    };
    const auto add = [&]<class Stored>(Stored /*any*/) {
      constexpr int kKeys = N / Fragment::kSums * Fragment::kSize;
      if (Fragment::column(1) == 1 && args.bias_in_pairs && step.first_key + kKeys <= keys) {
        // Each load is then a constant away from its row's first.
        return add_pairs([&](int i) {
          const char* first = rows[Fragment::slot(i)] + int64_t{key} * sizeof(Stored);
          using Pair = Bytes<2 * sizeof(Stored)>;
          return bit_cast<Array<Stored, 2>>(
              Pair{reinterpret_cast<const Pair*>(first)[Fragment::column(i) / 2]});
        });
      }
      add_pairs([&](int i) {
        return generate<2>([&](int j) {
          const int at = key + Fragment::column(i + j);
          return at < keys ? args.bias.feature<Stored>(rows[Fragment::slot(i)], at) : Stored{};
        });
      });
    };
    if constexpr (Hides) {
      with_bias_type<T>(args.bias_type, add);
    } else {
      add(T{});
    }
  }

  LaneQueries lane_;
};

template <class T>
class AdjustedScores : public BiasedScores<T> {
 public:
  using BiasedScores<T>::BiasedScores;

  CK_TILE_DEVICE static float factor(const AttentionArgs& /*args*/) { return kLog2E; }

  template <int N>
  CK_TILE_DEVICE Array<float, N> score(const AttentionArgs& args, const Array<float, N>& sums,
                                       KeyStep step) const {
    const Array<float, N> scores = biased(args, sums, step);
    if (args.slopes.data == nullptr) return scores;
    const int offset = args.slopes_bottom_right ? lane_.keys.count - lane_.work.span.count : 0;
    const auto slopes =
        zip([&](Query query) { return args.slopes.at<float>(lane_.work.sequence, query.head, 0); },
            lane_.queries);
    return generate<N>([&](int i) {
      const int slot = Fragment::slot(i);
      const int ahead =
          lane_.queries[slot].token + offset - step.first_key - Fragment::lane_column();
      return scores[i] - slopes[slot] * arch::abs(static_cast<float>(ahead) -
                                                  static_cast<float>(Fragment::column(i)));
    });
  }

  template <int N>
  CK_TILE_DEVICE void thin(const AttentionArgs& args, Array<float, N>& weights,
                           int first_key) const {
    if (args.dropout.threshold == 0xff) return;
    constexpr int kHeld = Fragment::kSums / Fragment::kSlots;
    CK_TILE_UNROLL
    for (int run = 0; run < N / kHeld; ++run) {
      const int slot = run % Fragment::kSlots;
      const int square = run / Fragment::kSlots;
      const DropoutBytes bytes(args.dropout, lane_.work.sequence, lane_.queries[slot],
                               first_key + square * Fragment::kSize);
      CK_TILE_UNROLL
      for (int n = 0; n < kHeld; ++n) {
        const int i = Fragment::index(slot, n);
        if (bytes[Fragment::lane_column() + Fragment::column(i)] > args.dropout.threshold)
          weights[square * Fragment::kSums + i] = 0;
      }
    }
  }

  template <int N>
  CK_TILE_DEVICE static void finish(const AttentionArgs& args, const TileWork& /*work*/,
                                    Query /*query*/, const Array<int, N>& /*features*/,
                                    Array<float, N>& values) {
    values = values * Array<float, 1>{args.gain};
  }

 private:
  template <int N>
  CK_TILE_DEVICE Array<float, N> biased(const AttentionArgs& args, const Array<float, N>& sums,
                                        KeyStep step) const {
    if constexpr (sizeof(T) == 2) {
      if (step.bias_pairs != nullptr && step.may_have_bias && args.bias_is_staged) {
        const float scale = args.scale;
        return generate<N>([&](int i) {
          const float bias = as_bias(bit_cast<Array<T, 2>>(step.bias_pairs[i / 2]))[i % 2];
          const float score = arch::fma(sums[i], scale, bias);
          return bias == -kInfinity<float> ? bias : score;
        });
      }
    }
    auto scores = sums * Array<float, 1>{args.scale};
    if (args.soft_cap > 0) {
      const float inverse = arch::reciprocal(args.soft_cap);
      scores = zip([&](float x) { return args.soft_cap * arch::tanh(x * inverse); }, scores);
    }
    this->template add_bias<true>(args, scores, step);
    return scores;
  }

  using BiasedScores<T>::lane_;
};

template <class T>
struct LinearScores : BiasedScores<T> {
  using Softmax = NoSoftmax;
  static constexpr float kHidden = 0;
  using BiasedScores<T>::BiasedScores;

  template <int N>
  CK_TILE_DEVICE Array<float, N> score(const AttentionArgs& args, Array<float, N> sums,
                                       KeyStep step) const {
    this->template add_bias<false>(args, sums, step);
    return zip([&](float x) { return args.relu && x < 0 ? 0 : x; }, sums);
  }

  template <int N>
  CK_TILE_DEVICE static void finish(const AttentionArgs& args, const TileWork& work, Query query,
                                    const Array<int, N>& features, Array<float, N>& values) {
    if (args.addend.data == nullptr) return;
    char* row = work.row_in(args.addend, query);
    values = values +
             convert<float>(zip([&](int at) { return args.addend.feature<T>(row, at); }, features));
  }
};

}  // namespace ck_tile
