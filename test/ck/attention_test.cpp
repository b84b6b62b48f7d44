// `DeviceBatchedGemmSoftmaxGemmPermute`, against its formula in f64.
#include "ck/library/tensor_operation_instance/gpu/batched_gemm_bias_softmax_gemm_permute.hpp"
#include "ck/strided.hpp"

namespace ck::tensor_operation::device::instance {
namespace {

using element_wise::ScaleAdd;
constexpr auto kNoMask = MaskingSpecialization::MaskDisabled;
constexpr auto kCausal = MaskingSpecialization::MaskOutUpperTriangle;

template <index_t Gs, class T, class Biases, class Op, MaskingSpecialization Masking>
using Attention =
    DeviceBatchedGemmSoftmaxGemmPermute<Gs, 1, 1, 1, 1, T, T, T, T, Biases, Tuple<>, PassThrough,
                                        PassThrough, Op, PassThrough, PassThrough, Masking>;

struct Shape {
  Sizes gs;
  index_t m, n, k, o;
  int gap = 0;
};

template <class Vector>
Vector with(Vector gs, typename Vector::value_type row, typename Vector::value_type column) {
  gs.insert(gs.end(), {row, column});
  return gs;
}

struct Operands {
  Strided a, b0, b1, bias, c;
};

/// With two Gs, the order in memory is batch, token, head, feature. With one, it is as listed.
template <class T, class Bias>
Operands operands_of(const Shape& s) {
  const Sizes order = s.gs.size() == 2 ? Sizes{0, 2, 1, 3} : Sizes{};
  const Sizes b1_order = s.gs.size() == 2 ? Sizes{0, 3, 1, 2} : Sizes{};
  Operands x{Strided::input<T>(with(s.gs, s.m, s.k), s.gap, order),
             Strided::input<T>(with(s.gs, s.n, s.k), s.gap, order),
             Strided::input<T>(with(s.gs, s.o, s.n), s.gap, b1_order),
             Strided::input<Bias>(with(with_ones(s.gs, {0}), s.m, s.n), s.gap),
             Strided::output<T>(with(s.gs, s.m, s.o), s.gap, order)};
  // Without cancellation, the rounding of the weights stays small beside each result.
  x.b1.randomize(0, 2);
  return x;
}

void expect_formula(Operands& x, const Shape& s, double scale, bool has_bias, bool is_causal) {
  for_each(with(s.gs, s.m, 1), [&](const Index& at) {
    const Index g(at.begin(), at.end() - 2);
    const std::size_t m = at[g.size()];
    const std::size_t seen = is_causal ? std::min<std::size_t>(m + 1, s.n) : s.n;
    double total = 0;
    for (std::size_t n = 0; n < seen; ++n) {
      double score = 0;
      for (index_t k = 0; k < s.k; ++k) score += x.a[with(g, m, k)] * x.b0[with(g, n, k)];
      const double weight = std::exp(scale * score + (has_bias ? x.bias[with(g, m, n)] : 0));
      total += weight;
      for (index_t o = 0; o < s.o; ++o) x.c[with(g, m, o)] += weight * x.b1[with(g, o, n)];
    }
    for (index_t o = 0; o < s.o; ++o) x.c[with(g, m, o)] /= total;
  });
}

/// A list with an entry for each bias.
template <index_t Count, class T>
std::array<T, Count> repeated(const T& value) {
  std::array<T, Count> values{};
  values.fill(value);
  return values;
}

struct AttentionInterface : EveryInstance {
  template <class T, MaskingSpecialization Masking, class Biases = Tuple<>, index_t Gs = 2,
            class Op>
  void check_shape(const Shape& shape, const Op& op, double scale) {
    constexpr index_t kBiases = Biases::Size();
    using Bias = std::conditional_t<std::is_same_v<Biases, Tuple<F32>>, F32, T>;
    using Operation = Attention<Gs, T, Biases, Op, Masking>;
    Operands x = operands_of<T, Bias>(shape);
    expect_formula(x, shape, scale, kBiases > 0, Masking == kCausal);
    check<Operation>({&x.c}, [&](Operation& attention) {
      return attention.MakeArgumentPointer(
          x.a.data(), x.b0.data(), x.b1.data(), x.c.data(), repeated<kBiases>(x.bias.data()), {},
          x.a.lengths, x.a.strides, x.b0.lengths, x.b0.strides, x.b1.lengths, x.b1.strides,
          x.c.lengths, x.c.strides, repeated<kBiases>(with(shape.gs, shape.m, shape.n)),
          repeated<kBiases>(x.bias.strides), {}, {}, {}, {}, op, {}, {});
    });
  }
};

TEST_F(AttentionInterface, ScalesTheScores) {
  check_shape<F16, kNoMask>({{2, 3}, 19, 70, 32, 24}, Scale{0.25}, 0.25);
  check_shape<BF16, kNoMask>({{2, 2}, 7, 21, 13, 5, 3}, Scale{-0.5}, -0.5);
  check_shape<F32, kNoMask>({{2, 2}, 7, 21, 13, 5, 3}, Scale{0.125}, 0.125);
  check_shape<F16, kNoMask>({{1, 1}, 1, 1, 1, 1}, Scale{2}, 2);
  check_shape<F16, kNoMask>({{1, 2}, 5, 9, 8, 8}, PassThrough{}, 1);
}

TEST_F(AttentionInterface, MasksFromTheTopLeft) {
  check_shape<F16, kCausal>({{1, 2}, 67, 30, 16, 16}, Scale{0.25}, 0.25);
  check_shape<BF16, kCausal>({{2, 1}, 30, 67, 64, 64}, Scale{0.125}, 0.125);
}

TEST_F(AttentionInterface, AddsTheBiasAfterScaling) {
  check_shape<F16, kNoMask, Tuple<F16>>({{2, 3}, 19, 40, 32, 24}, ScaleAdd{0.25}, 0.25);
  check_shape<BF16, kCausal, Tuple<BF16>>({{2, 2}, 21, 17, 13, 5, 1}, ScaleAdd{0.5}, 0.5);
  check_shape<F16, kCausal, Tuple<F32>>({{1, 2}, 9, 11, 8, 8}, ScaleAdd{0}, 0);
}

TEST_F(AttentionInterface, TakesOneG) {
  check_shape<F16, kNoMask, Tuple<>, 1>({{3}, 19, 33, 16, 24}, Scale{0.25}, 0.25);
  check_shape<BF16, kCausal, Tuple<BF16>, 1>({{2}, 9, 11, 7, 3, 2}, ScaleAdd{0.5}, 0.5);
}

TEST_F(AttentionInterface, AnswersWithoutPointers) {
  using Operation = Attention<2, F16, Tuple<>, Scale, kNoMask>;
  const auto given = [](const Sizes& a_lengths, const Sizes& b1_lengths) {
    return [=](Operation& attention) {
      const Sizes strides{1 << 20, 128, 2048, 1};
      return attention.MakeArgumentPointer(nullptr, nullptr, nullptr, nullptr, {}, {}, a_lengths,
                                           strides, {48, 16, 200, 64}, strides, b1_lengths,
                                           {1 << 20, 128, 1, 2048}, {48, 16, 300, 128}, strides, {},
                                           {}, {}, {}, {}, {}, Scale{0.125}, {}, {});
    };
  };
  accepted<Operation>(given({48, 16, 300, 64}, {48, 16, 128, 200}));
  refused<Operation>("value is [48 x 16 x 128 x 200]",
                     given({48, 16, 300, 64}, {48, 16, 200, 128}));
  refused<Operation>("there are 0 lengths of B1", given({48, 16, 300, 64}, {}));
  refused<Operation>("the limit is 576", given({48, 16, 300, 584}, {48, 16, 128, 200}));
}

TEST_F(AttentionInterface, HasNoListWithoutAKernel) {
  EXPECT_TRUE((instances_of<Attention<2, double, Tuple<>, Scale, kNoMask>>().empty()));
  EXPECT_TRUE((instances_of<Attention<3, F16, Tuple<>, Scale, kNoMask>>().empty()));
  EXPECT_TRUE((instances_of<Attention<2, F16, Tuple<F16>, Scale, kNoMask>>().empty()));
  EXPECT_TRUE((instances_of<Attention<2, F16, Tuple<>, element_wise::Relu, kNoMask>>().empty()));
}

}  // namespace
}  // namespace ck::tensor_operation::device::instance
