// The GEMMs of packed, preshuffled and scaled operands. The operands are laid out as CK's clients
// do it, with none of the library's own packing.
#include "ck/library/tensor_operation_instance/gpu/batched_gemm_b_scale.hpp"
#include "ck/library/tensor_operation_instance/gpu/gemm_b_scale.hpp"
#include "ck/library/tensor_operation_instance/gpu/gemm_blockscale_wp.hpp"
#include "ck/library/tensor_operation_instance/gpu/gemm_multiply_multiply_wp.hpp"
#include "ck/library/tensor_operation_instance/gpu/gemm_mx.hpp"
#include "ck/library/tensor_operation_instance/gpu/gemm_universal_batched.hpp"
#include "ck/library/tensor_operation_instance/gpu/gemm_universal_preshuffle.hpp"
#include "ck/strided.hpp"

namespace ck::tensor_operation::device::instance {
namespace {

using Bytes = std::vector<std::uint8_t>;
using Reader = std::function<double(std::size_t batch, std::size_t row, std::size_t k)>;

Bytes random_bytes(std::size_t count, int least = 0, int most = 255) {
  static std::mt19937 engine;
  Bytes bytes(count);
  for (std::uint8_t& byte : bytes) byte = least + engine() % (most - least + 1);
  return bytes;
}

struct Uploaded : ck_tile::DeviceMem {
  explicit Uploaded(const Bytes& bytes) : DeviceMem(bytes.size()) { ToDevice(bytes.data()); }
  const void* data() const { return GetDeviceBuffer(); }
};

/// Small integers, or powers of two, keep every sum exact.
template <class T>
Strided drawn(const Sizes& lengths, int gap, const Sizes& order, double (*round)(double)) {
  Strided tensor = Strided::input<T>(lengths, gap, order);
  for_each(lengths, [&](const Index& at) { tensor[at] = round(tensor[at]); });
  return std::move(tensor.send());
}
template <class T>
Strided integers(const Sizes& lengths, int gap = 0, const Sizes& order = {}) {
  return drawn<T>(lengths, gap, order, [](double x) { return std::round(x); });
}
template <class T>
Strided powers(const Sizes& lengths, int gap = 0, const Sizes& order = {}) {
  return drawn<T>(lengths, gap, order, [](double x) { return std::exp2(std::round(x) - 2); });
}

/// Rows of `k` values of f8, f4 or int4, `stride` values apart.
template <class T>
struct Rows {
  Rows(int count, int k, int stride)
      : count(count), k(k), stride(stride), bytes(random_bytes(count * stride / packed_size_v<T>)) {
    if constexpr (is_same_v<T, F8>) {
      for (std::uint8_t& byte : bytes) byte = type_convert<F8>(byte % 7 - 3).bits;
    }
  }

  double operator()(std::size_t row, std::size_t column) const {
    const std::uint8_t byte = bytes[(row * stride + column) / packed_size_v<T>];
    if constexpr (is_same_v<T, I4>) return (column % 2 == 0 ? byte / 16 : byte % 16) - 8;
    if constexpr (is_same_v<T, F8>) return type_convert<float>(ck_tile::bit_cast<F8>(byte));
    constexpr std::array kMagnitudes{0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0};
    const int nibble = column % 2 == 0 ? byte % 16 : byte / 16;
    return kMagnitudes.at(nibble % 8) * (nibble < 8 ? 1 : -1);
  }

  /// [rows / lanes, bytes / pack, lanes, pack].
  Bytes preshuffled(int lanes, int pack = 16) const {
    Bytes shuffled;
    for_each({count / lanes, k / packed_size_v<T> / pack, lanes, pack}, [&](const Index& at) {
      shuffled.push_back(
          bytes[(at[0] * lanes + at[2]) * stride / packed_size_v<T> + at[1] * pack + at[3]]);
    });
    return shuffled;
  }

