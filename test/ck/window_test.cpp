// Pooling and im2col, forward and backward.
#include "ck/library/tensor_operation_instance/gpu/conv_tensor_rearrange.hpp"
#include "ck/library/tensor_operation_instance/gpu/pool3d_fwd.hpp"
#include "ck/strided.hpp"

namespace ck::tensor_operation::device::instance {
namespace {

using WindowInterface = EveryInstance;
using testing::IsEmpty;

template <ReduceTensorOp Op>
using Pool = DevicePoolFwd<5, 3, F16, F16, I32, NDHWC, NDHWC, Op, Op == ReduceTensorOp::MAX>;
using MaxPool = Pool<ReduceTensorOp::MAX>;
using AveragePool = Pool<ReduceTensorOp::AVG>;
using MaxGradient = DeviceMaxPoolBwd<F16, I32, F16>;
using AverageGradient = DeviceAvgPoolBwd<3, F16, F16, NDHWC, NDHWC>;
using ToColumns =
    DeviceConvTensorRearrange<2, NHWGC, F16, F16, conv_tensor_rearrange_op::ImageToColumn>;
using ToImage =
    DeviceConvTensorRearrange<2, NHWGC, F16, F16, conv_tensor_rearrange_op::ColumnToImage>;

struct Windows {
  /// The spatial ones are the last.
  Sizes image;
  Sizes taps, strides, dilations, left, right;

  std::size_t leading() const { return image.size() - taps.size(); }

  Sizes positions() const {
    Sizes lengths = image;
    for (std::size_t d = 0; d < taps.size(); ++d) {
      index_t& length = lengths[leading() + d];
      length = (length + left[d] + right[d] - (taps[d] - 1) * dilations[d] - 1) / strides[d] + 1;
    }
    return lengths;
  }

