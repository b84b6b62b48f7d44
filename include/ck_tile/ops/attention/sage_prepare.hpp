// Prepares SageAttention's inputs: subtracts the keys' centre, which changes no softmax, and
// quantises queries by 4 tokens, keys by 16 tokens and values by feature. Inputs that are quantised
// already are only widened or laid out anew. Keys and values that no query sees become zeros.
#pragma once

#include "ck_tile/ops/attention/mask.hpp"
#include "ck_tile/ops/attention/token_tile.hpp"

namespace ck_tile {
namespace detail {

/// What a thread of either kernel takes at a time: 8 features of 4 tokens. Eight neighbouring
/// threads take a strip of features.
template <DataType Float8>
struct SagePatch {
  static constexpr int kTokens = 4;
  static constexpr int kFeatures = 8;
  static constexpr int kStripThreads = SagePrepareArgs::kStrip / kFeatures;
  static constexpr int kThreads = SageOperand::kTileTokens / kTokens * kStripThreads;
  using Values = Array<Array<float, kFeatures>, kTokens>;

  CK_TILE_DEVICE static int first_feature() {
    return arch::thread_id() % kStripThreads * kFeatures;
  }
  CK_TILE_DEVICE static int number() { return arch::thread_id() / kStripThreads; }

  /// Null rows, and features past the end, give 0.
  CK_TILE_DEVICE static Values load(const SageOperand& operand, const Array<char*, kTokens>& rows,
                                    int feature) {
    const auto as = [&]<class T>(T /*any*/) {
      using Piece = Array<T, kFeatures>;
      const Features all{operand.features, operand.from.feature_stride, operand.from_int4};
      const auto gather = [&](const char* row) {
        return bit_cast<Bytes<sizeof(Piece)>>(
            generate<kFeatures>([&](int e) { return all.of<T>(row, feature + e); }));
      };
      const auto whole = [&](const char* row) {
        Bytes<sizeof(Piece)> piece{};
        if (row != nullptr && feature < operand.features)
          piece = reinterpret_cast<const decltype(piece)*>(row)[feature / kFeatures];
        return piece;
      };
      return zip([](auto piece) { return convert<float>(bit_cast<Piece>(piece)); },
                 operand.is_packed ? zip(whole, rows) : zip(gather, rows));
    };
    if (operand.from_type == DataType::bf16) return as(bf16_t{});
    if (operand.from_type == DataType::f16) return as(half_t{});
    return operand.from_type == DataType::i8 ? as(int8_t{}) : as(scalar_t<Float8>{});
  }

  /// The tokens of a sequence that matter.
  CK_TILE_DEVICE static Range used(const SagePrepareArgs& args, const SageOperand& operand,
                                   int sequence, int tokens) {
    if (operand.role == SageOperand::Role::query) return {0, tokens};
    const int queries = Span::of(args.operands[2].partition.rows, sequence).count;
    return KeyMask(args.mask, queries, tokens).seen_by_any(0, queries - 1);
  }

  /// It skips what is not finite, which would spoil the rows that cannot see it.
  CK_TILE_DEVICE static float summarize(const SageOperand& operand, float so_far, float value) {
    if (!(arch::abs(value) < kInfinity<float>)) return so_far;
    if (operand.role == SageOperand::Role::key) return so_far + value;
    return arch::max_number(so_far, arch::abs(value));
  }
};

}  // namespace detail

/// A block takes one strip of features of one part of a head's keys or values.
template <DataType Float8>
struct SageStatistics {
  using Patch = detail::SagePatch<Float8>;
  using Args = SagePrepareArgs;
  static constexpr int kThreads = Patch::kThreads;
  using Shared = Array<Array<float, Args::kStrip>, kThreads / Patch::kStripThreads>;

