// Reductions and softmax.
#include "ck/library/tensor_operation_instance/gpu/reduce/reduce.hpp"

#include "ck/library/tensor_operation_instance/gpu/softmax.hpp"
#include "ck/strided.hpp"

namespace ck::tensor_operation::device::instance {
namespace {

using testing::IsEmpty;
using Code = ReduceTensorOp;

static_assert(static_cast<int>(Code::AMAX) == 4 && static_cast<int>(Code::NORM2) == 7);
static_assert(std::is_same_v<reduce_binary_operator<Code::AVG>::opType, reduce::Add>);
static_assert(std::is_same_v<reduce_binary_operator<Code::AMAX>::opType, reduce::AMax>);
static_assert(reduce_binary_operator<Code::MIN>::indexable &&
              !reduce_binary_operator<Code::MUL>::indexable);
static_assert(
    std::is_same_v<reduce_unary_operator<Code::NORM2, false, true>::InElementwiseOperation, PT>);
static_assert(
    std::is_same_v<reduce_unary_operator<Code::NORM2, true, false>::AccElementwiseOperation, PT>);

/// Of a row, and with the first winner's position.
std::pair<double, int> reduced(Code code, std::vector<double> row, bool propagates_nan) {
  for (double& x : row) {
    if (code == Code::AMAX || code == Code::NORM1) x = std::abs(x);
    if (code == Code::NORM2) x *= x;
  }
  const double sum = std::accumulate(row.begin(), row.end(), 0.0);
  if (code == Code::ADD || code == Code::NORM1) return {sum, 0};
  if (code == Code::AVG) return {sum / static_cast<double>(row.size()), 0};
  if (code == Code::NORM2) return {std::sqrt(sum), 0};
  if (code == Code::MUL)
    return {std::accumulate(row.begin(), row.end(), 1.0, std::multiplies<>()), 0};
  int best = -1;
  for (int i = 0; i < static_cast<int>(row.size()); ++i) {
    if (std::isnan(row[i])) {
      if (propagates_nan) return {row[i], i};
    } else if (best < 0 || (code == Code::MIN ? row[i] < row[best] : row[i] > row[best])) {
      best = i;
    }
  }
  return {row[best], best};
}

/// Outputs have gaps unless x suits the instances that need them packed.
int gap_for(const Strided& x) { return x.lengths.back() % 8 == 0 ? 0 : 1; }

struct Reduction {
  Reduction(Code code, const Strided& x, const Sizes& dims, double alpha, double beta,
            bool propagates_nan, Strided out)
      : y(std::move(out)), indices(Strided::output<I32>(y.lengths, gap_for(x))) {
    if (beta != 0) y.randomize(-2, 2);
    std::map<std::size_t, std::vector<double>> rows;
    for_each(x.lengths, [&](const Index& at) { rows[y.offset(at)].push_back(x[at]); });
    for_each(y.lengths, [&](const Index& at) {
      const auto [value, position] = reduced(code, rows[y.offset(at)], propagates_nan);
      y[at] = alpha * value + beta * y[at];
      indices[at] = position;
    });
    for (const index_t dim : dims) length *= x.lengths[dim];
    lengths = y.kept(y.lengths);
    strides = y.kept_strides();
    if (lengths.empty()) lengths = strides = {1};
  }

