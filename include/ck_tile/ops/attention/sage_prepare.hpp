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

  /// The keys' centre need not be exact, so it comes from every so many of them. An odd number
  /// seldom meets a period of the input.
  CK_TILE_DEVICE static int sampling(const SageOperand& operand, Range used) {
    constexpr int kEnough = 2048;
    return operand.role == SageOperand::Role::key ? max(used.end - used.begin, 0) / kEnough | 1 : 1;
  }
  /// The numbers of the samples that lie within `used`.
  CK_TILE_DEVICE static Range samples(Range used, int sampling) {
    return {ceil_div(used.begin, sampling), ceil_div(used.end, sampling)};
  }

  /// It skips what is not finite, which would spoil the rows that cannot see it.
  CK_TILE_DEVICE static float summarize(bool sums, float so_far, float value) {
    const float finite = arch::abs(value) < kInfinity<float> ? value : 0;
    const float sum = so_far + finite;
    const float largest = arch::max_number(so_far, arch::abs(finite));
    return sums ? sum : largest;
  }
};

}  // namespace detail

/// A block takes one strip of features of one part of a head's keys or values.
template <DataType Float8>
struct SageStatistics {
  using Patch = detail::SagePatch<Float8>;
  using Args = SagePrepareArgs;
  static constexpr int kThreads = Patch::kThreads;
  static constexpr int kMinBlocks = 3;
  using Shared = Array<Array<float, Args::kStrip>, kThreads / Patch::kStripThreads>;