  int count, k, stride;
  Bytes bytes;
};

/// The MX scales of rows that are padded to a multiple of 32. The padding is NaN.
struct MxScales {
  MxScales(int rows, int blocks) : blocks(blocks), bytes(random_bytes(rows * blocks, 124, 127)) {
    for_each({(rows + 31) / 32, blocks / 8, 4, 16, 2, 2}, [&](const Index& at) {
      const std::size_t place = (at[0] * 32 + at[5] * 16 + at[3]) * blocks + at[1] * 8 + at[4] * 4;
      shuffled.push_back(place < bytes.size() ? bytes[place + at[2]] : 255);
    });
  }
  double operator()(std::size_t row, std::size_t k) const {
    return std::exp2(bytes[row * blocks + k / 32] - 127);
  }

  int blocks;
  Bytes bytes;
  Bytes shuffled;
};

/// [batch, M, N], with gaps. Both readers take a row of K values.
template <class C>
Strided product(const Sizes& lengths, int k, const Reader& a, const Reader& b) {
  Strided c = Strided::output<C>(lengths, 3);
  for_each(lengths, [&](const Index& at) {
    for (int i = 0; i < k; ++i) c[at] += a(at[0], at[1], i) * b(at[0], at[2], i);
  });
  return c;
}

Reader reader_of(const Strided& tensor) {
  return [&](auto batch, auto row, auto k) { return tensor[{batch, row, k}]; };
}

template <class A, class C = A>
using BScale = DeviceGemmV2BScale<Row, Col, Row, A, I4, F16, C, 1, 128, PT, PT, PT>;
using BatchedBScale =
    DeviceBatchedGemmV2BScale<Row, Col, Row, F16, I4, F16, F16, 1, 128, PT, PT, PT>;
template <class C, class B = F8, class BLayout = Col>
using Preshuffle = DeviceGemmV2BPreshuffle<Row, BLayout, Row, B, B, C, PT, PT, PT>;
template <class E>
using RowColumnScaled =
    DeviceGemmMultipleDSplitKBPreShuffle<Row, Col, Tuple<Row, Col>, Row, F8, F8, F32_F32_Tuple, E,
                                         PT, PT, MultiplyMultiply>;
template <class T, class C, class BLayout = Col, class Scale = E8M0PK>
using Mx = DeviceGemmMX<Row, BLayout, Row, T, Scale, T, Scale, C, 32, PT, PT, PT>;
#define BLOCK_SCALED(Name) \
  Name<Row, Col, Tuple<>, Row, F8, F32, F8, F32, Tuple<>, BF16, 1, 128, 128, PT, PT, PT>

/// The parameter says whether the client lends a workspace.
class Quantized : public EveryInstance, public testing::WithParamInterface<bool> {
 protected:
  Quantized() {
    if (!GetParam()) lend_no_workspace();
  }

  template <class A>
  void b_scale(int m, int n, int k, int stride_b) {
    const Strided a = integers<A>({1, m, k}, 8);
    const Rows<I4> b(n, k, stride_b);
    const Strided scales = powers<F16>({n, (k + 127) / 128}, 1);
    const Strided c = product<A>({1, m, n}, k, reader_of(a), [&](auto /*batch*/, auto j, auto i) {
      return b(j, i) * scales[{j, i / 128}];
    });
    const Uploaded weights(b.bytes);
    check<BScale<A>>({&c}, [&](auto& op) {
      EXPECT_FALSE(op.GetPermuteB());
      EXPECT_GT(op.GetKPerBlock(), 0);
      return op.MakeArgumentPointer(a.data(), weights.data(), c.data(), m, n, k, a.strides[1],
                                    stride_b, c.strides[1], scales.strides[0], scales.data(), 2, {},
                                    {}, {});
    });
  }