  Strided y, indices;
  Sizes lengths, strides;
  int length = 1;
};

struct ReduceInterface : EveryInstance {
  template <Code C, index_t Rank, index_t Reduced, class T = F32, class Acc = F32,
            bool PropagatesNan = true, bool Indexes = reduce_binary_operator<C>::indexable>
  void check_reduce(const Strided& x, const Sizes& dims, double alpha = 1, double beta = 0) {
    using Unary = reduce_unary_operator<C, true, true>;
    using Reduce =
        DeviceReduce<T, Acc, T, Rank, Reduced, typename reduce_binary_operator<C>::opType,
                     typename Unary::InElementwiseOperation,
                     typename Unary::AccElementwiseOperation, PropagatesNan, Indexes>;
    SCOPED_TRACE(static_cast<int>(C));
    const Reduction r(C, x, dims, alpha, beta, PropagatesNan,
                      Strided::output<T>(with_ones(x.lengths, dims), gap_for(x)));
    typename Unary::InElementwiseOperation in_op;
    typename Unary::AccElementwiseOperation acc_op;
    std::tie(in_op, acc_op) = Unary::GetElementwiseOperator(r.length);
    std::vector<const Strided*> outputs{&r.y};
    if (Indexes) outputs.push_back(&r.indices);
    check<Reduce>(outputs, [&](Reduce& reduce) {
      return reduce.MakeArgumentPointer(
          array_of<Rank>(x.lengths), array_of<Rank>(x.strides),
          array_of<Reduce::NumOutDim>(r.lengths), array_of<Reduce::NumOutDim>(r.strides),
          array_of<Reduced>(dims), alpha, beta, x.data(), nullptr, r.y.data(),
          Indexes ? r.indices.data() : nullptr, in_op, acc_op);
    });
  }
};

TEST_F(ReduceInterface, HasEveryOperation) {
  for (const Sizes& dims : {Sizes{0, 1, 2}, Sizes{1, 2, 3}, Sizes{0, 2, 3}}) {
    for (const Strided& x :
         {Strided::input<F32>({3, 2, 5, 7}, 2), Strided::input<F32>({2, 3, 2, 8})}) {
      check_reduce<Code::ADD, 4, 3>(x, dims, 2, -0.5);
      check_reduce<Code::MUL, 4, 3>(x, dims);
      check_reduce<Code::MIN, 4, 3>(x, dims, 3, 1);
      check_reduce<Code::MAX, 4, 3>(x, dims);
      check_reduce<Code::AMAX, 4, 3>(x, dims);
      check_reduce<Code::AVG, 4, 3, F32, F32, false>(x, dims);
      check_reduce<Code::NORM1, 4, 3>(x, dims);
      check_reduce<Code::NORM2, 4, 3>(x, dims, 0.5);
    }
  }
  EXPECT_THAT(idle(), IsEmpty());
}

TEST_F(ReduceInterface, TakesOtherRanksAndTypes) {
  check_reduce<Code::AMAX, 6, 3, F32, F32, true, false>(Strided::input<F32>({2, 3, 2, 3, 5, 7}, 1),
                                                        {3, 4, 5});
  check_reduce<Code::AMAX, 3, 3, F32, F32, true, false>(Strided::input<F32>({3, 5, 7}, 1),
                                                        {0, 1, 2});
  check_reduce<Code::MAX, 2, 1, F16, F16>(Strided::input<F16>({3, 4104}), {1});
  check_reduce<Code::AVG, 2, 1, BF16>(Strided::input<BF16>({37, 8}), {0});
  check_reduce<Code::ADD, 2, 1, I8, I32>(Strided::input<I8>({5, 48}), {1});
  check_reduce<Code::NORM2, 2, 1, F64, F64>(Strided::input<F64>({5, 37}), {1});
}

TEST_F(ReduceInterface, PropagatesOrSkipsNan) {
  Strided x = Strided::input<F32>({3, 40});
  x[{1, 17}] = NAN;
  x.send();
  check_reduce<Code::MAX, 2, 1, F32, F32, true>(x, {1});
  check_reduce<Code::MAX, 2, 1, F32, F32, false>(x, {1});
}

TEST_F(ReduceInterface, RefusesWhatDoesNotFit) {
  using Reduce =
      DeviceReducePtr<F32, F32, F32, 3, 2, reduce::Max, PT, PT, false, false>::element_type;
  const auto with = [](std::array<int, 2> dims, index_t kept, const void* in_indices = nullptr) {
    return [=](Reduce& reduce) {
      return reduce.MakeArgumentPointer({2, 4, 8}, {32, 8, 1}, {kept}, {1}, dims, 1, 0, nullptr,
                                        in_indices, nullptr, nullptr, {}, {});
    };
  };
  accepted<Reduce>(with({0, 2}, 4));
  refused<Reduce>("y is", with({0, 2}, 8));
  refused<Reduce>("twice", with({2, 2}, 4));
  refused<Reduce>("no dimension 3", with({0, 3}, 4));
  refused<Reduce>("no dimension -1", with({-1, 0}, 4));
  refused<Reduce>("no indices as input", with({0, 2}, 4, this));
  EXPECT_TRUE(
      (instances_of<DeviceReduce<F32, F32, F32, 2, 1, reduce::Add, Relu, PT, false, false>>()
           .empty()));
}

using SoftmaxInterface = EveryInstance;
using Softmax = DeviceSoftmaxPtr<F16, F32, F16, PT, PT, 4, 2>::element_type;

TEST_F(SoftmaxInterface, ScalesAndAddsToItsOutput) {
  for (const Sizes& dims : {Sizes{2, 3}, Sizes{3, 1}, Sizes{0, 1}}) {
    for (const int gap : {0, 3}) {
      for (const double beta : {0.0, 0.5}) {
        const Sizes lengths{2, 3, 5, 8 + gap};
        const Strided x = Strided::input<F16>(lengths, gap);
        Strided y = Strided::output<F16>(lengths, gap),
                sum = Strided::output<F64>(with_ones(lengths, dims));
        if (beta != 0) y.randomize(-2, 2);
        for_each(lengths, [&](const Index& at) { sum[at] += std::exp(x[at]); });
        for_each(lengths,
                 [&](const Index& at) { y[at] = 2 * std::exp(x[at]) / sum[at] + beta * y[at]; });
        check<Softmax>({&y}, [&](Softmax& softmax) {
          return softmax.MakeArgumentPointer(lengths, x.strides, dims, 2, beta, x.data(), y.data(),
                                             {}, {});
        });
      }
    }
  }
  EXPECT_THAT(idle(), IsEmpty());
}

TEST_F(SoftmaxInterface, RefusesListsThatDoNotFit) {
  const auto with = [](const Sizes& lengths, const Sizes& strides, const Sizes& dims) {
    return [=](Softmax& softmax) {
      return softmax.MakeArgumentPointer(lengths, strides, dims, 2, 2, nullptr, nullptr, {}, {});
    };
  };
  accepted<Softmax>(with({2, 8, 128, 1024}, {1 << 20, 1 << 17, 1024, 1}, {2, 3}));
  refused<Softmax>("2 lengths", with({4, 8}, {8, 1}, {0, 1}));
  refused<Softmax>("1 reduced dimensions", with({1, 2, 4, 8}, {64, 32, 8, 1}, {3}));
  refused<Softmax>("stride", with({1, 2, 4, 8}, {}, {2, 3}));
  refused<Softmax>("no dimension 4", with({1, 2, 4, 8}, {64, 32, 8, 1}, {3, 4}));
}

}  // namespace
}  // namespace ck::tensor_operation::device::instance
