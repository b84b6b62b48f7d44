// Hopper's clusters, shared-memory barriers and tensor copy engine (TMA).
#pragma once

#include "ck_tile/arch/nvidia/memory.hpp"
#include "ck_tile/core/tensor_map.hpp"

namespace ck_tile::arch {

CK_TILE_DEVICE void cluster_arrive() {
  asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
}
CK_TILE_DEVICE void cluster_wait() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

/// Barrier `id` opens when `threads` have come, by either way.
CK_TILE_DEVICE void wait_at_barrier(int id, int threads) {
  asm volatile("bar.sync %0, %1;" ::"r"(id), "r"(threads) : "memory");
}
CK_TILE_DEVICE void arrive_at_barrier(int id, int threads) {
  asm volatile("bar.arrive %0, %1;" ::"r"(id), "r"(threads) : "memory");
}

/// Moves registers between warpgroups. Every thread of a warpgroup calls it.
template <int Registers>
CK_TILE_DEVICE void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Registers));
}
template <int Registers>
CK_TILE_DEVICE void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Registers));
}

/// A barrier in shared memory. A phase ends when all arrivals and all expected bytes are in.
class Mbarrier {
 public:
  CK_TILE_DEVICE void init(int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address()), "r"(arrivals)
                 : "memory");
  }
  /// Follows the last `init`, and precedes the barrier that lets others use them.
  CK_TILE_DEVICE static void publish() {
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  }

  CK_TILE_DEVICE void arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address()) : "memory");
  }
  /// Arrives at this barrier's twin in another block of the cluster.
  CK_TILE_DEVICE void arrive_in(int rank) {
    asm volatile(
        "{.reg .b32 twin; mapa.shared::cluster.u32 twin, %0, %1;"
        " mbarrier.arrive.shared::cluster.b64 _, [twin];}" ::"r"(address()),
        "r"(rank)
        : "memory");
  }
  /// Writes to the twin of `place` in that block, and counts the bytes at this barrier's twin.
  CK_TILE_DEVICE void send_to(int rank, Bytes<8>& place, Bytes<8> value) {
    asm volatile(
        "{.reg .b32 to, twin; mapa.shared::cluster.u32 to, %0, %2;"
        " mapa.shared::cluster.u32 twin, %1, %2;"
        " st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v2.b32 [to], {%3, %4}, "
        "[twin];}" ::"r"(shared_address(&place)),
        "r"(address()), "r"(rank), "r"(value[0]), "r"(value[1])
        : "memory");
  }
  /// Arrives when this thread's `copy_async`s so far have ended.
  CK_TILE_DEVICE void arrive_after_copies() {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(address())
                 : "memory");
  }
  CK_TILE_DEVICE void expect(int bytes) {
    asm volatile("mbarrier.expect_tx.shared::cta.b64 [%0], %1;" ::"r"(address()), "r"(bytes)
                 : "memory");
  }
  CK_TILE_DEVICE void arrive_expecting(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address()),
                 "r"(bytes)
                 : "memory");
  }

  /// Waits for the end of a phase of this parity. On a new barrier, parity 1 has just ended.
  CK_TILE_DEVICE void wait(int parity) {
    asm volatile(
        "{.reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;"
        " @!done bra again;}" ::"r"(address()),
        "r"(parity)
        : "memory");
  }

  CK_TILE_DEVICE uint32_t address() const { return shared_address(&state_); }

 private:
  uint64_t state_;
};

/// True in one lane of the warp, in a way that lets the compiler keep using uniform registers.
CK_TILE_DEVICE bool elect_one() {
  int elected = 0;
  asm volatile("{.reg .pred p; elect.sync _|p, 0xffffffff; selp.b32 %0, 1, 0, p;}" : "=r"(elected));
  return elected != 0;
}

/// Where a box starts in a tensor.
struct BoxOrigin {
  int inner;
  int outer;
  int batch;
};

