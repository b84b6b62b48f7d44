// Layer, group and batch norm, forward and backward.
#include "ck/library/tensor_operation_instance/gpu/normalization_fwd.hpp"
#include "ck/strided.hpp"

namespace ck::tensor_operation::device::instance {
namespace {

using NormInterface = EveryInstance;
using testing::IsEmpty;

/// Large, so that a lost epsilon shows.
constexpr double kEpsilon = 0.25;

/// The statistics of the rows of x, in tensors of type T.
template <class T>
struct Rows {
  Rows(const Strided& x, const Sizes& dims, int mean_gap = 0, int inv_std_gap = 0)
      : lengths(with_ones(x.lengths, dims)),
        mean(Strided::output<T>(lengths, mean_gap)),
        variance(Strided::output<T>(lengths)),
        inv_std(Strided::output<T>(lengths, inv_std_gap)) {
    for (const index_t dim : dims) count *= x.lengths[dim];
    for_each(x.lengths, [&](const Index& at) { mean[at] += x[at] / count; });
    for_each(x.lengths,
             [&](const Index& at) { variance[at] += std::pow(x[at] - mean[at], 2) / count; });
    for_each(lengths,
             [&](const Index& at) { inv_std[at] = 1 / std::sqrt(variance[at] + kEpsilon); });
  }

  double normal(const Strided& x, const Index& at) const {
    return (x[at] - mean[at]) * inv_std[at];
  }

  Sizes lengths;
  double count = 1;
  Strided mean, variance, inv_std;
};

struct Case {
  Sizes lengths;
  Sizes dims;
  /// Those along which gamma and beta broadcast.
  Sizes shared;
  int gap;

