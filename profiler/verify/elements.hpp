// Device code for tensors whose type and rank are known only at run time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <stdexcept>

#include "ck/tensor.hpp"
#include "ck_tile/arch/arch.hpp"
#include "ck_tile/core/with_type.hpp"
#include "ck_tile/host/kernel_launch.hpp"

namespace ck::profiler {

using ck_tile::with_type;

/// The types that only weights have count as their bytes.
CK_TILE_DEVICE bool is_integer(DataType type) {
  return type == DataType::i8 || type == DataType::i32 || type >= DataType::i4;
}

/// The value that `type` holds in place of `value`. Integers must be in range.
CK_TILE_DEVICE double round_to(DataType type, double value) {
  return with_type(type, [&](auto zero) {
    return ck_tile::type_convert<double>(ck_tile::type_convert<decltype(zero)>(value));
  });
}

/// A tensor as a kernel's argument. Indices count its elements with the last dimension fastest.
struct Elements {
  static constexpr int kMaxRank = 16;

  template <class Pointee>
  explicit Elements(const BasicTensor<Pointee>& tensor)
      : data(const_cast<void*>(tensor.data)),
        type(tensor.type),
        rank(static_cast<int>(tensor.lengths.size())) {
    if (rank > kMaxRank) throw std::invalid_argument("a tensor has more than 16 dimensions");
    std::ranges::copy(tensor.lengths, lengths);
    std::ranges::copy(tensor.strides, strides);
    for (const std::int64_t length : tensor.lengths) count *= length;
  }

  CK_TILE_DEVICE std::int64_t offset_of(std::int64_t index) const {
    std::int64_t offset = 0;
    for (int i = rank - 1; i > 0; --i) {
      offset += index % lengths[i] * strides[i];
      index /= lengths[i];
    }
    return offset + index * strides[0];
  }

  CK_TILE_DEVICE double load(std::int64_t offset) const {
    return with_type(type, [&](auto zero) {
      return ck_tile::type_convert<double>(static_cast<const decltype(zero)*>(data)[offset]);
    });
  }

  CK_TILE_DEVICE void store(std::int64_t offset, double value) const {
    with_type(type, [&](auto zero) {
      static_cast<decltype(zero)*>(data)[offset] = ck_tile::type_convert<decltype(zero)>(value);
    });
  }

  void* data;
  DataType type;
  int rank;
  std::int64_t count = 1;
  std::int64_t lengths[kMaxRank] = {};
  std::int64_t strides[kMaxRank] = {};
};

/// The kernel of `for_each_index`.
template <class Body>
struct ForEachIndex {
  struct Args {
    std::int64_t count;
    Body body;
  };
  using Shared = ck_tile::NoSharedMemory;
  static constexpr int kThreads = 256;

  CK_TILE_DEVICE static void run(const Args& args, Shared& /*shared*/) {
    namespace arch = ck_tile::arch;
    const std::int64_t step = std::int64_t{arch::block_count()} * kThreads;
    for (std::int64_t index = std::int64_t{arch::block_id()} * kThreads + arch::thread_id();
         index < args.count; index += step) {
      args.body(index);
    }
  }
};

/// Calls `body(index)` on the device for each index below `count`.
template <class Body>
void for_each_index(std::int64_t count, const Body& body) {
  // A thread is dear on the emulator, and cheap on a GPU.
#ifdef CK_PLATFORM_EMU
  constexpr std::int64_t kMaxBlocks = 8;
#else
  constexpr std::int64_t kMaxBlocks = 1 << 15;
#endif
  using Kernel = ForEachIndex<Body>;
  const std::int64_t blocks = std::min(ck_tile::ceil_div(count, Kernel::kThreads), kMaxBlocks);
  ck_tile::launch<Kernel>({count, body}, static_cast<unsigned>(blocks));
}

/// Writes the elements, each rounded to `precision`, to the packed device array `wide`.
void widen(const Elements& elements, DataType precision, double* wide);

}  // namespace ck::profiler
