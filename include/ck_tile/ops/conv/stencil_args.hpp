// What the host passes to the depthwise kernel.
#pragma once

#include "ck_tile/core/divisor.hpp"
#include "ck_tile/ops/epilogue/common_args.hpp"

namespace ck_tile {

struct StencilConfig {
  /// The most taps along each side of the filter.
  int size;
  int stride;
  /// A thread's channels are one aligned access. Otherwise the image's columns are contiguous.
  bool channels_last;

  static constexpr int kThreads = 128;
  /// Of a block's threads, so many may differ only in their channels.
  static constexpr int kMostLanes = 32;

  /// A thread's share of each row of the result. With its filters, they fill its registers.
  CK_TILE_HOST_DEVICE constexpr int channels() const { return size <= 3 ? 4 : 2; }
  CK_TILE_HOST_DEVICE constexpr int columns() const { return channels_last ? 4 / stride : 1; }
  CK_TILE_HOST_DEVICE constexpr int blocks_per_sm() const { return size <= 3 ? 3 : 2; }
};

struct StencilArgs {
  struct Axis {
    int positions;
    int taps;
    /// The image's coordinate under the first tap of the first position, and its length.
    int first;
    int length;
  };
  /// Strides count bytes.
  struct Tensor {
    char* data;
    int channel;
    int column;
    int64_t row;
    int64_t batch;
  };

  Axis across;
  Axis down;
  int channels;
  /// It starts under the first tap, which may be outside it.
  Tensor image;
  char* first_pixel;
  /// From the image's rows under one row of positions to those under the next.
  int64_t image_step;
  /// The output, or for the filter's gradient dy.
  Tensor result;
  /// For its gradient: the partial sums, in f32, whose `batch` leads to the next split.
  Tensor filter;
  bool rounds_to_tf32;
  CommonEpilogueArgs epilogue;

  /// A thread's number counts these lanes, each with its own channels, and then the workers.
  Divisor lanes;
  int workers;
  /// A block's number counts these, and then the splits of the items.
  Divisor channel_tiles;
  int splits;
  /// An item is a strip of rows, a few columns wide. Its number counts these, and then the images.
  Divisor column_tiles;
  Divisor strips;
  int strip_rows;
  int items;
};

}  // namespace ck_tile
