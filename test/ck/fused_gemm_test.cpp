// The interfaces that have Ds, called as CK's examples call them.
#include "ck/library/tensor_operation_instance/gpu/batched_gemm_multi_d.hpp"
#include "ck/library/tensor_operation_instance/gpu/gemm_ab_scale.hpp"
#include "ck/library/tensor_operation_instance/gpu/gemm_multiply_multiply.hpp"
#include "ck/library/tensor_operation_instance/gpu/grouped_gemm_bias.hpp"
#include "ck/library/tensor_operation_instance/gpu/quantization/gemm_quantization.hpp"
#include "ck/strided.hpp"

namespace ck::tensor_operation::device::instance {
namespace {

using FusedInterface = EveryInstance;

/// Row-major A and B, and E = formula(sum, index), where an index is {batch, row, column}.
template <class A, class B, class E>
struct Product {
  Product(int m = 19, int n = 29, int k = 21, int batch = 1)
      : m(m),
        n(n),
        k(k),
        a(Strided::input<A>({batch, m, k}, 3)),
        b(Strided::input<B>({batch, k, n}, 5)),
        e(Strided::output<E>({batch, m, n}, 7)) {}

  template <class D>
  Strided vector() const {
    return Strided::input<D>({1, 1, n});
  }
  template <class D>
  Strided matrix() const {
    return Strided::input<D>(e.lengths, 2);
  }

  template <class Formula>
  void expect(Formula formula, const Strided* b_scales = nullptr) {
    for_each(e.lengths, [&](const Index& at) {
      double sum = 0;
      for (std::size_t i = 0; i < std::size_t(k); ++i) {
        double weight = b[{at[0], i, at[2]}];
        if (b_scales != nullptr) weight = rounded<A>(weight * (*b_scales)[at]);
        sum += a[{at[0], at[1], i}] * weight;
      }
      e[at] = formula(sum, at);
    });
  }