CK_TILE_DEVICE void prefetch_map(const TensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

/// Points a map in shared memory at another matrix.
CK_TILE_DEVICE void retarget_map(TensorMap& map, const void* data, int inner, int outer,
                                 int64_t stride_bytes) {
  asm volatile(
      "tensormap.replace.tile.global_address.shared::cta.b1024.b64 [%0], %1;"
      " tensormap.replace.tile.global_dim.shared::cta.b1024.b32 [%0], 0, %2;"
      " tensormap.replace.tile.global_dim.shared::cta.b1024.b32 [%0], 1, %3;"
      " tensormap.replace.tile.global_stride.shared::cta.b1024.b64 [%0], 0, %4;" ::"r"(
          shared_address(&map)),
      "l"(data), "r"(inner), "r"(outer), "l"(stride_bytes)
      : "memory");
}
CK_TILE_DEVICE void set_box_rows(TensorMap& map, int rows) {
  asm volatile("tensormap.replace.tile.box_dim.shared::cta.b1024.b32 [%0], 1, %1;" ::"r"(
                   shared_address(&map)),
               "r"(rows)
               : "memory");
}

/// TMA caches maps apart from other memory. A thread that writes one releases it, and a block that
/// uses it acquires it, in a later kernel too.
CK_TILE_DEVICE void release_maps() {
  asm volatile("fence.proxy.tensormap::generic.release.gpu;" ::: "memory");
}
CK_TILE_DEVICE void acquire_map(const TensorMap& map) {
  asm volatile("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" ::"l"(&map) : "memory");
}

/// Brings a box into L2. That cache is coherent, so this is safe while an earlier kernel writes.
CK_TILE_DEVICE void prefetch_box(const TensorMap& map, BoxOrigin at) {
  asm volatile("cp.async.bulk.prefetch.tensor.3d.L2.global [%0, {%1, %2, %3}];" ::"l"(&map),
               "r"(at.inner), "r"(at.outer), "r"(at.batch)
               : "memory");
}

CK_TILE_DEVICE void prefetch_box(const TensorMap& map, Array<int, 5> at) {
  asm volatile("cp.async.bulk.prefetch.tensor.5d.L2.global [%0, {%1, %2, %3, %4, %5}];" ::"l"(&map),
               "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]), "r"(at[4])
               : "memory");
}

/// Tells L2 whether to give up what a load brings before anything else. The default is the word for
/// no policy: with `evict_normal`, neighbouring blocks' requests for one line are no longer merged.
CK_TILE_DEVICE uint64_t cache_policy(bool evict_first) {
  constexpr uint64_t kNone = uint64_t{1} << 60;
  uint64_t first = 0;
  asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(first));
  return evict_first ? first : kNone;
}

CK_TILE_DEVICE void load_box(void* to, const TensorMap& map, BoxOrigin at, Mbarrier& full,
                             uint64_t policy) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
      ".L2::cache_hint [%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(shared_address(to)),
      "l"(&map), "r"(at.inner), "r"(at.outer), "r"(at.batch), "r"(full.address()), "l"(policy)
      : "memory");
}

CK_TILE_DEVICE void load_box(void* to, const TensorMap& map, Array<int, 5> at, Mbarrier& full) {
  asm volatile(
      "cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3, %4, %5, %6}], [%7];" ::"r"(shared_address(to)),
      "l"(&map), "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]), "r"(at[4]), "r"(full.address())
      : "memory");
}

/// For an im2col map. Each row of the box is the next position from `corner` on, moved by
/// `offsets`.
CK_TILE_DEVICE void load_pixels(void* to, const TensorMap& map, Array<int, 5> corner,
                                Array<int, 3> offsets, Mbarrier& full) {
  const auto narrow = [&](int d) { return static_cast<uint16_t>(offsets[d]); };
  asm volatile(
      "cp.async.bulk.tensor.5d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3, %4, %5, %6}], [%7], {%8, %9, %10};" ::"r"(shared_address(to)),
      "l"(&map), "r"(corner[0]), "r"(corner[1]), "r"(corner[2]), "r"(corner[3]), "r"(corner[4]),
      "r"(full.address()), "h"(narrow(0)), "h"(narrow(1)), "h"(narrow(2))
      : "memory");
}

/// Delivers the box to the same place, and barrier, in each block whose bit is set in `ranks`.
CK_TILE_DEVICE void multicast_box(void* to, const TensorMap& map, BoxOrigin at, Mbarrier& full,
                                  uint16_t ranks, uint64_t policy) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
      ".multicast::cluster.L2::cache_hint [%0], [%1, {%2, %3, %4}], [%5], %6, %7;" ::"r"(
          shared_address(to)),
      "l"(&map), "r"(at.inner), "r"(at.outer), "r"(at.batch), "r"(full.address()), "h"(ranks),
      "l"(policy)
      : "memory");
}