  CK_TILE_DEVICE static void run(const Args& args, Shared& shared) {
    arch::await_earlier_kernels();
    int sequence = args.first_tile + arch::block_id();
    const int strip = args.strips.peel(sequence) * Args::kStrip;
    const int part = args.parts.peel(sequence);
    const SageOperand& operand = args.operands[sequence % 2];
    sequence /= 2;
    const int head = operand.partition.bundles.peel(sequence);
    const Span span = Span::of(operand.partition.rows, sequence);
    const Range used = Patch::used(args, operand, sequence, span.count);

    Array<float, Patch::kFeatures> summary{};
    const auto parts = static_cast<int>(args.parts.value);
    for (int first = part + Patch::number() * Patch::kTokens * parts; first < used.end;
         first += SageOperand::kTileTokens * parts) {
      const auto rows = generate<Patch::kTokens>([&](int t) {
        const int token = first + t * parts;
        return used.has(token) ? operand.from.row(span.batch, head, span.start + token) : nullptr;
      });
      const auto values = Patch::load(operand, rows, strip + Patch::first_feature());
      CK_TILE_UNROLL
      for (int t = 0; t < Patch::kTokens; ++t)
        summary = zip([&](float a, float b) { return Patch::summarize(operand, a, b); }, summary,
                      values[t]);
    }
    CK_TILE_UNROLL
    for (int e = 0; e < Patch::kFeatures; ++e)
      shared[Patch::number()][Patch::first_feature() + e] = summary[e];
    arch::block_barrier();

    const int feature = arch::thread_id();
    if (feature >= min(Args::kStrip, operand.features - strip)) return;
    float total = 0;
    for (int i = 0; i < Shared::kSize; ++i)
      total = Patch::summarize(operand, total, shared[i][feature]);
    operand.statistics.template at<float>(sequence, head, part, strip + feature) = total;
  }
};

/// A block takes one tile of one operand.
template <DataType Float8>
struct SageQuantize {
  using Patch = detail::SagePatch<Float8>;
  using Role = SageOperand::Role;
  using Args = SagePrepareArgs;
  static constexpr int kThreads = Patch::kThreads;
  /// For each feature, what is subtracted from keys, or what values are multiplied by.
  using Shared = Array<float, kThreads>;

  CK_TILE_DEVICE static void run(const Args& args, Shared& shared) {
    arch::await_earlier_kernels();
    int tile = args.first_tile + arch::block_id();
    int which = 0;
    while (tile >= args.operands[which].partition.count)
      tile -= args.operands[which++].partition.count;
    const SageOperand& operand = args.operands[which];
    const TileWork work = TileWork::of(operand.partition, tile);
    if (work.is_empty()) return;
    const Range used = Patch::used(args, operand, work.sequence, work.rows);
    shared[arch::thread_id()] = adjustment(args, operand, work, used, arch::thread_id());
    arch::block_barrier();

    const bool transposes = operand.is_tiled && operand.role == Role::value;
    const auto tokens = generate<Patch::kTokens>([&](int t) {
      // Four of Hopper's lanes take turns, with four weights each.
      const int n = Patch::number();
      return work.first_row + t +
             (transposes ? n % 4 * SageOperand::kLaneTokens + n / 4 * 4 : n * Patch::kTokens);
    });
    const auto rows = zip(
        [&](int token) {
          return used.has(token) ? work.row_in(operand.from, {work.bundle, token}) : nullptr;
        },
        tokens);
    const auto adjusted = [&](int feature) {
      const auto by = generate<Patch::kFeatures>([&](int e) { return shared[feature + e]; });
      return zip(
          [&](const Array<float, Patch::kFeatures>& values, const char* row) {
            // Adding x * 0 turns an infinity into NaN, where the conversion would saturate it.
            return operand.role == Role::value
                       ? values * by + values * Array<float, 1>{0}
                       : values - by * Array<float, 1>{row == nullptr ? 0.0F : 1.0F};
          },
          Patch::load(operand, rows, feature), rows);
    };

    const int features = round_up(operand.features, kChunkBytes);
    float factor = 1;
    if (operand.role != Role::value && operand.scales.data != nullptr) {
      float largest = 0;
      CK_TILE_ROLLED
      for (int feature = Patch::first_feature(); feature < features; feature += Args::kStrip) {
        const auto values =
            bit_cast<Array<float, Patch::kTokens * Patch::kFeatures>>(adjusted(feature));
        CK_TILE_UNROLL
        for (int i = 0; i < values.kSize; ++i)
          largest = arch::max_or_nan(largest, arch::abs(values[i]));
      }
      factor = share_scale(operand, work, tokens[0], largest);
    }
    CK_TILE_ROLLED
    for (int feature = Patch::first_feature(); feature < features; feature += Args::kStrip) {
      const typename Patch::Values values = adjusted(feature);
      if (transposes) {
        store_transposed(operand, work, feature, features, values);
      } else {
        store(operand, zip([&](int token) { return place_of(operand, work, token); }, tokens),
              feature, values, factor);
      }
    }
  }

 private:
  /// Whatever is smaller is as good as 0, and its inverse would overflow.
  static constexpr float kLeastScaled = 0x1p-100F;

  CK_TILE_DEVICE static float adjustment(const Args& args, const SageOperand& operand,
                                         const TileWork& work, Range used, int feature) {
    if (operand.statistics.data == nullptr || feature >= operand.features)
      return operand.role == Role::value ? 1 : 0;
    Array<float, Args::kClasses> classes{};
    for (int first = 0; first < args.parts.value; first += Args::kClasses) {
      classes = generate<Args::kClasses>([&](int i) {
        return Patch::summarize(
            operand, classes[i],
            operand.statistics.at<float>(work.sequence, work.bundle, first + i, feature));
      });
    }
    float total = 0;
    CK_TILE_UNROLL
    for (int i = 0; i < Args::kClasses; ++i) total = Patch::summarize(operand, total, classes[i]);
    const int count = used.end - used.begin;
    if (operand.role == Role::key)
      return count < Args::kClasses ? total / static_cast<float>(max(count, 1))
                                    : median_of_means(classes, used);
    if (work.first_row == 0)
      operand.scales.at<float>(work.sequence, work.bundle, 0, feature) = total / operand.limit;
    return operand.limit / arch::max_number(total, kLeastScaled);
  }