  int m, n, k;
  Strided a, b, e;
};

TEST_F(FusedInterface, MultiplyMultiplyWithARowMajorB) {
  Product<F8, F8, BF16> g;
  const Strided columns = g.vector<F32>(), rows = Strided::input<F32>({1, g.m, 1});
  g.expect([&](double sum, const Index& at) { return sum * columns[at] * rows[at]; });
  check<DeviceGemmMultipleDSplitK<Row, Row, Tuple<Row, Col>, Row, F8, F8, Tuple<F32, F32>, BF16, PT,
                                  PT, MultiplyMultiply>>({&g.e}, [&](auto& op) {
    return op.MakeArgumentPointer(g.a.data(), g.b.data(), {columns.data(), rows.data()}, g.e.data(),
                                  g.m, g.n, g.k, g.a.strides[1], g.b.strides[1], {0, 0},
                                  g.e.strides[1], 1, {}, {}, {});
  });
}

struct ScaledInterface : EveryInstance {
  /// CK's examples scale by vectors, and its tests by whole matrices.
  template <class T, class D, class E>
  void multiply_multiply(bool by_vectors) {
    const int m = 19, n = 29, k = 144;
    const Strided a = exact_input<T>({m, k}, 16), b = exact_input<T>({n, k}, 32);
    const Strided d0 = Strided::input<D>({by_vectors ? 1 : m, n}, by_vectors ? 0 : 2);
    const Strided d1 = Strided::input<D>({m, by_vectors ? 1 : n}, by_vectors ? 0 : 3, {1, 0});
    Strided e = Strided::output<E>({m, n}, 7);
    for_each({m, n, k}, [&](const Index& at) {
      const Index place{at[0], at[1]};
      e[place] += a[{at[0], at[2]}] * b[{at[1], at[2]}] * d0[place] * d1[place];
    });
    check<DeviceGemmMultipleDSplitK<Row, Col, Tuple<Row, Col>, Row, T, T, Tuple<D, D>, E, PT, PT,
                                    MultiplyMultiply>>({&e}, [&](auto& op) {
      return op.MakeArgumentPointer(a.data(), b.data(), {d0.data(), d1.data()}, e.data(), m, n, k,
                                    a.strides[0], b.strides[0], {d0.strides[0], d1.strides[1]},
                                    e.strides[0], 2, {}, {}, {});
    });
  }
};

TEST_F(ScaledInterface, MultiplyMultiply) {
  for (const bool by_vectors : {true, false}) {
    multiply_multiply<F8, F32, BF16>(by_vectors);
    multiply_multiply<F8, F32, F16>(by_vectors);
    multiply_multiply<I8, F32, BF16>(by_vectors);
    multiply_multiply<I8, F16, F16>(by_vectors);
    lend_no_workspace();
  }
}

TEST_F(FusedInterface, BilinearDoesNotReadItsDIfBetaIsZero) {
  Product<F16, F16, F16> g;
  g.expect([](double sum, const Index&) { return 0.5 * sum; });
  check<DeviceGemmMultipleD<Row, Row, Row_Tuple, Row, F16, F16, F16_Tuple, F16, PT, PT, Bilinear>>(
      {&g.e}, [&](auto& op) {
        return op.MakeArgumentPointer(g.a.data(), g.b.data(), {g.e.data()}, g.e.data(), g.m, g.n,
                                      g.k, g.a.strides[1], g.b.strides[1], {g.e.strides[1]},
                                      g.e.strides[1], {}, {}, {0.5, 0});
      });
}

TEST_F(FusedInterface, RequantizesToInt8) {
  using Clamp = element_wise::Activation_Mul_Clamp<PT>;
  Product<I8, I8, I8> g;
  g.expect(
      [](double sum, const Index&) { return std::trunc(std::clamp(sum * 30.5, -128.0, 127.0)); });
  check<DeviceGemmMultipleD<Row, Row, Tuple<>, Row, I8, I8, Tuple<>, I8, PT, PT, Clamp>>(
      {&g.e}, [&](auto& op) {
        return op.MakeArgumentPointer(g.a.data(), g.b.data(), {}, g.e.data(), g.m, g.n, g.k,
                                      g.a.strides[1], g.b.strides[1], {}, g.e.strides[1], {}, {},
                                      Clamp{30.5F, {}});
      });
}

TEST_F(FusedInterface, CastsOtherResultsToInt8) {
  Product<I8, I8, I8> g;
  g.expect([](double sum, const Index&) { return static_cast<I8>(static_cast<int>(sum * 30.75)); });
  check<DeviceGemmMultipleD<Row, Row, Tuple<>, Row, I8, I8, Tuple<>, I8, PT, PT, Scale>>(
      {&g.e}, [&](auto& op) {
        return op.MakeArgumentPointer(g.a.data(), g.b.data(), {}, g.e.data(), g.m, g.n, g.k,
                                      g.a.strides[1], g.b.strides[1], {}, g.e.strides[1], {}, {},
                                      Scale{30.75F});
      });
}

TEST_F(FusedInterface, ReluGivesZeroForNanAsTheFunctorDoes) {
  Product<F16, F16, F16> g;
  Strided bias = g.vector<F16>();
  bias[{0, 0, 3}] = NAN;
  bias.send();
  g.expect([&](double sum, const Index& at) { return AddRelu{}.of(sum, bias[at]); });
  check<DeviceGemmMultipleD<Row, Row, Row_Tuple, Row, F16, F16, F16_Tuple, F16, PT, PT, AddRelu>>(
      {&g.e}, [&](auto& op) {
        return op.MakeArgumentPointer(g.a.data(), g.b.data(), {bias.data()}, g.e.data(), g.m, g.n,
                                      g.k, g.a.strides[1], g.b.strides[1], {0}, g.e.strides[1], {},
                                      {}, {});
      });
}

TEST_F(FusedInterface, AbScale) {
  constexpr int kM = 130, kN = 140, kK = 150;
  const auto positive = [](Strided tensor) { return std::move(tensor.randomize(0.5, 2)); };
  const Strided a = positive(Strided::input<F8>({kM, kK}, 10)),
                b = positive(Strided::input<F8>({kN, kK}, 10));
  const Strided a_scale = positive(Strided::input<F32>({2, 2})),
                b_scale = positive(Strided::input<F32>({2, 2}));
  Strided e = Strided::output<BF16>({kM, kN}, 4);
  for_each(e.lengths, [&](const Index& at) {
    for (std::size_t k = 0; k < kK; ++k) {
      e[at] += a[{at[0], k}] * a_scale[{at[0] / 128, k / 128}] * b[{at[1], k}] *
               b_scale[{at[1] / 128, k / 128}];
    }
  });
  check<DeviceGemmMultipleD_ABScale<Row, Col, Tuple<>, Row, F8, F32, F8, F32, Tuple<>, BF16, 128,
                                    128, 128, PT, PT, PT>>({&e}, [&](auto& op) {
    auto argument = op.MakeArgumentPointer(a.data(), b.data(), {}, e.data(), kM, kN, kK,
                                           a.strides[0], b.strides[0], {}, e.strides[0],
                                           a_scale.data(), b_scale.data(), {}, {}, {});
    op.SetKBatch(argument.get(), 2);
    return argument;
  });
}

template <class T, class BLayout = Col>
using Int4Gemm = DeviceGemmV2<Row, BLayout, Row, T, pk_i4_t, T, PT, PT, PT>;

struct Int4Interface : EveryInstance {
  template <class T>
  void check_shape(int m, int n, int k, int stride_b) {
    const Strided a = Strided::input<T>({m, k}, stride_b - k);
    Strided c = Strided::output<T>({m, n}, 8);
    std::vector<std::uint8_t> bytes(std::size_t(n) * stride_b / 2);
    std::generate(bytes.begin(), bytes.end(), std::mt19937(k));
    const ck_tile::DeviceMem b(bytes.size());
    b.ToDevice(bytes.data());
    for_each({m, n, k}, [&](const Index& at) {
      const std::size_t place = at[1] * stride_b + at[2];
      const int nibble = place % 2 == 0 ? bytes[place / 2] / 16 : bytes[place / 2] % 16;
      c[{at[0], at[1]}] += a[{at[0], at[2]}] * (nibble - 8);
    });
    const auto given = [&](int stride) {
      return [&, stride](auto& op) {
        EXPECT_FALSE(op.GetPermuteB());
        return op.MakeArgumentPointer(a.data(), b.GetDeviceBuffer(), c.data(), m, n, k,
                                      a.strides[0], stride, c.strides[0], 2, {}, {}, {});
      };
    };
    check<Int4Gemm<T>>({&c}, given(stride_b));
    refused<Int4Gemm<T>>("must be a multiple of 2", given(stride_b + 1));
  }
};

TEST_F(Int4Interface, GemmV2TakesPackedWeights) {
  check_shape<F16>(19, 29, 141, 146);
  check_shape<BF16>(5, 40, 128, 160);
  EXPECT_TRUE((instances_of<Int4Gemm<BF16, Row>>().empty()));
  EXPECT_TRUE((instances_of<Int4Gemm<I8>>().empty()));
}

TEST_F(FusedInterface, MultipleD) {
  Product<F16, F16, F16> g;
  const Strided bias = g.vector<F16>(), scale = Strided::input<F32>({1, g.m, 1});
  g.expect([&](double sum, const Index& at) { return (sum + bias[at]) * scale[at]; });
  const auto with = [&](auto... rest) {
    return [&, rest...](auto& op) {
      return op.MakeArgumentPointer(g.a.data(), g.b.data(), {bias.data(), scale.data()}, g.e.data(),
                                    g.m, g.n, g.k, g.a.strides[1], g.b.strides[1], {0, 0},
                                    g.e.strides[1], rest..., {}, {}, {});
    };
  };
  using Layouts = Tuple<Row, Col>;
  check<DeviceGemmMultipleD<Row, Row, Layouts, Row, F16, F16, Tuple<F16, F32>, F16, PT, PT,
                            AddMultiply>>({&g.e}, with());
  check<DeviceGemmMultipleDSplitK<Row, Row, Layouts, Row, F16, F16, Tuple<F16, F32>, F16, PT, PT,
                                  AddMultiply>>({&g.e}, with(2));

  struct Unknown {};
  EXPECT_TRUE(
      (instances_of<
           DeviceGemmMultipleD<Row, Row, Tuple<>, Row, F16, F16, Tuple<>, F16, PT, PT, Unknown>>()
           .empty()));
}

TEST_F(FusedInterface, BatchedMultiD) {
  Product<F16, F16, F16> g(19, 29, 21, 3);
  const Strided d = g.matrix<F16>();
  g.expect([&](double sum, const Index& at) { return 0.5 * sum - 2 * d[at]; });
  check<DeviceBatchedGemmMultiD<Row, Row, Row_Tuple, Row, F16, F16, F16_Tuple, F16, PT, PT,
                                Bilinear>>({&g.e}, [&](auto& op) {
    return op.MakeArgumentPointer(g.a.data(), g.b.data(), {d.data()}, g.e.data(), g.m, g.n, g.k, 3,
                                  g.a.strides[1], g.b.strides[1], {d.strides[1]}, g.e.strides[1],
                                  g.a.strides[0], g.b.strides[0], {d.strides[0]}, g.e.strides[0],
                                  {}, {}, {0.5, -2});
  });
}

template <template <class...> class Operation>
using ScaledWeights = Operation<Row_Tuple, Row_Row_Tuple, Row_Tuple, Row, BF16_Tuple,
                                Tuple<I8, BF16>, BF16_Tuple, BF16, PT, Multiply, Add>;

TEST_F(FusedInterface, MultipleABD) {
  Product<BF16, I8, BF16> g;
  const Strided scales = g.vector<BF16>(), bias = g.vector<BF16>();
  g.expect([&](double sum, const Index& at) { return sum + bias[at]; }, &scales);
  check<ScaledWeights<DeviceGemmMultipleABD>>({&g.e}, [&](auto& op) {
    return op.MakeArgumentPointer({g.a.data()}, {g.b.data(), scales.data()}, {bias.data()},
                                  g.e.data(), g.m, g.n, g.k, {g.a.strides[1]}, {g.b.strides[1], 0},
                                  {0}, g.e.strides[1], {}, {}, {});
  });
}

TEST_F(FusedInterface, Layernorm) {
  Product<F32, F32, F32> g;
  const Strided d0 = g.vector<F32>(), d1 = g.matrix<F32>(), gamma = g.vector<F32>(),
                beta = g.vector<F32>();
  g.expect([&](double sum, const Index& at) { return std::max(sum + d0[at], 0.0) + d1[at]; });
  Strided mean = Strided::output<F32>({1, g.m, 1}), square = Strided::output<F32>({1, g.m, 1});
  for_each(g.e.lengths, [&](const Index& at) {
    mean[at] += g.e[at] / g.n;
    square[at] += g.e[at] * g.e[at] / g.n;
  });
  for_each(g.e.lengths, [&](const Index& at) {
    g.e[at] =
        (g.e[at] - mean[at]) / std::sqrt(square[at] - mean[at] * mean[at] + 0.25) * gamma[at] +
        beta[at];
  });
  check<DeviceGemmMultipleDLayernorm<Row, Row, Row_Row_Tuple, Row, F32, F32, F32_F32_Tuple, F32,
                                     F32, F32, PT, PT, AddReluAdd, PT>>({&g.e}, [&](auto& op) {
    return op.MakeArgumentPointer(g.a.data(), g.b.data(), {d0.data(), d1.data()}, gamma.data(),
                                  beta.data(), g.e.data(), g.m, g.n, g.k, g.a.strides[1],
                                  g.b.strides[1], {0, d1.strides[1]}, g.e.strides[1], 0.25, {}, {},
                                  {}, {});
  });
}

TEST_F(FusedInterface, MeansOfRows) {
  Product<F32, F32, F32> g;
  const Strided bias = g.vector<F32>(), d = g.matrix<F32>();
  Strided mean = Strided::output<F32>({1, g.m, 1}), square = Strided::output<F32>({1, g.m, 1});
  g.expect([&](double sum, const Index& at) {
    const double c = sum + bias[at] + d[at];
    mean[at] += c / g.n;
    square[at] += c * c / g.n;
    return c;
  });
  const auto op = std::move(
      get_device_gemm_add_add_mean_squaremean_instances<F32, F32, F32, Row, Row, Row>().at(0));
  const auto dividing_by = [&](element_wise::UnaryDivide divide) {
    return op->MakeArgumentPointer(g.a.data(), g.b.data(), bias.data(), {d.data()}, g.e.data(),
                                   {mean.data(), square.data()}, g.m, g.n, g.k, g.a.strides[1],
                                   g.b.strides[1], g.e.strides[1], {d.strides[1]}, {}, {}, {},
                                   {&divide, &divide});
  };
  EXPECT_THAT(op->WhyUnsupported(dividing_by(1).get()), HasSubstr("divides by N"));
  for (const Strided* output : {&g.e, &mean, &square}) output->reset();
  run_with_workspace(*op, dividing_by(g.n).get());
  for (const Strided* output : {&g.e, &mean, &square}) EXPECT_TRUE(output->is_as_expected());
}

TEST_F(FusedInterface, MeansOfABatch) {
  constexpr int kBatch = 3, kM = 19, kN = 29, kK = 21;
  const Strided a = Strided::input<F16>({kBatch, kM, kK}, 3),
                b = Strided::input<F16>({kBatch, kN, kK}, 5);
  const Strided bias = Strided::input<F32>({1, 1, kN}),
                d = Strided::input<F32>({kBatch, kM, kN}, 2);
  Strided c = Strided::output<F32>({kBatch, kM, kN}, 7);
  Strided mean = Strided::output<F32>({kBatch, kM, 1}),
          square = Strided::output<F32>({kBatch, kM, 1});
  for_each(c.lengths, [&](const Index& at) {
    c[at] = bias[at] + d[at];
    for (std::size_t k = 0; k < kK; ++k) c[at] += a[{at[0], at[1], k}] * b[{at[0], at[2], k}];
    mean[at] += c[at] / kN;
    square[at] += c[at] * c[at] / kN;
  });
  const auto list =
      get_device_gemm_add_add_mean_squaremean_instances<F16, F16, F32, Row, Col, Row>();
  const auto given = [&](auto& op, index_t batch) {
    return op.MakeArgumentPointer(
        a.data(), b.data(), bias.data(), {d.data()}, c.data(), {mean.data(), square.data()}, kM, kN,
        kK, a.strides[1], b.strides[1], c.strides[1], {d.strides[1]}, {}, {}, {}, {}, batch);
  };
  for (const auto& op : {list.at(0).get(), list.at(1).get()}) {
    for (const Strided* output : {&c, &mean, &square}) output->reset();
    run_with_workspace(*op, given(*op, kBatch).get());
    for (const Strided* output : {&c, &mean, &square}) EXPECT_TRUE(output->is_as_expected());
    EXPECT_THAT(op->WhyUnsupported(given(*op, -1).get()), HasSubstr("negative"));
  }
}

TEST_F(FusedInterface, ExportedListsGiveMeansOrSumsInEachLayout) {
  constexpr int kM = 19, kN = 29, kK = 21;
  const auto check = [](auto* add, int batch, bool a_is_rows, bool b_is_rows) {
    const Strided a = exact_input<F16>({batch, a_is_rows ? kM : kK, a_is_rows ? kK : kM}, 3);
    const Strided b = exact_input<F16>({batch, b_is_rows ? kK : kN, b_is_rows ? kN : kK}, 5);
    Strided c = Strided::output<F16>({batch, kM, kN}, 7);
    Strided total = Strided::output<F32>({batch, kM, 1});
    Strided square = Strided::output<F32>({batch, kM, 1});
    const int divisor = batch == 1 ? kN : 1;
    for_each(c.lengths, [&](const Index& at) {
      for (std::size_t k = 0; k < kK; ++k) {
        c[at] += a[a_is_rows ? Index{at[0], at[1], k} : Index{at[0], k, at[1]}] *
                 b[b_is_rows ? Index{at[0], k, at[2]} : Index{at[0], at[2], k}];
      }
      c[at] = rounded<F16>(c[at]);
      total[at] += c[at] / divisor;
      square[at] += c[at] * c[at] / divisor;
    });
    std::vector<DeviceGemmReducePtr<0, 2>> list;
    add(list);
    element_wise::UnaryDivide divide(kN);
    PassThrough keep;
    void* last_op = batch == 1 ? static_cast<void*>(&divide) : &keep;
    for (const Strided* output : {&c, &total, &square}) output->reset();
    run_with_workspace(
        *list.at(0), list.at(0)
                         ->MakeArgumentPointer(a.data(), b.data(), nullptr, {}, c.data(),
                                               {total.data(), square.data()}, kM, kN, kK,
                                               a.strides[1], b.strides[1], c.strides[1], {}, {}, {},
                                               {}, {last_op, last_op}, batch)
                         .get());
    for (const Strided* output : {&c, &total, &square}) EXPECT_TRUE(output->is_as_expected());
  };
  check(add_device_gemm_reduce_xdl_cshuffle_f16_f16_f16_f32_f32_mk_kn_mn_instances, 1, true, true);
  check(add_device_gemm_reduce_xdl_cshuffle_f16_f16_f16_f32_f32_km_nk_mn_instances, 1, false,
        false);
  check(add_device_batched_gemm_reduce_xdl_cshuffle_f16_f16_f16_f32_f32_gmk_gnk_gmn_instances, 3,
        true, false);
  check(add_device_batched_gemm_reduce_xdl_cshuffle_f16_f16_f16_f32_f32_gkm_gkn_gmn_instances, 2,
        false, true);
}

template <class Record>
ck_tile::DeviceMem on_device(const std::vector<Record>& table) {
  ck_tile::DeviceMem memory(table.size() * sizeof(Record));
  memory.ToDevice(table.data());
  return memory;
}

TEST_F(FusedInterface, GroupsWithABiasOnTheHostAndOnTheDevice) {
  Product<F16, F16, F32> groups[]{{}, {70, 8, 0}, {5, 80, 32}};
  std::vector<Strided> biases;
  std::vector<const void*> a, b;
  std::vector<std::array<const void*, 1>> ds;
  std::vector<void*> e;
  std::vector<GemmDesc> descriptors;
  std::vector<GroupedGemmKernelArgument<1>> table;
  for (auto& g : groups) {
    const Strided& bias = biases.emplace_back(g.vector<F32>());
    g.expect([&](double sum, const Index& at) { return sum + bias[at]; });
    descriptors.push_back({g.m, g.n, g.k, g.a.strides[1], g.b.strides[1], g.e.strides[1], {0}});
    table.push_back({a.emplace_back(g.a.data()),
                     b.emplace_back(g.b.data()),
                     ds.emplace_back(std::array<const void*, 1>{bias.data()}),
                     e.emplace_back(g.e.data()),
                     g.m,
                     g.n,
                     g.k,
                     g.a.strides[1],
                     g.b.strides[1],
                     {0},
                     g.e.strides[1]});
  }
  const std::vector<const Strided*> outputs{&groups[0].e, &groups[1].e, &groups[2].e};
  check<DeviceGroupedGemm<Row, Row, Row_Tuple, Row, F16, F16, F32_Tuple, F32, PT, PT, Add>>(
      outputs,
      [&](auto& op) { return op.MakeArgumentPointer(a, b, ds, e, descriptors, {}, {}, {}); });

  // A group without its D is skipped.
  descriptors.push_back(descriptors[0]);
  table.push_back(table[2]);
  table.back().p_ds_grid = {};
  const ck_tile::DeviceMem records = on_device(table);
  check<DeviceGroupedGemmFixedNK<Row, Row, Row_Tuple, Row, F16, F16, F32_Tuple, F32, PT, PT, Add>>(
      outputs, [&](auto& op) {
        auto argument = op.MakeArgumentPointer(a, b, ds, e, descriptors, {}, {}, {});
        EXPECT_EQ(op.GetDeviceKernelArgSize(argument.get()), records.GetBufferSize());
        op.SetDeviceKernelArgs(argument.get(), records.GetDeviceBuffer());
        return argument;
      });
}

TEST_F(FusedInterface, GroupsRoundToTheirComputeType) {
  Product<F16, F16, F16> g;
  for (Strided* operand : {&g.a, &g.b}) {
    // The device keeps the unrounded values.
    for_each(operand->lengths,
             [&](const Index& at) { (*operand)[at] = rounded<F8>((*operand)[at]); });
  }
  g.expect([](double sum, const Index&) { return sum; });
  std::vector<const void*> a{g.a.data()}, b{g.b.data()};
  std::vector<std::array<const void*, 0>> ds;
  std::vector<void*> e{g.e.data()};
  std::vector<GemmDesc> groups{{g.m, g.n, g.k, g.a.strides[1], g.b.strides[1], g.e.strides[1]}};
  check<DeviceGroupedGemm<Row, Row, Tuple<>, Row, F16, F16, Tuple<>, F16, PT, PT, PT, F8>>(
      {&g.e}, [&](auto& op) { return op.MakeArgumentPointer(a, b, ds, e, groups, {}, {}, {}); });
}

TEST_F(FusedInterface, GroupsWithScaledWeights) {
  Product<BF16, I8, BF16> groups[]{{}, {70, 29, 21}};
  const Strided scales = groups[0].vector<BF16>(), bias = groups[0].vector<BF16>();
  std::vector<GroupedGemmMultiABDKernelArgument<1, 2, 1>> table;
  std::vector<std::array<const void*, 1>> as, ds;
  std::vector<std::array<const void*, 2>> bs;
  std::vector<void*> e;
  std::vector<GemmMultiABDDesc> descriptors;
  for (auto& g : groups) {
    g.expect([&](double sum, const Index& at) { return sum + bias[at]; }, &scales);
    as.push_back({g.a.data()});
    bs.push_back({g.b.data(), scales.data()});
    ds.push_back({bias.data()});
    e.push_back(g.e.data());
    descriptors.push_back(
        {g.m, g.n, g.k, {g.a.strides[1]}, {g.b.strides[1], 0}, {0}, g.e.strides[1]});
    table.push_back({as.back(),
                     bs.back(),
                     ds.back(),
                     e.back(),
                     g.m,
                     g.n,
                     g.k,
                     {g.a.strides[1]},
                     {g.b.strides[1], 0},
                     {0},
                     g.e.strides[1]});
  }
  const auto on_host = [&](auto& op) {
    auto argument = op.MakeArgumentPointer(as, bs, ds, e, descriptors);
    op.SetElementwiseOps(argument.get(), {}, {}, {});
    return argument;
  };
  check<ScaledWeights<DeviceGroupedGemmMultiABD>>({&groups[0].e, &groups[1].e}, on_host);
  descriptors[1].stride_Bs_.pop_back();
  refused<ScaledWeights<DeviceGroupedGemmMultiABD>>("one stride for each", on_host);

  as = {};
  descriptors.assign(2, {89, 29, 21, {1}, {1, 1}, {0}, 1});
  const ck_tile::DeviceMem records = on_device(table);
  check<ScaledWeights<DeviceGroupedGemmMultiABDFixedNK>>(
      {&groups[0].e, &groups[1].e}, [&](auto& op) {
        auto argument = op.MakeArgumentPointer(as, bs, ds, e, descriptors);
        EXPECT_EQ(op.GetDeviceKernelArgSize(argument.get()), records.GetBufferSize());
        op.SetDeviceKernelArgs(argument.get(), records.GetDeviceBuffer());
        op.SetElementwiseOps(argument.get(), {}, {}, {});
        return argument;
      });
}

}  // namespace
}  // namespace ck::tensor_operation::device::instance