  /// Calls `visit(position, tap, place in the image)` for each tap that is not padding.
  void for_each_tap(
      const std::function<void(const Index&, const Index&, const Index&)>& visit) const {
    for_each(positions(), [&](const Index& position) {
      for_each(taps, [&](const Index& tap) {
        Index place = position;
        for (std::size_t d = 0; d < taps.size(); ++d) {
          std::size_t& each = place[leading() + d];
          each = each * strides[d] + tap[d] * dilations[d] - left[d];
          if (each >= static_cast<std::size_t>(image[leading() + d])) return;
        }
        visit(position, tap, place);
      });
    });
  }
};

/// Ragged and overlapping; whole pieces and overlapping; and windows that lie apart.
std::vector<Windows> pools() {
  return {{{2, 3, 5, 6, 7}, {2, 3, 2}, {1, 2, 3}, {2, 1, 3}, {1, 2, 0}, {0, 1, 2}},
          {{2, 8, 3, 4, 5}, {2, 3, 3}, {1, 2, 1}, {1, 1, 1}, {0, 1, 1}, {1, 1, 0}},
          {{2, 8, 4, 5, 7}, {2, 2, 2}, {2, 2, 3}, {1, 1, 2}, {0, 1, 0}, {0, 0, 0}}};
}

template <class T>
Strided channels_last(const Sizes& lengths, int gap) {
  return Strided::output<T>(lengths, lengths[1] % 8 == 0 ? 0 : gap, {0, 2, 3, 4, 1});
}

TEST_F(WindowInterface, AveragePoolAndItsGradient) {
  for (const Windows& w : pools()) {
    Strided x = channels_last<F16>(w.image, 1), y = channels_last<F16>(w.positions(), 2),
            dx = channels_last<F16>(w.image, 3);
    const double size = w.taps[0] * w.taps[1] * w.taps[2];
    x.randomize(-2, 2);
    w.for_each_tap(
        [&](auto& position, auto& /*tap*/, auto& place) { y[position] += x[place] / size; });
    check<AveragePool>({&y}, [&](AveragePool& pool) {
      return pool.MakeArgumentPointer(x.data(), y.data(), nullptr, x.lengths, w.taps, y.lengths,
                                      x.strides, y.strides, {}, w.strides, w.dilations, w.left,
                                      w.right, {2, 3, 4});
    });

    const Strided& dy = y.randomize(-2, 2);
    w.for_each_tap(
        [&](auto& position, auto& /*tap*/, auto& place) { dx[place] += dy[position] / size; });
    check<AverageGradient>({&dx}, [&](AverageGradient& pool) {
      return pool.MakeArgumentPointer(dy.data(), dx.data(), dy.lengths, dx.lengths, dy.strides,
                                      dx.strides, w.taps, w.strides, w.dilations, w.left, w.right);
    });
  }
  EXPECT_THAT(idle(), IsEmpty());
}

TEST_F(WindowInterface, MaxPoolAndItsGradient) {
  for (const Windows& w : pools()) {
    Strided x = channels_last<F16>(w.image, 1), y = channels_last<F16>(w.positions(), 0),
            indices = channels_last<I32>(y.lengths, 0);
    // Padding that counted as 0 would win.
    x.randomize(-2, -1);
    for_each(y.lengths, [&](const Index& at) { y[at] = -3; });
    w.for_each_tap([&](auto& position, auto& /*tap*/, auto& place) {
      if (x[place] <= y[position]) return;
      y[position] = x[place];
      indices[position] = static_cast<double>(x.offset(place));
    });
    check<MaxPool>({&y, &indices}, [&](MaxPool& pool) {
      return pool.MakeArgumentPointer(x.data(), y.data(), indices.data(), x.lengths, w.taps,
                                      y.lengths, x.strides, y.strides, indices.strides, w.strides,
                                      w.dilations, w.left, w.right, {2, 3, 4});
    });

    const index_t span = x.strides[0] * x.lengths[0];
    const Strided& dy = y.randomize(-2, 2);
    Strided dx = Strided::output<F16>({span});
    indices[{0, 0, 0, 0, 0}] = -1;
    indices[{0, 1, 0, 0, 0}] = span;
    indices.send();
    for_each(dy.lengths, [&](const Index& at) {
      if (indices[at] >= 0 && indices[at] < span)
        dx[{static_cast<std::size_t>(indices[at])}] += dy[at];
    });
    check<MaxGradient>({&dx}, [&](MaxGradient& pool) {
      return pool.MakeArgumentPointer(dy.data(), indices.data(), dx.data(),
                                      dy.strides[0] * dy.lengths[0], span, w.taps, w.strides,
                                      w.dilations);
    });
  }
  EXPECT_THAT(idle(), IsEmpty());
}

TEST_F(WindowInterface, ImageToColumnAndBack) {
  for (const index_t channels : {3, 8}) {
    const Windows w{{2, 3, channels, 6, 7}, {3, 2}, {2, 1}, {1, 3}, {2, 1}, {0, 1}};
    const Sizes positions = w.positions();
    const int gap = channels % 8;
    const Sizes order{1, 3, 4, 0, 2};
    const Strided x = Strided::input<F16>(w.image, gap, order);
    Strided columns =
        Strided::output<F16>({2, 3 * positions[3] * positions[4], 6 * channels}, gap, {1, 0, 2});
    Strided image = Strided::output<F16>(w.image, gap, order);
    const auto entry = [&](const Index& at, const Index& tap) -> double& {
      return columns[{at[0], (at[1] * positions[3] + at[3]) * positions[4] + at[4],
                      (tap[0] * 2 + tap[1]) * channels + at[2]}];
    };
    const auto from = [&](const Strided& in, const Strided& out) {
      return [&](auto& rearrange) {
        return rearrange.MakeArgumentPointer(in.data(), out.data(), 2, 3, channels, {6, 7},
                                             array_of<2>(w.taps), {positions[3], positions[4]},
                                             array_of<5>(x.strides), array_of<3>(columns.strides),
                                             array_of<2>(w.strides), array_of<2>(w.dilations),
                                             array_of<2>(w.left), array_of<2>(w.right));
      };
    };
    w.for_each_tap(
        [&](auto& position, auto& tap, auto& place) { entry(position, tap) = x[place]; });
    check<ToColumns>({&columns}, from(x, columns));

    columns.randomize(-2, 2);
    w.for_each_tap(
        [&](auto& position, auto& tap, auto& place) { image[place] += entry(position, tap); });
    check<ToImage>({&image}, from(columns, image));
  }
  EXPECT_THAT(idle(), IsEmpty());
}

TEST_F(WindowInterface, AcceptsWhatCksExamplesPass) {
  // Two dimensions lifted to three, with zeros in the window and a stride too many.
  const Strided x = Strided::input<F16>({2, 8, 1, 6, 6}, 0, {0, 2, 3, 4, 1});
  const Strided y = channels_last<F16>({2, 8, 1, 4, 4}, 0),
                indices = channels_last<I32>(y.lengths, 0);
  check<MaxPool>({}, [&](MaxPool& pool) {
    const Sizes strides{128, 1, 0, 0, 32, 8};
    return pool.MakeArgumentPointer(x.data(), y.data(), indices.data(), x.lengths, {1, 2, 2},
                                    y.lengths, x.strides, strides, strides, {0, 2, 2}, {0, 1, 1},
                                    {0, 1, 1}, {0, 1, 1}, {2, 3, 4});
  });
  accepted<MaxGradient>([](MaxGradient& pool) {
    return pool.MakeArgumentPointer(nullptr, nullptr, nullptr, 256, 576, {1, 2, 2}, {0, 2, 2},
                                    {0, 1, 1});
  });

  // The filter and the output have each other's lengths, so rows overlap.
  const auto swapped = [](auto& rearrange) {
    return rearrange.MakeArgumentPointer(nullptr, nullptr, 2, 32, 32, {28, 28}, {28, 28}, {3, 3},
                                         {32, 28 * 28 * 64, 1, 28 * 64, 64}, {288, 576, 1}, {1, 1},
                                         {1, 1}, {1, 1}, {1, 1});
  };
  accepted<ToColumns>(swapped);
  accepted<ToImage>(swapped);
}

TEST_F(WindowInterface, RefusesListsThatDoNotFit) {
  // The lists of a valid argument of `DevicePoolFwd`, in order.
  const std::vector<Sizes> valid{{1, 2, 4, 4, 4},    {2, 2, 2},        {1, 2, 2, 2, 2},
                                 {128, 1, 32, 8, 2}, {16, 1, 8, 4, 2}, {16, 1, 8, 4, 2},
                                 {2, 2, 2},          {1, 1, 1},        {0, 0, 0},
                                 {0, 0, 0},          {2, 3, 4}};
  const auto forward = [](const std::vector<Sizes>& l) {
    return [l](MaxPool& pool) {
      return pool.MakeArgumentPointer(nullptr, nullptr, nullptr, l[0], l[1], l[2], l[3], l[4], l[5],
                                      l[6], l[7], l[8], l[9], l[10]);
    };
  };
  const auto backward = [](const std::vector<Sizes>& l) {
    return [l](AverageGradient& pool) {
      return pool.MakeArgumentPointer(nullptr, nullptr, l[2], l[0], l[4], l[3], l[1], l[6], l[7],
                                      l[8], l[9]);
    };
  };
  const auto but = [&](std::size_t i, const Sizes& list) {
    std::vector<Sizes> lists = valid;
    lists[i] = list;
    return lists;
  };
  accepted<MaxPool>(forward(valid));
  accepted<AverageGradient>(backward(valid));
  for (std::size_t i = 0; i < valid.size(); ++i) {
    SCOPED_TRACE(i);
    for (const Sizes& list : {Sizes{}, Sizes(valid[i].begin() + 1, valid[i].end())}) {
      refused<MaxPool>("", forward(but(i, list)));
      if (i != 5 && i != 10) refused<AverageGradient>("", backward(but(i, list)));
    }
  }
  refused<MaxPool>("last dimensions", forward(but(10, {1, 2, 3})));
  refused<MaxPool>("positive", forward(but(1, {2, 0, 2})));
  refused<MaxPool>("positive", forward(but(6, {2, 0, 2})));

  for (const Sizes& dilations : {Sizes{1}, Sizes{1, -1}}) {
    refused<MaxGradient>("dilation", [&](MaxGradient& pool) {
      return pool.MakeArgumentPointer(nullptr, nullptr, nullptr, 4, 16, {2, 2}, {2, 2}, dilations);
    });
  }
  for (const index_t length : {-1, INT32_MAX}) {
    refused<ToColumns>("", [&](ToColumns& rearrange) {
      return rearrange.MakeArgumentPointer(nullptr, nullptr, 1, 2, 8, {4, 4}, {length, length},
                                           {length, length}, {8, 128, 1, 32, 8},
                                           {1, length, length}, {1, 1}, {1, 1}, {0, 0}, {0, 0});
    });
  }
}

using PutElement = EveryInstance;

TEST_F(PutElement, SetsOrSumsByIndex) {
  using Memory = InMemoryDataOperationEnum;
  const Strided x = Strided::input<F32>({37});
  Strided indices = Strided::output<I32>({37});
  const auto given = [&](const Strided& y) {
    return [&](auto& op) {
      return op.MakeArgumentPointer(x.data(), indices.data(), y.data(), 37, y.lengths[0], {});
    };
  };

  // The first index and the last lie outside.
  Strided y = Strided::input<F16>({107});
  for (std::size_t i = 0; i < 37; ++i) {
    indices[{i}] = 3 * static_cast<double>(i) - 1;
    if (i > 0 && i < 36) y[{3 * i - 1}] = x[{i}];
  }
  indices.send();
  check<DevicePutElement<F32, I32, F16, element_wise::UnaryConvert, Memory::Set>>({&y}, given(y));

  Strided sums = Strided::output<F32>({7});
  for (std::size_t i = 0; i < 37; ++i) {
    indices[{i}] = static_cast<double>(i % 5);
    sums[{i % 5}] += x[{i}];
  }
  indices.send();
  check<DevicePutElement<F32, I32, F32, PT, Memory::AtomicAdd>>({&sums}, given(sums));
  EXPECT_TRUE((instances_of<DevicePutElement<F32, I32, F32, PT, Memory::AtomicMax>>().empty()));
}

}  // namespace
}  // namespace ck::tensor_operation::device::instance