  template <class C>
  void preshuffle() {
    const int m = 19, n = 48, k = 192;
    const Strided a = integers<F8>({1, m, k}, 16);
    const Rows<F8> b(n, k, k);
    const Uploaded weights(
        b.preshuffled(instances_of<Preshuffle<C>>().at(0)->GetPreShuffleParameters()));
    const Strided c = product<C>({1, m, n}, k, reader_of(a),
                                 [&](auto /*batch*/, auto j, auto i) { return b(j, i); });
    check<Preshuffle<C>>({&c}, [&](auto& op) {
      EXPECT_FALSE(op.GetPermuteA() || op.GetPermuteB());
      return op.MakeArgumentPointer(a.data(), weights.data(), c.data(), m, n, k, a.strides[1], k,
                                    c.strides[1], 2, {}, {}, {});
    });

    const Strided of_rows = powers<F32>({m}), of_columns = powers<F32>({n});
    const Strided e = product<C>(
        {1, m, n}, k,
        [&](auto batch, auto row, auto i) { return a[{batch, row, i}] * of_rows[{row}]; },
        [&](auto /*batch*/, auto j, auto i) { return b(j, i) * of_columns[{j}]; });
    check<RowColumnScaled<C>>({&e}, [&](auto& op) {
      EXPECT_EQ(op.GetPreShuffleParameters(), 16);
      return op.MakeArgumentPointer(a.data(), weights.data(), {of_columns.data(), of_rows.data()},
                                    e.data(), m, n, k, a.strides[1], k, {0, 0}, e.strides[1], 1, {},
                                    {}, {});
    });
  }

  /// Without `lanes`, B is not preshuffled.
  template <class Operation, class... KBatch>
  void block_scale(int n, int k, int lanes, int pack, KBatch... k_batch) {
    const int m = 19, blocks = (k + 127) / 128;
    const Strided a = integers<F8>({1, m, k}, 16);
    const Rows<F8> b(n, k, k);
    const Strided a_scales = powers<F32>({m, blocks}, 0, lanes > 0 ? Sizes{1, 0} : Sizes{0, 1});
    const Strided b_scales = powers<F32>({(n + 127) / 128, blocks});
    const Strided e = product<BF16>(
        {1, m, n}, k,
        [&](auto batch, auto row, auto i) { return a[{batch, row, i}] * a_scales[{row, i / 128}]; },
        [&](auto /*batch*/, auto j, auto i) { return b(j, i) * b_scales[{j / 128, i / 128}]; });
    const Uploaded weights(lanes > 0 ? b.preshuffled(lanes, pack) : b.bytes);
    check<Operation>({&e}, [&](auto& op) {
      return op.MakeArgumentPointer(a.data(), weights.data(), {}, e.data(), m, n, k, a.strides[1],
                                    k, {}, e.strides[1], a_scales.data(), b_scales.data(), {}, {},
                                    {}, k_batch...);
    });
  }

  template <class T, class C, class BLayout = Col>
  void mx() {
    const int m = 51, n = 96, k = 512, blocks = k / 32;
    const Rows<T> a(m, k, k + 32), b(n, k, k + 64);
    const MxScales a_scales(m, blocks), b_scales(n, blocks);
    const Strided c = product<C>(
        {1, m, n}, k,
        [&](auto /*batch*/, auto row, auto i) { return a(row, i) * a_scales(row, i); },
        [&](auto /*batch*/, auto j, auto i) { return b(j, i) * b_scales(j, i); });
    const Uploaded x(a.bytes), w(is_same_v<BLayout, MFMA> ? b.preshuffled(16) : b.bytes);
    const Uploaded x_scales(a_scales.shuffled), w_scales(b_scales.shuffled);
    check<Mx<T, C, BLayout>>({&c}, [&](auto& op) {
      return op.MakeArgumentPointer(x.data(), x_scales.data(), w.data(), w_scales.data(), c.data(),
                                    m, n, k, a.stride, blocks, b.stride, blocks, c.strides[1], 1,
                                    {}, {}, {});
    });
  }