  CK_TILE_DEVICE static float median_of_means(const Array<float, Args::kClasses>& sums,
                                              Range used) {
    static_assert(Args::kClasses == 5);
    const auto x = generate<Args::kClasses>([&](int i) {
      const auto before = [&](int end) { return (end - i + Args::kClasses - 1) / Args::kClasses; };
      return sums[i] / static_cast<float>(before(used.end) - before(used.begin));
    });
    // Neither the least nor the largest of four can be the median.
    const float low = max(min(x[0], x[1]), min(x[2], x[3]));
    const float high = min(max(x[0], x[1]), max(x[2], x[3]));
    return max(min(low, high), min(max(low, high), x[4]));
  }

  /// Stores the scale of a block of tokens, and returns its inverse.
  CK_TILE_DEVICE static float share_scale(const SageOperand& operand, const TileWork& work,
                                          int token, float largest) {
    const int shift = operand.role == Role::key ? SageOperand::kKeyShift : SageOperand::kQueryShift;
    const int threads = (Patch::kStripThreads << shift) / Patch::kTokens;
    for (int bit = 1; bit < threads; bit *= 2) {
      largest = arch::max_or_nan(largest,
                                 bit_cast<float>(arch::exchange(bit_cast<uint32_t>(largest), bit)));
    }
    if (arch::thread_id() % threads == 0 && token < work.rows) {
      const int block = work.span.first_block(work.sequence, shift) + (token >> shift);
      operand.scales.at<float>(work.span.batch, work.bundle, 0, block) =
          largest < kInfinity<float> ? largest / operand.limit : kNan<float>;
    }
    return operand.limit / arch::max_number(largest, kLeastScaled);
  }

  CK_TILE_DEVICE static int tile_of(const TileWork& work) {
    return work.span.first_block(work.sequence, SageOperand::kTileShift) +
           work.first_row / SageOperand::kTileTokens;
  }

  /// Of a query or a key, or null past the last.
  CK_TILE_DEVICE static char* place_of(const SageOperand& operand, const TileWork& work,
                                       int token) {
    if (token >= work.rows) return nullptr;
    if (!operand.is_tiled) return work.row_in(operand.to, {work.bundle, token});
    const int lane = (token - work.first_row) / SageOperand::kLaneTokens;
    const int n = token % SageOperand::kLaneTokens;
    return operand.to.row(work.span.batch, work.bundle,
                          tile_of(work) * SageOperand::kTileTokens + n / 2 * 8 + lane * 2 + n % 2);
  }

  CK_TILE_DEVICE static void store(const SageOperand& operand,
                                   const Array<char*, Patch::kTokens>& rows, int feature,
                                   const typename Patch::Values& values, float factor) {
    // Adding this leaves the nearest integer in the lowest bits.
    constexpr float kRounder = 0x1.8p23F;
    CK_TILE_UNROLL
    for (int t = 0; t < Patch::kTokens; ++t) {
      if (rows[t] == nullptr) continue;
      const auto scaled = values[t] * Array<float, 1>{factor};
      const auto whole = bit_cast<Array<Chunk, 2>>(scaled + Array<float, 1>{kRounder});
      const auto lowest_bytes = [](Chunk x) {
        return arch::pick_bytes(arch::pick_bytes(x[0], x[1], 0x40),
                                arch::pick_bytes(x[2], x[3], 0x40), 0x5410);
      };
      *reinterpret_cast<Bytes<Patch::kFeatures>*>(rows[t] + feature) =
          operand.to_type == DataType::i8 ? zip(lowest_bytes, whole)
                                          : pack_bounded<scalar_t<Float8>>(scaled);
    }
  }

  CK_TILE_DEVICE static void store_transposed(const SageOperand& operand, const TileWork& work,
                                              int feature, int features,
                                              const typename Patch::Values& values) {
    char* first = operand.to.row(work.span.batch, work.bundle, 0) +
                  (int64_t{tile_of(work)} * features + feature) * SageOperand::kTileTokens;
    CK_TILE_UNROLL
    for (int e = 0; e < Patch::kFeatures; ++e) {
      reinterpret_cast<uint32_t*>(first + e * SageOperand::kTileTokens)[Patch::number()] =
          pack_bounded<scalar_t<Float8>>(
              generate<Patch::kTokens>([&](int t) { return values[t][e]; }))[0];
    }
  }
};

}  // namespace ck_tile