  /// Every tensor has strides of its own, unless the gap is 0.
  template <class T>
  Strided input(int nth) const {
    return Strided::input<T>(lengths, gap * nth);
  }
  template <class T>
  Strided output(int nth) const {
    return Strided::output<T>(lengths, gap * nth);
  }
  template <class T>
  Strided weights(int nth) const {
    return Strided::input<T>(with_ones(lengths, shared), gap * nth);
  }
};

const Case kLayers[] = {{{5, 37}, {1}, {0}, 1}, {{3, 64}, {1}, {0}, 0}, {{16, 24}, {0}, {1}, 0}};
const Case kGroups[] = {{{2, 3, 5, 3, 7}, {1, 2, 4}, {0, 1, 2}, 1},
                        {{2, 2, 3, 2, 8}, {1, 2, 4}, {0, 1, 2}, 0}};
const Case kBatches[] = {{{3, 2, 5, 7}, {0, 1, 2}, {0, 1, 2}, 1},
                         {{2, 3, 4, 16}, {0, 1, 2}, {0, 1, 2}, 0},
                         {{2, 3, 4, 8}, {0, 2, 3}, {0, 2, 3}, 0},
                         {{1, 3, 4, 8}, {0, 2, 3}, {0, 2, 3}, 0}};

struct Forward : NormInterface {
  template <class X, class W, class S, class Op, index_t Rank, index_t Reduced>
  void check_norm(const Case& c, Op op, bool saves) {
    const Strided x = c.input<X>(1), gamma = c.weights<W>(2), beta = c.weights<W>(3);
    Strided y = c.output<X>(4);
    const Rows<S> rows(x, c.dims, c.gap, 4 * c.gap);
    for_each(c.lengths, [&](const Index& at) {
      y[at] = rows.normal(x, at) * gamma[at] + beta[at];
      if constexpr (std::is_same_v<Op, Swish>) y[at] /= 1 + std::exp(-op.beta_ * y[at]);
    });
    std::vector<const Strided*> outputs{&y};
    if (saves) outputs = {&y, &rows.mean, &rows.inv_std};
    check<DeviceNormalizationFwd<X, W, W, X, S, Op, Rank, Reduced>>(outputs, [&](auto& norm) {
      return norm.MakeArgumentPointer(
          c.lengths, x.strides, gamma.strides, beta.strides, y.strides, rows.mean.kept_strides(),
          rows.inv_std.kept_strides(), c.dims, kEpsilon, x.data(), gamma.data(), beta.data(),
          y.data(), saves ? rows.mean.data() : nullptr, saves ? rows.inv_std.data() : nullptr, op);
    });
  }
};

TEST_F(Forward, LayerAndGroupNorm) {
  for (const bool saves : {false, true}) {
    for (const Case& c : kLayers) check_norm<F16, F16, F16, PT, 2, 1>(c, {}, saves);
    for (const Case& c : kGroups) check_norm<F16, F32, F32, Swish, 5, 3>(c, Swish{1.5F}, saves);
    check_norm<F16, F16, F16, PT, 4, 3>({{3, 2, 5, 7}, {1, 2, 3}, {0}, 1}, {}, saves);
  }
  EXPECT_THAT(idle(), IsEmpty());
}

TEST_F(NormInterface, NormalisesASum) {
  using Norm = DeviceElementwiseNormalization<F16_F16_Tuple, F16, F16, F32, F16, element_wise::Add,
                                              PT, 2, 1>;
  for (const Case& c : kLayers) {
    const Strided a = c.input<F16>(1), b = c.input<F16>(2), gamma = c.weights<F16>(1),
                  beta = c.weights<F16>(0);
    Strided sum = c.output<F16>(0), y = c.output<F16>(3);
    for_each(c.lengths, [&](const Index& at) { sum[at] = a[at] + b[at]; });
    const Rows<F32> rows(sum.send(), c.dims);
    for_each(c.lengths,
             [&](const Index& at) { y[at] = rows.normal(sum, at) * gamma[at] + beta[at]; });
    // One of CK's examples leaves out the leading 0 of these strides.
    const Sizes beta_strides = c.dims == Sizes{1} ? Sizes{1} : beta.strides;
    check<Norm>({&y}, [&](Norm& norm) {
      return norm.MakeArgumentPointer(
          c.lengths, {a.strides, b.strides}, gamma.strides, beta_strides, y.strides, c.dims,
          kEpsilon, {a.data(), b.data()}, gamma.data(), beta.data(), y.data(), {}, {});
    });
  }
  EXPECT_THAT(idle(), IsEmpty());
}

TEST_F(NormInterface, BatchNormSavesAndUpdatesItsStatistics) {
  using Norm = DeviceBatchNormFwd<F32, F32, F32, F32, F32, F32, PT, 4, 3>;
  for (const Case& c : kBatches) {
    const Strided x = c.input<F32>(1), scale = c.weights<F32>(1), bias = c.weights<F32>(2);
    Strided y = c.output<F32>(2), old_mean = c.weights<F32>(3), old_variance = c.weights<F32>(3);
    const Rows<F32> rows(x, c.dims, 3 * c.gap, 3 * c.gap);
    for_each(c.lengths,
             [&](const Index& at) { y[at] = rows.normal(x, at) * scale[at] + bias[at]; });
    const auto with = [&](void* inv_std, void* variance) {
      return [&, inv_std, variance](Norm& norm) {
        return norm.MakeArgumentPointer(
            array_of<4>(c.lengths), array_of<4>(x.strides), array_of<4>(y.strides),
            array_of<3>(c.dims), array_of<1>(scale.kept(c.lengths)), {scale.kept_strides()[0]},
            {bias.kept_strides()[0]}, {old_mean.kept_strides()[0]}, x.data(), scale.data(),
            bias.data(), kEpsilon, {}, y.data(),
            inv_std == nullptr ? old_variance.data() : rows.mean.data(), inv_std, 0.3,
            old_mean.data(), variance);
      };
    };
    // Half of a pair is not written.
    check<Norm>({&y, &old_mean, &old_variance}, with(nullptr, nullptr));
    for_each(rows.lengths, [&](const Index& at) {
      old_mean[at] = 0.7 * old_mean[at] + 0.3 * rows.mean[at];
      old_variance[at] = 0.7 * old_variance[at] + 0.3 * rows.variance[at];
    });
    check<Norm>({&y, &rows.mean, &rows.inv_std, &old_mean, &old_variance},
                with(rows.inv_std.data(), old_variance.data()));
  }
  EXPECT_THAT(idle(), IsEmpty());
}

/// All three gradients, of which dgamma and dbeta are sums over the shared dimensions.
template <class X>
struct Gradients {
  /// The second of each pair of outputs and statistics has `skew` more in its gaps.
  Gradients(const Case& c, int skew)
      : x(c.input<X>(1)),
        dy(c.input<F32>(2)),
        gamma(c.weights<X>(1)),
        dx(c.output<F32>(3)),
        dgamma(Strided::output<F32>(gamma.lengths, 2 * c.gap)),
        dbeta(Strided::output<F32>(gamma.lengths, 2 * c.gap + skew)),
        rows(x, c.dims, 4 * c.gap, 4 * c.gap + skew) {
    rows.mean.send();
    rows.inv_std.send();
    Strided g = Strided::output<F64>(rows.lengths), gn = Strided::output<F64>(rows.lengths);
    for_each(c.lengths, [&](const Index& at) {
      g[at] += dy[at] * gamma[at] / rows.count;
      gn[at] += dy[at] * gamma[at] * rows.normal(x, at) / rows.count;
      dgamma[at] += dy[at] * rows.normal(x, at);
      dbeta[at] += dy[at];
    });
    for_each(c.lengths, [&](const Index& at) {
      dx[at] = rows.inv_std[at] * (dy[at] * gamma[at] - g[at] - rows.normal(x, at) * gn[at]);
    });
  }

