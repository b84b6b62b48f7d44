// The interfaces of device_batched_gemm_gemm.hpp, against their formulas in f64.
#include "ck/library/tensor_operation_instance/gpu/batched_gemm_add_relu_gemm_add.hpp"
#include "ck/library/tensor_operation_instance/gpu/batched_gemm_softmax_gemm.hpp"
#include "ck/strided.hpp"

namespace ck::tensor_operation::device::instance {
namespace {

using GemmGemmInterface = EveryInstance;

template <class B1Layout, class T = F16, class Op = PT, class ALayout = Row, class B0Layout = Col,
          class CLayout = Row>
using GemmGemm =
    DeviceBatchedGemmGemm<ALayout, B0Layout, B1Layout, CLayout, T, T, T, T, PT, PT, Op, PT, PT>;
template <bool Masked, class T = F16, class Op = Scale>
using SoftmaxGemm =
    DeviceBatchedGemmSoftmaxGemm<Row, Col, Row, Row, T, T, T, T, PT, PT, Op, PT, PT, Masked>;
template <class B1Layout, class Op0 = AddRelu, class Op1 = Add, class DsLayout = Row_Tuple,
          class Ds = F16_Tuple>
using WithDs =
    DeviceBatchedGemmMultipleDGemmMultipleD<Row, Col, DsLayout, B1Layout, DsLayout, Row, F16, F16,
                                            Ds, F16, Ds, F16, PT, PT, Op0, PT, Op1>;

template <class Layout>
const Sizes kOrder = is_same_v<Layout, Row> ? Sizes{0, 1, 2} : Sizes{0, 2, 1};

index_t leading(const Strided& matrices) {
  return std::max(matrices.strides[1], matrices.strides[2]);
}

/// Quarters, so that the first product is exact in f16.
template <class T, class Layout>
Strided quarters(const Sizes& lengths, int gap, double low = -1) {
  Strided tensor = Strided::output<T>(lengths, gap, kOrder<Layout>);
  tensor.randomize(low, 1);
  for_each(lengths, [&](const Index& at) { tensor[at] = std::round(tensor[at] * 4) / 4; });
  return std::move(tensor.send());
}

struct Chain {
  /// Changes one row of the first product, whose index is {batch, m, 0}.
  using Between = std::function<void(std::vector<double>& row, Index at)>;

  template <class B1Layout, class T = F16, class ALayout = Row, class B0Layout = Col,
            class CLayout = Row>
  static Chain of(index_t m, index_t n, index_t k, index_t o, int gap = 3) {
    return {m, n, k, o, quarters<T, ALayout>({kBatch, m, k}, gap),
            quarters<T, B0Layout>({kBatch, k, n}, 2 * gap),
            // Without cancellation, the rounding of probabilities stays small beside each result.
            quarters<T, B1Layout>({kBatch, n, o}, 3 * gap, 0),
            Strided::output<T>({kBatch, m, o}, 4 * gap, kOrder<CLayout>)};
  }

  void expect(const Between& between = {}) {
    for_each({kBatch, m, 1}, [&](const Index& at) {
      std::vector<double> row(n);
      for_each({k, n}, [&](const Index& i) {
        row[i[1]] += a[{at[0], at[1], i[0]}] * b0[{at[0], i[0], i[1]}];
      });
      if (between) between(row, at);
      for_each({n, o}, [&](const Index& i) {
        c[{at[0], at[1], i[1]}] += row[i[0]] * b1[{at[0], i[0], i[1]}];
      });
    });
  }

  template <class Op = PT>
  auto argument(Op acc0_op = {}) const {
    return [this, acc0_op](auto& op) {
      return op.MakeArgumentPointer(a.data(), b0.data(), b1.data(), c.data(), m, n, k, o, kBatch,
                                    leading(a), leading(b0), leading(b1), leading(c), a.strides[0],
                                    b0.strides[0], b1.strides[0], c.strides[0], {}, {}, acc0_op, {},
                                    {});
    };
  }

  template <class... Ds>
  auto argument_with(const Ds&... ds) const {
    return [this, &ds...](auto& op) {
      constexpr std::size_t kCount = sizeof...(Ds) / 2;
      std::array<const void*, kCount> data[2]{};
      std::array<index_t, kCount> strides[2]{}, batch_strides[2]{};
      std::size_t i = 0;
      for (const Strided* d : std::initializer_list<const Strided*>{&ds...}) {
        data[i].fill(d->data());
        strides[i].fill(d->strides[1]);
        batch_strides[i++].fill(d->strides[0]);
      }
      return op.MakeArgumentPointer(a.data(), b0.data(), data[0], b1.data(), data[1], c.data(), m,
                                    n, k, o, kBatch, leading(a), leading(b0), strides[0],
                                    leading(b1), strides[1], leading(c), a.strides[0],
                                    b0.strides[0], batch_strides[0], b1.strides[0],
                                    batch_strides[1], c.strides[0], {}, {}, {}, {}, {});
    };
  }

