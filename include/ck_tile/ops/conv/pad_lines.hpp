// Copies images or filters so that their channels are last, with zeros after each pixel's channels
// and around each line.
#pragma once

#include "ck_tile/arch/arch.hpp"
#include "ck_tile/ops/conv/args.hpp"

namespace ck_tile {

template <class Element>
struct PadLines {
  using Args = PadLinesArgs;
  using Shared = NoSharedMemory;
  static constexpr int kThreads = 256;
  static constexpr int kElements = kChunkBytes / sizeof(Element);

  CK_TILE_DEVICE static void run(const Args& args, Shared& /*shared*/) {
    const int item = arch::block_id() * kThreads + arch::thread_id();
    int index = item;
    int pixel = args.line_chunks.peel(index) * kElements;
    int channel = args.padded_channels.peel(pixel);
    pixel -= args.left_pad;
    int64_t in_pixel = pixel * args.pixel_stride;
    CK_TILE_UNROLL
    for (int d = 0; d < args.outer_lengths.kSize; ++d)
      in_pixel += args.outer_lengths[d].peel(index) * args.outer_strides[d];
    arch::await_earlier_kernels();
    if (item >= args.items) return;

    Array<Element, kElements> chunk{};
    CK_TILE_UNROLL
    for (int i = 0; i < kElements; ++i) {
      if (channel < args.channels && pixel >= 0 && pixel < args.pixels)
        chunk[i] = static_cast<const Element*>(args.from)[in_pixel + channel * args.channel_stride];
      if (++channel < static_cast<int>(args.padded_channels.value)) continue;
      channel = 0;
      ++pixel;
      in_pixel += args.pixel_stride;
    }
    static_cast<Chunk*>(args.to)[item] = bit_cast<Chunk>(chunk);
  }
};

}  // namespace ck_tile