  Strided x, dy, gamma, dx, dgamma, dbeta;
  Rows<F32> rows;
};

struct Backward : NormInterface {
  template <index_t Rank, index_t Reduced>
  void check_gradients(const Case& c) {
    const Gradients<F32> g(c, c.gap);
    const Strided &mean = g.rows.mean, &inv_std = g.rows.inv_std;
    check<DeviceNormalizationBwdData<F32, F32, F32, F32, F32, Rank, Reduced>>(
        {&g.dx}, [&](auto& norm) {
          return norm.MakeArgumentPointer(c.lengths, g.dy.strides, g.x.strides, g.gamma.strides,
                                          mean.strides, inv_std.strides, g.dx.strides, c.dims,
                                          g.dy.data(), g.x.data(), g.gamma.data(), mean.data(),
                                          inv_std.data(), g.dx.data());
        });
    check<DeviceNormalizationBwdGammaBeta<F32, F32, F32, F32, F32, Rank, Reduced>>(
        {&g.dgamma, &g.dbeta}, [&](auto& norm) {
          return norm.MakeArgumentPointer(c.lengths, g.dy.strides, g.x.strides, mean.strides,
                                          inv_std.strides, g.gamma.kept(c.lengths),
                                          g.dgamma.kept_strides(), g.dbeta.kept_strides(), c.shared,
                                          g.dy.data(), g.x.data(), mean.data(), inv_std.data(),
                                          g.dgamma.data(), g.dbeta.data());
        });
  }
};

TEST_F(Backward, LayerAndGroupNorm) {
  for (const Case& c : kLayers) check_gradients<2, 1>(c);
  for (const Case& c : kGroups) check_gradients<5, 3>(c);
  // The fused kernels give all three gradients at once, which neither class asks for.
  EXPECT_THAT(idle(), testing::Each(testing::HasSubstr("_fused_")));
}

TEST_F(Backward, BatchNormWithAndWithoutSavedStatistics) {
  using Norm = DeviceBatchNormBwd<F16, F32, F32, F32, F16, F32, F32, PT, 4, 3>;
  for (const Case& c : kBatches) {
    const Gradients<F16> g(c, 0);
    for (const bool saved : {false, true}) {
      // Saved statistics need no epsilon, and half of a pair is not read.
      check<Norm>({&g.dx, &g.dgamma, &g.dbeta}, [&](Norm& norm) {
        return norm.MakeArgumentPointer(
            array_of<4>(c.lengths), array_of<4>(g.x.strides), array_of<4>(g.dy.strides),
            array_of<4>(g.dx.strides), array_of<3>(c.dims), array_of<1>(g.gamma.kept(c.lengths)),
            {g.gamma.kept_strides()[0]}, {g.dgamma.kept_strides()[0]},
            {g.rows.mean.kept_strides()[0]}, g.x.data(), g.dy.data(), g.gamma.data(),
            saved ? g.rows.mean.data() : g.dy.data(), saved ? g.rows.inv_std.data() : nullptr,
            saved ? 9 : kEpsilon, {}, g.dx.data(), g.dgamma.data(), g.dbeta.data());
      });
    }
  }
}

TEST_F(NormInterface, RefusesListsThatDoNotFit) {
  using Norm = DeviceNormalizationFwdPtr<F16, F16, F16, F16, F16, PT, 2, 1>::element_type;
  const auto forward = [](const Sizes& lengths, const Sizes& strides, const Sizes& dims,
                          const Sizes& mean_strides = {1}, double epsilon = 0) {
    return [=](Norm& norm) {
      return norm.MakeArgumentPointer(lengths, strides, {0, 1}, {0, 1}, strides, mean_strides,
                                      mean_strides, dims, epsilon, nullptr, nullptr, nullptr,
                                      nullptr, nullptr, nullptr, {});
    };
  };
  accepted<Norm>(forward({4, 8}, {8, 1}, {1}));
  accepted<Norm>(forward({4, 8}, {8, 1}, {1}, {}));
  accepted<Norm>(forward({0, 8}, {8, 1}, {1}));
  refused<Norm>("0 lengths", forward({}, {}, {1}));
  refused<Norm>("3 lengths", forward({2, 4, 8}, {32, 8, 1}, {2}));
  refused<Norm>("0 reduced dimensions", forward({4, 8}, {8, 1}, {}));
  refused<Norm>("2 reduced dimensions", forward({4, 8}, {8, 1}, {0, 1}));
  refused<Norm>("stride", forward({4, 8}, {1}, {1}));
  refused<Norm>("stride", forward({4, 8}, {8, 1, 1}, {1}));
  refused<Norm>("no dimension 2", forward({4, 8}, {8, 1}, {2}));
  refused<Norm>("no dimension -1", forward({4, 8}, {8, 1}, {-1}));
  refused<Norm>("negative", forward({4, -8}, {8, 1}, {1}));
  refused<Norm>("epsilon", forward({4, 8}, {8, 1}, {1}, {1}, -1));

  using Sum = DeviceElementwiseNormalizationPtr<F16_F16_Tuple, F16, F16, F32, F16,
                                                element_wise::Add, PT, 2, 1>::element_type;
  refused<Sum>("stride", [](Sum& norm) {
    return norm.MakeArgumentPointer({4, 8}, {Sizes{8, 1}, Sizes{}}, {0, 1}, {0, 1}, {8, 1}, {1}, 0,
                                    {}, nullptr, nullptr, nullptr, {}, {});
  });
  using Data = DeviceNormalizationBwdDataPtr<F32, F32, F32, F32, F32, 2, 1>::element_type;
  refused<Data>("stride", [](Data& norm) {
    return norm.MakeArgumentPointer({4, 8}, {8, 1}, {8, 1}, {0, 1}, {1}, {1}, {8, 1}, {1}, nullptr,
                                    nullptr, nullptr, nullptr, nullptr, nullptr);
  });
  using Weights = DeviceNormalizationBwdGammaBetaPtr<F32, F32, F32, F32, F32, 2, 1>::element_type;
  refused<Weights>("dgamma", [](Weights& norm) {
    return norm.MakeArgumentPointer({4, 8}, {8, 1}, {8, 1}, {1, 0}, {1, 0}, {4}, {1}, {1}, {0},
                                    nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  });
}

TEST_F(NormInterface, BatchNormRefusesWrongChannels) {
  using Norm = DeviceBatchNormFwdPtr<F32, F32, F32, F32, F32, F32, PT, 3, 2>::element_type;
  const auto forward = [](std::array<int, 2> dims, index_t channels) {
    return [=](Norm& norm) {
      return norm.MakeArgumentPointer({2, 4, 8}, {32, 8, 1}, {32, 8, 1}, dims, {channels}, {1}, {1},
                                      {1}, nullptr, nullptr, nullptr, 0, {}, nullptr, nullptr,
                                      nullptr, 0.1, nullptr, nullptr);
    };
  };
  accepted<Norm>(forward({1, 0}, 8));
  refused<Norm>("gamma", forward({0, 1}, 7));
  refused<Norm>("twice", forward({1, 1}, 8));
  refused<Norm>("no dimension 3", forward({0, 3}, 8));

  using Gradient = DeviceBatchNormBwdPtr<F32, F32, F32, F32, F32, F32, F32, PT, 2, 1>::element_type;
  refused<Gradient>("no dimension -1", [](Gradient& norm) {
    return norm.MakeArgumentPointer({4, 8}, {8, 1}, {8, 1}, {8, 1}, {-1}, {8}, {1}, {1}, {1},
                                    nullptr, nullptr, nullptr, nullptr, nullptr, 0, {}, nullptr,
                                    nullptr, nullptr);
  });
}

}  // namespace
}  // namespace ck::tensor_operation::device::instance