  static constexpr index_t kBatch = 2;
  index_t m, n, k, o;
  Strided a, b0, b1, c;
};

Chain::Between softmax(double scale, bool is_masked) {
  return [=](std::vector<double>& row, const Index& at) {
    for (std::size_t n = 0; n < row.size(); ++n)
      row[n] = is_masked && n > at[1] ? 0 : std::exp(scale * row[n]);
    const double total = std::accumulate(row.begin(), row.end(), 0.0);
    for (double& probability : row) probability /= total;
  };
}

TEST_F(GemmGemmInterface, TakesEitherLayoutOfEachTensor) {
  Chain rows = Chain::of<Row>(19, 70, 13, 21);
  Chain columns = Chain::of<Col>(5, 9, 261, 131);
  Chain aligned = Chain::of<Row>(33, 40, 32, 24, 0);
  Chain flipped = Chain::of<Col, F16, Col, Row, Col>(19, 11, 13, 7);
  for (Chain* chain : {&rows, &columns, &aligned, &flipped}) chain->expect();
  check<GemmGemm<Row>>({&rows.c}, rows.argument());
  check<GemmGemm<Col>>({&columns.c}, columns.argument());
  check<GemmGemm<Row>>({&aligned.c}, aligned.argument());
  check<GemmGemm<Col, F16, PT, Col, Row, Col>>({&flipped.c}, flipped.argument());
}

TEST_F(GemmGemmInterface, SoftmaxScalesAndMasks) {
  Chain full = Chain::of<Row>(19, 70, 13, 21);
  full.expect(softmax(0.75, false));
  check<SoftmaxGemm<false>>({&full.c}, full.argument(Scale{0.75}));

  Chain masked = Chain::of<Row>(21, 37, 32, 24, 0);
  masked.expect(softmax(-0.5, true));
  check<SoftmaxGemm<true>>({&masked.c}, masked.argument(Scale{-0.5}));

  Chain unscaled = Chain::of<Row, BF16>(23, 9, 7, 5);
  unscaled.expect(softmax(1, true));
  check<SoftmaxGemm<true, BF16, PT>>({&unscaled.c}, unscaled.argument());

  Chain floats = Chain::of<Row, F32>(5, 9, 7, 3);
  floats.expect(softmax(0.5, false));
  check<SoftmaxGemm<false, F32>>({&floats.c}, floats.argument(Scale{0.5}));
}

/// Expects `floor` to bound the first result from below.
void expect_sums(Chain& chain, const Strided& d0, const Strided& d1, double floor) {
  chain.expect([&](std::vector<double>& row, Index at) {
    for (double& x : row) {
      x = std::max(x + d0[at], floor);
      ++at[2];
    }
  });
  for_each(chain.c.lengths, [&](const Index& at) { chain.c[at] += d1[at]; });
}

TEST_F(GemmGemmInterface, AddsADToEachProduct) {
  const Strided d0 = quarters<F16, Row>({2, 19, 70}, 1), d1 = quarters<F16, Row>({2, 19, 21}, 2);
  Chain rows = Chain::of<Row>(19, 70, 13, 21), columns = Chain::of<Col>(19, 70, 13, 21);
  for (Chain* chain : {&rows, &columns}) expect_sums(*chain, d0, d1, 0);
  check<WithDs<Row>>({&rows.c}, rows.argument_with(d0, d1));
  check<WithDs<Col>>({&columns.c}, columns.argument_with(d0, d1));

  const Strided bias0 = quarters<F16, Row>({1, 1, 9}, 0), bias1 = quarters<F16, Row>({2, 1, 5}, 0);
  Chain linear = Chain::of<Row>(7, 9, 11, 5);
  expect_sums(linear, bias0, bias1, -HUGE_VAL);
  check<WithDs<Row, Add>>({&linear.c}, linear.argument_with(bias0, bias1));
}

TEST_F(GemmGemmInterface, ReluNeedsNoD) {
  const Strided zero = Strided::output<F16>({1, 1, 1});
  Chain chain = Chain::of<Row>(7, 9, 11, 5);
  expect_sums(chain, zero, zero, 0);
  check<WithDs<Row, Relu, PT, Tuple<>, Tuple<>>>({&chain.c}, chain.argument_with());
}

TEST_F(GemmGemmInterface, RefusesSizesOutOfRange) {
  Chain chain = Chain::of<Row>(3, 4, 577, 5);
  refused<SoftmaxGemm<false>>("the limit is 576", chain.argument(Scale{1}));
  chain.n = -1;
  refused<GemmGemm<Row>>("negative", chain.argument());
}

TEST(GemmGemmFactory, HasNoListWithoutAKernel) {
  EXPECT_TRUE((instances_of<GemmGemm<Row, F32>>().empty()));
  EXPECT_TRUE((instances_of<GemmGemm<Row, F16, Scale>>().empty()));
  EXPECT_TRUE((instances_of<SoftmaxGemm<false, F16, Relu>>().empty()));
  EXPECT_TRUE((instances_of<WithDs<Row, Relu>>().empty()));
  EXPECT_TRUE((instances_of<WithDs<Row, AddRelu, AddRelu>>().empty()));
  EXPECT_TRUE((instances_of<WithDs<Row, AddRelu, Add, Row_Tuple, F32_Tuple>>().empty()));
}

}  // namespace
}  // namespace ck::tensor_operation::device::instance
