// The kernels before and after the passes of attention's backward. A few lanes take each row.
#pragma once

#include "ck_tile/ops/attention/backward/args.hpp"
#include "ck_tile/ops/attention/varlen.hpp"

namespace ck_tile {

/// A lane's share of one row, in tensors of `T`.
template <class T>
struct GradientRow {
  static constexpr int kLanes = GradientRowsArgs::kRowLanes;
  static constexpr int kSize = kChunkBytes / sizeof(T);
  using Values = Array<float, kSize>;

  const GradientRowsArgs& args;
  int batch;
  int head;
  int token;

  CK_TILE_DEVICE char* in(const HeadTensor& tensor) const { return tensor.row(batch, head, token); }

  /// Calls `visit(first feature)` for the lane's vectors of the first or the second tensor.
  template <class Visit>
  CK_TILE_DEVICE void for_each_vector(int which, Visit visit) const {
    for (int first = arch::thread_id() % kLanes * kSize; first < args.features[which];
         first += kLanes * kSize)
      visit(first);
  }

  CK_TILE_DEVICE Values load(int which, int first) const {
    const HeadTensor& from = args.from[which];
    using Stored = Array<T, kSize>;
    if (args.is_packed)
      return convert<float>(bit_cast<Stored>(Chunk{from.feature<Chunk>(in(from), first)}));
    return convert<float>(generate<kSize>([&](int i) {
      return first + i < args.features[which] ? from.feature<T>(in(from), first + i) : T{};
    }));
  }

  CK_TILE_DEVICE void store(int which, int first, const Values& values) const {
    const HeadTensor& to = args.to[which];
    const auto rounded = convert<T>(values);
    if (args.is_packed) {
      to.feature<Chunk>(in(to), first) = bit_cast<Chunk>(rounded);
      return;
    }
    CK_TILE_UNROLL
    for (int i = 0; i < kSize; ++i) {
      if (first + i < args.features[which]) to.feature<T>(in(to), first + i) = rounded[i];
    }
  }
};

struct GradientRowsKernel {
  using Args = GradientRowsArgs;
  using Shared = NoSharedMemory;
  static constexpr int kThreads = Args::kThreads;

 protected:
  /// Calls `visit(row, exists)` in all lanes. Rows past the end repeat the last one.
  template <class Visit>
  CK_TILE_DEVICE static void for_each_row(const Args& args, Visit visit) {
    constexpr int kRows = kThreads / Args::kRowLanes;
    CK_TILE_ROLLED
    for (int first = arch::block_id() * kRows; first < args.count;
         first += arch::block_count() * kRows) {
      const int number = first + arch::thread_id() / Args::kRowLanes;
      int batch = min(number, args.count - 1);
      const int inner = args.inner.peel(batch);
      const int outer = args.outer.peel(batch);
      const auto visit_as = [&]<class T>(T /*any*/) {
        visit(GradientRow<T>{args, batch, args.heads_are_inner ? inner : outer,
                             args.heads_are_inner ? outer : inner},
              number < args.count);
      };
      if (args.type == DataType::f16) visit_as(half_t{});
      if (args.type == DataType::bf16) visit_as(bf16_t{});
      if (args.type == DataType::f32) visit_as(float{});
    }
  }