  CK_TILE_DEVICE static void run(const Args& args, Shared& shared) {
    arch::await_earlier_kernels();
    int sequence = args.first_tile + arch::block_id();
    const int strip = args.strips.peel(sequence) * Args::kStrip;
    const int part = args.parts.peel(sequence);
    const bool is_key = sequence % 2 != 0;
    const SageOperand& operand = args.operands[sequence % 2];
    sequence /= 2;
    const int head = operand.partition.bundles.peel(sequence);
    const Span span = Span::of(operand.partition.rows, sequence);
    const Range seen = Patch::used(args, operand, sequence, span.count);
    const int sampling = Patch::sampling(operand, seen);
    const Range used = Patch::samples(seen, sampling);

    Array<float, Patch::kFeatures> summary{};
    const auto parts = static_cast<int>(args.parts.value);
    for (int first = part + Patch::number() * Patch::kTokens * parts; first < used.end;
         first += SageOperand::kTileTokens * parts) {
      const auto rows = generate<Patch::kTokens>([&](int t) {
        const int sample = first + t * parts;
        return used.has(sample) ? operand.from.row(span.batch, head, span.start + sample * sampling)
                                : nullptr;
      });
      const auto values = Patch::load(operand, rows, strip + Patch::first_feature());
      CK_TILE_UNROLL
      for (int t = 0; t < Patch::kTokens; ++t)
        summary = zip([&](float a, float b) { return Patch::summarize(is_key, a, b); }, summary,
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
      total = Patch::summarize(is_key, total, shared[i][feature]);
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
  static constexpr int kMinBlocks = 3;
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
    // The rows travel while the statistics are read.
    const int line = Patch::first_feature() / Patch::kFeatures * Args::kStrip;
    CK_TILE_UNROLL
    for (int t = 0; t < Patch::kTokens; ++t) {
      if (operand.is_packed && rows[t] != nullptr && line < operand.features)
        arch::prefetch_line(rows[t] + line * operand.from.feature_stride);
    }
    shared[arch::thread_id()] = adjustment(args, operand, work, used, arch::thread_id());
    arch::block_barrier();

    const auto adjusted = [&](int feature) {
      const auto by = generate<Patch::kFeatures>([&](int e) { return shared[feature + e]; });
      const typename Patch::Values given = Patch::load(operand, rows, feature);
      // Adding x * 0 turns an infinity into NaN, where the conversion would saturate it.
      if (operand.role == Role::value)
        return zip([&](const auto& values) { return values * Array<float, 1>{0} + values * by; },
                   given);
      return zip(
          [&](const auto& values, const char* row) {
            return values - by * Array<float, 1>{row == nullptr ? 0.0F : 1.0F};
          },
          given, rows);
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
    char* const to =
        transposes ? transposed_place(operand, work, features) : place_of(operand, work, tokens[0]);
    CK_TILE_ROLLED
    for (int feature = Patch::first_feature(); feature < features; feature += Args::kStrip) {
      const typename Patch::Values values = adjusted(feature);
      if (transposes) {
        store_transposed(to + feature * SageOperand::kTileTokens, values);
      } else {
        store(operand, to + feature, work.rows - tokens[0], values, factor);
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
    const bool is_key = operand.role == Role::key;
    const float* const first =
        &operand.statistics.at<float>(work.sequence, work.bundle, 0, feature);
    const auto parts = generate<Args::kMostParts>(
        [&](int i) { return i < args.parts.value ? first[i * operand.features] : 0; });
    Array<float, Args::kClasses> classes{};
    CK_TILE_UNROLL
    for (int i = 0; i < parts.kSize; ++i) {
      float& own = classes[i % Args::kClasses];
      own = Patch::summarize(is_key, own, parts[i]);
    }
    float total = 0;
    CK_TILE_UNROLL
    for (int i = 0; i < Args::kClasses; ++i) total = Patch::summarize(is_key, total, classes[i]);
    const int count = used.end - used.begin;
    if (is_key)
      return count < Args::kClasses
                 ? total / static_cast<float>(max(count, 1))
                 : median_of_means(classes, Patch::samples(used, Patch::sampling(operand, used)));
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

  /// Of the first of a patch's queries or keys.
  CK_TILE_DEVICE static char* place_of(const SageOperand& operand, const TileWork& work,
                                       int token) {
    if (!operand.is_tiled) return work.row_in(operand.to, {work.bundle, token});
    const int lane = (token - work.first_row) / SageOperand::kLaneTokens;
    const int n = token % SageOperand::kLaneTokens;
    return operand.to.row(work.span.batch, work.bundle,
                          tile_of(work) * SageOperand::kTileTokens + n / 2 * 8 + lane * 2);
  }
  /// Of the patch's values in their first feature.
  CK_TILE_DEVICE static char* transposed_place(const SageOperand& operand, const TileWork& work,
                                               int features) {
    return operand.to.row(work.span.batch, work.bundle, 0) +
           int64_t{tile_of(work)} * features * SageOperand::kTileTokens +
           Patch::number() * Patch::kTokens;
  }

  /// Stores the first `tokens` of the patch.
  CK_TILE_DEVICE static void store(const SageOperand& operand, char* to, int tokens,
                                   const typename Patch::Values& values, float factor) {
    const auto row_bytes = static_cast<int>(operand.to.token_stride);
    const int pair_bytes = (operand.is_tiled ? 8 : 2) * row_bytes;
    // Adding this leaves the nearest integer in the lowest bits.
    constexpr float kRounder = 0x1.8p23F;
    CK_TILE_UNROLL
    for (int t = 0; t < Patch::kTokens; ++t) {
      if (t >= tokens) break;
      const auto scaled = values[t] * Array<float, 1>{factor};
      const auto whole = bit_cast<Array<Chunk, 2>>(scaled + Array<float, 1>{kRounder});
      const auto lowest_bytes = [](Chunk x) {
        return arch::pick_bytes(arch::pick_bytes(x[0], x[1], 0x40),
                                arch::pick_bytes(x[2], x[3], 0x40), 0x5410);
      };
      *reinterpret_cast<Bytes<Patch::kFeatures>*>(to + (t / 2 * pair_bytes + t % 2 * row_bytes)) =
          operand.to_type == DataType::i8 ? zip(lowest_bytes, whole)
                                          : pack_bounded<scalar_t<Float8>>(scaled);
    }
  }

  CK_TILE_DEVICE static void store_transposed(char* to, const typename Patch::Values& values) {
    CK_TILE_UNROLL
    for (int e = 0; e < Patch::kFeatures; ++e) {
      *reinterpret_cast<uint32_t*>(to + e * SageOperand::kTileTokens) =
          pack_bounded<scalar_t<Float8>>(
              generate<Patch::kTokens>([&](int t) { return values[t][e]; }))[0];
    }
  }
};

}  // namespace ck_tile
