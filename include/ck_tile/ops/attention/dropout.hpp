// The random bytes of attention's dropout, which ck/problems/attention.hpp defines.
#pragma once

#include "ck_tile/arch/arch.hpp"
#include "ck_tile/ops/attention/work.hpp"

namespace ck_tile {

/// Those of one query, for 16 consecutive keys.
class DropoutBytes {
 public:
  static constexpr int kKeys = 16;

  /// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
  CK_TILE_DEVICE DropoutBytes(const DropoutArgs& args, int sequence, Query query, int first_key) {
    const auto word = [](const IndexVector& on_device, uint32_t given, int i) {
      return on_device ? static_cast<uint32_t>(on_device[i]) : given;
    };
    uint32_t low_key = word(args.device_seed, args.seed[0], 0);
    uint32_t high_key =
        word(args.device_seed, args.seed[1], 1) ^ word(args.device_offset, args.offset[1], 1);
    auto state = bit_cast<Chunk>(
        Array<int, 4>{first_key / kKeys, query.token, sequence * args.heads + query.head});
    state[3] = word(args.device_offset, args.offset[0], 0);
    CK_TILE_ROLLED
    for (int round = 0; round < 10; ++round) {
      const auto low = bit_cast<Bytes<8>>(uint64_t{state[0]} * 0xd2511f53);
      const auto high = bit_cast<Bytes<8>>(uint64_t{state[2]} * 0xcd9e8d57);
      state = {high[1] ^ state[1] ^ low_key, high[0], low[1] ^ state[3] ^ high_key, low[0]};
      low_key += 0x9e3779b9;
      high_key += 0xbb67ae85;
    }
    low_ = state[0] | uint64_t{state[1]} << 32;
    high_ = state[2] | uint64_t{state[3]} << 32;
  }

  CK_TILE_DEVICE uint32_t operator[](int i) const {
    const uint64_t both = low_ ^ high_;  // A choice between members would put them in scratch.
    return (low_ ^ (i < 8 ? 0 : both)) >> (i % 8 * 8) & 0xff;
  }

 private:
  uint64_t low_;
  uint64_t high_;
};

/// Writes the bytes to `out`, as i8 with `value_size` keys.
struct StoreDropoutBytes {
  using Args = AttentionArgs;
  using Shared = NoSharedMemory;
  static constexpr int kThreads = 64;

  /// A tile is one row.
  CK_TILE_DEVICE static void run(const Args& args, Shared& /*shared*/) {
    arch::await_earlier_kernels();
    const TileWork work = TileWork::of(args.partition, args.first_tile + arch::block_id());
    if (work.is_empty()) return;
    const Query query = work.query(args.partition, work.first_row);
    for (int key = arch::thread_id(); key < args.value_size; key += kThreads) {
      args.out.feature<uint8_t>(work.row_in(args.out, query), key) =
          DropoutBytes(args.dropout, work.sequence, query, key)[key % DropoutBytes::kKeys];
    }
  }
};

}  // namespace ck_tile