  template <class T>
  void batch_with_splits() {
    const int m = 19, n = 29, k = 141;
    const Strided a = integers<T>({3, m, k}, 3), b = integers<T>({3, n, k}, 5);
    const Strided e = product<BF16>({3, m, n}, k, reader_of(a), reader_of(b));
    check<DeviceBatchedGemmV2MultiD<Row, Col, Tuple<>, Row, T, T, Tuple<>, BF16, PT, PT, PT>>(
        {&e}, [&](auto& op) {
          return op.MakeArgumentPointer(a.data(), b.data(), {}, e.data(), m, n, k, 3, a.strides[1],
                                        b.strides[1], {}, e.strides[1], a.strides[0], b.strides[0],
                                        {}, e.strides[0], {}, {}, {}, 2);
        });
  }
};

INSTANTIATE_TEST_SUITE_P(Workspace, Quantized, testing::Bool());

TEST_P(Quantized, Int4WithScales) {
  b_scale<F16>(19, 29, 301, 306);
  b_scale<BF16>(5, 40, 256, 288);
}

TEST_P(Quantized, BatchOfInt4WithScales) {
  const int batch = 3, m = 7, n = 21, k = 200, stride_b = 206;
  const Strided a = integers<F16>({batch, m, k}, 8);
  // A row lies unused between the matrices.
  const Rows<I4> b(batch * (n + 1), k, stride_b);
  const Strided scales = powers<F16>({batch, n, 2}, 1);
  const Strided c = product<F16>({batch, m, n}, k, reader_of(a), [&](auto g, auto j, auto i) {
    return b(g * (n + 1) + j, i) * scales[{g, j, i / 128}];
  });
  const Uploaded weights(b.bytes);
  const auto given = [&](int batch_stride_b) {
    return [&, batch_stride_b](auto& op) {
      return op.MakeArgumentPointer(a.data(), weights.data(), c.data(), m, n, k, a.strides[1],
                                    stride_b, c.strides[1], scales.strides[1], a.strides[0],
                                    batch_stride_b, c.strides[0], scales.strides[0], scales.data(),
                                    batch, 1, {}, {}, {});
    };
  };
  check<BatchedBScale>({&c}, given((n + 1) * stride_b));
  refused<BatchedBScale>("the batch stride of B is 4327", given(n * stride_b + 1));
}

TEST_P(Quantized, BatchWithSplits) {
  batch_with_splits<BF16>();
  batch_with_splits<F8>();
}

TEST_P(Quantized, PreshuffledWeights) {
  preshuffle<F16>();
  preshuffle<BF16>();
}

TEST_P(Quantized, BlockScales) {
  using Preshuffled = BLOCK_SCALED(DeviceGemmMultipleD_BlockScale_BPreshuffle);
  const auto first = std::move(instances_of<Preshuffled>().at(0));
  const int lanes = first->GetPreShuffleParameters(), pack = first->GetPreShuffleKPackGroup();
  block_scale<Preshuffled>(144, 320, lanes, pack);
  block_scale<BLOCK_SCALED(DeviceGemmMultipleD_BlockScale_BPreshuffleSplitK)>(144, 192, lanes, pack,
                                                                              2);
  block_scale<BLOCK_SCALED(DeviceGemmMultipleD_ABScaleSplitK)>(131, 300, 0, 0, 2);
}

TEST_P(Quantized, BlockScalesHaveTheLayoutsOfTheirOperands) {
  const int m = 16, n = 144, k = 320;
  // In all four tensors, K is the slowest dimension.
  const Strided a = integers<F8>({1, m, k}, 0, {0, 2, 1}),
                b = integers<F8>({1, n, k}, 0, {0, 2, 1});
  const Strided a_scales = powers<F32>({m, 3}, 0, {1, 0}),
                b_scales = powers<F32>({2, 3}, 0, {1, 0});
  const Strided e = product<BF16>(
      {1, m, n}, k,
      [&](auto batch, auto row, auto i) { return a[{batch, row, i}] * a_scales[{row, i / 128}]; },
      [&](auto batch, auto j, auto i) { return b[{batch, j, i}] * b_scales[{j / 128, i / 128}]; });
  check<DeviceGemmMultipleD_ABScale<Col, Row, Tuple<>, Row, F8, F32, F8, F32, Tuple<>, BF16, 1, 128,
                                    128, PT, PT, PT>>({&e}, [&](auto& op) {
    return op.MakeArgumentPointer(a.data(), b.data(), {}, e.data(), m, n, k, m, n, {}, e.strides[1],
                                  a_scales.data(), b_scales.data(), {}, {}, {});
  });
}

TEST_P(Quantized, Mx) {
  mx<F8, F16>();
  mx<F8, BF16>();
  mx<F4, F16>();
  mx<F4, F16, MFMA>();
}

TEST_P(Quantized, APreshuffledGemmTakesWholeMatricesForDs) {
  const int m = 5, n = 48, k = 128;
  const Strided a = integers<F8>({1, m, k}, 16);
  const Rows<F8> b(n, k, k);
  const Uploaded weights(b.preshuffled(16));
  const Strided d1 = powers<F32>({m, n}, 2, {1, 0});
  // The first D is a vector, and then a matrix.
  for (const std::size_t rows : {1, m}) {
    const Strided d0 = powers<F32>({static_cast<index_t>(rows), n}, rows > 1 ? 3 : 0);
    Strided e = product<F16>({1, m, n}, k, reader_of(a),
                             [&](auto /*batch*/, auto j, auto i) { return b(j, i); });
    for_each(e.lengths,
             [&](const Index& at) { e[at] *= d0[{at[1] % rows, at[2]}] * d1[{at[1], at[2]}]; });
    check<RowColumnScaled<F16>>({&e}, [&](auto& op) {
      return op.MakeArgumentPointer(a.data(), weights.data(), {d0.data(), d1.data()}, e.data(), m,
                                    n, k, a.strides[1], k, {d0.strides[0], d1.strides[1]},
                                    e.strides[1], 1, {}, {}, {});
    });
  }
}

using QuantizedInterface = EveryInstance;

TEST_F(QuantizedInterface, SizesMustFitAPreshuffledB) {
  const auto plain = [](int n, int k) {
    return [=](auto& op) {
      return op.MakeArgumentPointer(nullptr, nullptr, nullptr, 1, n, k, k, k, n, 1, {}, {}, {});
    };
  };
  accepted<Preshuffle<F16>>(plain(16, 64));
  refused<Preshuffle<F16>>("N is 24, and must be a multiple of 16", plain(24, 64));
  refused<Preshuffle<BF16>>("K is 80, and must be a multiple of 64", plain(16, 80));
  refused<RowColumnScaled<F16>>("K is 80", [](auto& op) {
    return op.MakeArgumentPointer(nullptr, nullptr, {}, nullptr, 1, 16, 80, 80, 80, {0, 0}, 16, 1,
                                  {}, {}, {});
  });
  refused<BLOCK_SCALED(DeviceGemmMultipleD_BlockScale_BPreshuffle)>("N is 130", [](auto& op) {
    return op.MakeArgumentPointer(nullptr, nullptr, {}, nullptr, 1, 130, 128, 128, 128, {}, 130,
                                  nullptr, nullptr, {}, {}, {});
  });
}

TEST_F(QuantizedInterface, SizesMustFitMx) {
  const auto given = [](int n, int k, int stride_a, int stride_scales) {
    return [=](auto& op) {
      return op.MakeArgumentPointer(nullptr, nullptr, nullptr, nullptr, nullptr, 3840, n, k,
                                    stride_a, stride_scales, k, k / 32, n, 1, {}, {}, {});
    };
  };
  using Operation = Mx<F4, F16>;
  accepted<Operation>(given(4096, 4096, 4096, 128));
  accepted<Operation>(given(0, 0, 0, 0));
  refused<Operation>("K is 288, and must be a multiple of 256", given(32, 288, 288, 9));
  refused<Operation>("N is 48, and must be a multiple of 32", given(48, 256, 256, 8));
  refused<Operation>("the stride of A is 257", given(32, 256, 257, 8));
  refused<Operation>("must be K / 32", given(32, 256, 256, 16));
  refused<Operation>("negative size", given(-32, 256, 256, 8));
}

TEST(QuantizedLists, AreEmptyForFormatsThatDoNotExist) {
  EXPECT_TRUE((instances_of<BScale<F32>>().empty()));
  EXPECT_TRUE((instances_of<Preshuffle<F16, F16>>().empty()));
  EXPECT_TRUE((instances_of<Preshuffle<F16, F8, Row>>().empty()));
  EXPECT_TRUE((instances_of<Mx<F4, F16, Row>>().empty()));
  EXPECT_TRUE((instances_of<Mx<F8, F16, Row>>().empty()));
  EXPECT_TRUE(
      (instances_of<DeviceGemmMX<Col, Col, Row, F8, E8M0PK, F8, E8M0PK, BF16, 32, PT, PT, PT>>()
           .empty()));
  EXPECT_TRUE((instances_of<Mx<F8, F16, Col, E8M0>>().empty()));
}

}  // namespace
}  // namespace ck::tensor_operation::device::instance
