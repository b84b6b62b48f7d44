// The lists that CK's clients count on, beyond those that the other tests run, and the sizes of its
// largest examples. Nothing here is launched.
#include <climits>

#include "ck/conv_layer.hpp"
#include "ck/library/tensor_operation_instance/gpu/gemm_multi_abd.hpp"

namespace ck::tensor_operation::device::instance {
namespace {

struct Types {
  DataType a, b, c;
  std::optional<DataType> compute = {};
};

constexpr DataType kF8 = data_type_v<F8>;

/// Each row must have a general instance in every layout.
void expect_lists(std::vector<const Instance*> (*instances)(const GemmKind&),
                  std::initializer_list<Types> table) {
  constexpr std::array kLayouts{MatrixLayout::row_major, MatrixLayout::column_major};
  for (const auto& [a, b, c, compute] : table) {
    for (const MatrixLayout a_layout : kLayouts) {
      for (const MatrixLayout b_layout : kLayouts) {
        const auto list = instances({a, b, c, a_layout, b_layout, compute});
        EXPECT_TRUE(list.size() >= 2 && list[1]->traits().general)
            << name_of(a) << " times " << name_of(b) << " to " << name_of(c);
      }
    }
  }
}

TEST(Lists, HaveTheTypesThatCkShips) {
  using T = DataType;
  expect_lists(gemm_instances, {{T::f64, T::f64, T::f64},
                                {T::f32, T::f32, T::f32},
                                {T::f16, T::f16, T::f16},
                                {T::f16, T::f16, T::f16, kF8},
                                {T::bf16, T::bf16, T::bf16},
                                {T::bf16, T::i8, T::bf16},
                                {T::i8, T::i8, T::i8},
                                {kF8, kF8, kF8},
                                {kF8, kF8, T::bf16},
                                {kF8, T::f16, T::f16},
                                {T::f16, kF8, T::f16}});
  expect_lists(fused_gemm_instances, {{T::f16, T::f16, T::f16},
                                      {T::bf16, T::i8, T::bf16},
                                      {T::i8, T::i8, T::i8},
                                      {kF8, kF8, T::bf16}});
  expect_lists(grouped_gemm_instances, {{T::f16, T::f16, T::f16},
                                        {T::f16, kF8, T::f16},
                                        {T::f16, T::i8, T::f16},
                                        {T::bf16, T::i8, T::bf16}});
  expect_lists(fused_grouped_gemm_instances,
               {{T::f16, T::f16, T::f16}, {T::f16, T::f16, T::f32}, {T::bf16, T::i8, T::bf16}});
}

template <class... Ops>
constexpr bool kAreEpilogues = (detail::steps::kIsKnown<Ops> && ...);
static_assert(kAreEpilogues<FastGelu, AddFastGelu, AddAddFastGelu, AddRelu, AddSilu, Multiply,
                            MultiplyAdd, MultiplyFastGelu, MultiplyAddFastGelu>);

using Examples = EveryInstance;

TEST_F(Examples, RowsOfTheOperandsMayOverlap) {
  using Gemm = DeviceGemmMultipleABD<Row_Tuple, Row_Row_Tuple, Row_Tuple, Row, BF16_Tuple,
                                     Tuple<I8, BF16>, BF16_Tuple, BF16, PT, Multiply, AddFastGelu>;
  accepted<Gemm>([](Gemm& gemm) {
    return gemm.MakeArgumentPointer({}, {}, {}, nullptr, 64, 1024, 512, {64}, {512, 0}, {0}, 1024,
                                    {}, {}, {});
  });
}

TEST_F(Examples, ConvolutionsTakeTensorsPastTwoGibibytes) {
  using Shape = std::array<index_t, 5>;
  constexpr index_t kC = 192;
  const Shape image{32, 256, kC, 28, 28}, strides{256 * 784 * kC, 784 * kC, 1, 28 * kC, kC};
  const Shape filter{32, kC, kC, 3, 3}, filter_strides{kC * 9 * kC, 9 * kC, 1, 3 * kC, kC};
  const std::array ones{1, 1};
  accepted<BackwardData<L2g, F16>>([&](auto& op) {
    return op.MakeArgumentPointer(nullptr, nullptr, {}, nullptr, image, strides, filter,
                                  filter_strides, {}, {}, image, strides, ones, ones, ones, ones,
                                  {}, {}, {});
  });

  const auto weights = [&](auto& op) {
    return op.MakeArgumentPointer(nullptr, nullptr, nullptr, image, strides, filter, filter_strides,
                                  image, strides, ones, ones, ones, ones, {}, {}, {}, 128);
  };
  accepted<BackwardWeight<L2g, F16>>(weights);
  // MIOpen keeps the largest of these sizes in an int.
  for (const auto& op : instances_of<BackwardWeight<L2g, F16>>())
    EXPECT_LE(op->GetWorkSpaceSize(weights(*op).get()), std::size_t{INT_MAX});
}

}  // namespace
}  // namespace ck::tensor_operation::device::instance