  /// Sequences then overlap. All lanes must call it.
  CK_TILE_DEVICE static bool any_starts_descend(const Args& args) {
    return starts_descend(args.sides[0], args.sequences) ||
           starts_descend(args.sides[1], args.sequences);
  }
};

/// From the result and its gradient, it writes each query's totals. It also resets the counters.
struct PrepareGradients : GradientRowsKernel {
  CK_TILE_DEVICE static void run(const Args& args, Shared& /*shared*/) {
    arch::await_earlier_kernels();
    // If sequences overlap, a tile could wait for one that nobody takes. So no tickets are left.
    const int first_ticket = arch::block_id() == 0 && any_starts_descend(args) ? 1 << 30 : 0;
    for (int64_t i = arch::block_id() * kThreads + arch::thread_id(); i < args.counter_count;
         i += int64_t{arch::block_count()} * kThreads)
      args.counters[i] = i < Args::kTicketCounters ? first_ticket : 0;

    for_each_row(args, [&](const auto& row, bool exists) {
      const auto given = [&](const HeadTensor& tensor) {
        return tensor.data == nullptr ? 0 : *reinterpret_cast<const float*>(row.in(tensor));
      };
      const float log_sum_exp = given(args.log_sum_exp);
      float delta = 0;
      row.for_each_vector(0, [&](int first) {
        const auto products = row.load(0, first) * row.load(1, first);
        CK_TILE_UNROLL
        for (int i = 0; i < products.kSize; ++i) delta += products[i];
      });
      CK_TILE_UNROLL
      for (int bit = 1; bit < Args::kRowLanes; bit *= 2)
        delta += bit_cast<float>(arch::exchange(bit_cast<uint32_t>(delta), bit));
      if (!exists || arch::thread_id() % Args::kRowLanes != 0) return;

      const auto total = [&](int which) -> float& {
        return args.to[0].feature<float>(row.in(args.to[0]), which);
      };
      const auto boost = static_cast<float>(probability_boost(args.type));
      // A query without keys then gets probabilities of 0.
      const float base = log_sum_exp == -kInfinity<float> ? kInfinity<float> : log_sum_exp;
      total(kBase) = args.is_adjusted ? base : arch::fma(base, -kLog2E, boost);
      total(kDelta) = (delta - given(args.dlog_sum_exp)) / (1 << probability_boost(args.type));
      if (args.is_adjusted) total(kExcess) = boost;
    });
  }
};

/// Copies keys, and maybe values, with 0 for NaN, and the largest number for an infinity. A hidden
/// key then adds 0 to the gradient of the queries. One that is seen has made its queries'
/// log-sum-exp NaN, or has the probability 0.
struct CopyFiniteKeys : GradientRowsKernel {
  CK_TILE_DEVICE static void run(const Args& args, Shared& /*shared*/) {
    arch::await_earlier_kernels();
    const float largest = args.type == DataType::f16 ? 65504 : 0x1.fep127F;
    const auto finite = [&](float x) { return x != x ? 0 : max(-largest, min(x, largest)); };
    for_each_row(args, [&](const auto& row, bool exists) {
      for (int which = 0; which < 2 && exists; ++which) {
        row.for_each_vector(which, [&](int first) {
          row.store(which, first, zip(finite, row.load(which, first)));
        });
      }
    });
  }
};

/// Adds the splits of the keys' and the values' gradients, in order.
struct SumGradientSplits : GradientRowsKernel {
  CK_TILE_DEVICE static void run(const Args& args, Shared& /*shared*/) {
    arch::await_earlier_kernels();
    for_each_row(args, [&]<class Row>(const Row& row, bool exists) {
      for (int which = 0; which < 2 && exists; ++which) {
        row.for_each_vector(which, [&](int first) {
          const char* at = row.in(args.from[which]) + first * sizeof(float);
          typename Row::Values sums{};
          for (int split = 0; split < args.splits; ++split) {
            sums = sums + *reinterpret_cast<const decltype(sums)*>(at);
            at += args.split_strides[which];
          }
          row.store(which, first, sums);
        });
      }
    });
  }
};

CK_TILE_DEVICE bool is_in_a_sequence(const SequenceArgs& side, int sequences, int batch,
                                     int token) {
  if (sequences == 0) return false;
  const int sequence = side.starts ? sequence_at(side, sequences, token) : batch;
  const Span span = Span::of(side, sequence);
  return token >= span.start && token < span.start + span.count;
}

/// Gives 0 to the tokens outside every sequence, or NaN to all if any starts descend. A row stands
/// for a token in all heads.
struct ClearUnusedGradients : GradientRowsKernel {
  CK_TILE_DEVICE static void run(const Args& args, Shared& /*shared*/) {
    arch::await_earlier_kernels();
    const bool is_broken = any_starts_descend(args);
    for_each_row(args, [&]<class Row>(Row row, bool exists) {
      if (!exists ||
          (!is_broken && is_in_a_sequence(args.sides[0], args.sequences, row.batch, row.token)))
        return;
      const auto values = repeat<Row::kSize>(is_broken ? kNan<float> : 0);
      for (; row.head < args.heads; ++row.head) {
        for (int which = 0; which < 2; ++which)
          row.for_each_vector(which, [&](int first) { row.store(which, first, values); });
      }
    });
  }
};

/// A block sums over the queries of one head, in a fixed order.
struct SinkGradient {
  using Args = SinkGradientArgs;
  static constexpr int kThreads = 256;
  using Shared = Array<float, kThreads>;

  CK_TILE_DEVICE static void run(const Args& args, Shared& shared) {
    arch::await_earlier_kernels();
    const AttentionArgs& forward = args.forward;
    const SequenceArgs& queries = forward.partition.rows;
    const int sequences = forward.partition.sequences;
    const int head = args.first_tile + arch::block_id();
    const float sink = sink_at(forward.sinks, forward.sink_type, head);
    float sum = 0;
    for (int row = arch::thread_id(); row < args.batch * queries.tokens; row += kThreads) {
      const int batch = row / queries.tokens;
      const int token = row % queries.tokens;
      // Without a key, a sink of -infinity is also the log-sum-exp.
      if (!is_in_a_sequence(queries, sequences, batch, token) || sink == -kInfinity<float>)
        continue;
      sum -= arch::exp(sink - forward.log_sum_exp.at<float>(batch, head, token)) *
             args.totals.at<float>(batch, head, token, kDelta);
    }
    if (starts_descend(queries, sequences) || starts_descend(forward.keys, sequences))
      sum = kNan<float>;
    shared[arch::thread_id()] = sum;
    arch::block_barrier();
    if (arch::thread_id() != 0) return;
    for (int i = 1; i < kThreads; ++i) sum += shared[i];
    sum *= 1 << probability_boost(forward.out_type);
    with_float_type(forward.sink_type, [&]<class T>(T /*any*/) {
      args.gradient.at<T>(0, head, 0) = convert_saturating<T>(Array<float, 1>{sum})[0];
    });
  }
};

}  // namespace ck_tile