/// Stores four 8 x 8 matrices of 16-bit elements, each held as a wgmma holds its sums. Lane l gives
/// the address of row l % 8 of matrix l / 8, or of its transpose.
template <bool Transposed = false>
CK_TILE_DEVICE void store_matrices(void* row, Chunk matrices) {
#define CK_TILE_STMATRIX(how)                                                         \
  asm volatile("stmatrix.sync.aligned.m8n8.x4" how                                    \
               ".shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(shared_address(row)),      \
               "r"(matrices[0]), "r"(matrices[1]), "r"(matrices[2]), "r"(matrices[3]) \
               : "memory")
  if constexpr (Transposed) {
    CK_TILE_STMATRIX(".trans");
  } else {
    CK_TILE_STMATRIX("");
  }
#undef CK_TILE_STMATRIX
}

/// `Mbarrier::arrive_after_copies` waits for it.
CK_TILE_DEVICE void copy_word_async(void* to, const void* from) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(shared_address(to)), "l"(from)
               : "memory");
}

/// `sums + 0 * pair`, on two 16-bit floats each: zeros stay zeros until a value is not finite.
template <class T>
CK_TILE_DEVICE uint32_t add_zero_times(uint32_t pair, uint32_t sums) {
  if constexpr (is_same_v<T, half_t>) {
    asm("fma.rn.f16x2 %0, %1, %2, %0;" : "+r"(sums) : "r"(pair), "r"(0));
  } else {
    asm("fma.rn.bf16x2 %0, %1, %2, %0;" : "+r"(sums) : "r"(pair), "r"(0));
  }
  return sums;
}

/// For each of two bytes, 16 ones if it is zero, and otherwise 16 zeros.
CK_TILE_DEVICE uint32_t widen_zero_bytes(uint32_t bytes) {
  uint32_t masks = 0;
  asm("set.eq.u32.f16x2 %0, %1, %2;" : "=r"(masks) : "r"(__byte_perm(bytes, 0, 0x4140)), "r"(0));
  return masks;
}

/// Orders this thread's reads and writes of shared memory before TMA's.
CK_TILE_DEVICE void order_before_copy_engine() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

CK_TILE_DEVICE void store_box(const TensorMap& map, BoxOrigin at, const void* from) {
  asm volatile(
      "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];"
      " cp.async.bulk.commit_group;" ::"l"(&map),
      "r"(at.inner), "r"(at.outer), "r"(at.batch), "r"(shared_address(from))
      : "memory");
}

/// For an im2col map. Each row of the box goes to the next pixel from `at` on.
CK_TILE_DEVICE void store_pixels(const TensorMap& map, Array<int, 5> at, const void* from) {
  asm volatile(
      "cp.async.bulk.tensor.5d.global.shared::cta.im2col_no_offs.bulk_group"
      " [%0, {%1, %2, %3, %4, %5}], [%6]; cp.async.bulk.commit_group;" ::"l"(&map),
      "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]), "r"(at[4]), "r"(shared_address(from))
      : "memory");
}

/// Counts as a store for `await_box_stores`.
CK_TILE_DEVICE void skip_box_store() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }

/// Waits until all but this thread's last `Stores` stores have read their boxes.
template <int Stores>
CK_TILE_DEVICE void await_box_stores() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Stores) : "memory");
}

/// Copies f32 from shared to global memory, or adds them to what is there. It counts as a store for
/// `await_box_stores`.
CK_TILE_DEVICE void store_floats(void* to, const void* from, int bytes, bool adds) {
  asm volatile(
      "{.reg .pred p; setp.ne.b32 p, %3, 0;"
      " @p cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32 [%0], [%1], %2;"
      " @!p cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
      " cp.async.bulk.commit_group;}" ::"l"(to),
      "r"(shared_address(from)), "r"(bytes), "r"(int{adds})
      : "memory");
}

/// Sets a counter once this thread's stores by TMA have reached global memory.
CK_TILE_DEVICE void count_after_stores(int* counter, int count) {
  asm volatile(
      "cp.async.bulk.wait_group 0; fence.proxy.async.global;"
      " st.release.gpu.global.s32 [%0], %1;" ::"l"(counter),
      "r"(count)
      : "memory");
}
/// Waits until another block has set it to at least `count`. Stores by TMA then follow its own.
CK_TILE_DEVICE void await_count(const int* counter, int count) {
  asm volatile(
      "{.reg .pred p; .reg .s32 seen; again: ld.acquire.gpu.global.s32 seen, [%0];"
      " setp.lt.s32 p, seen, %1; @p bra again; fence.proxy.async.global;}" ::"l"(counter),
      "r"(count)
      : "memory");
}

}  // namespace ck_tile::arch
