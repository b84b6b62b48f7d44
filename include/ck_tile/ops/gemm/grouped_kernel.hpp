// The portable grouped GEMM kernel. It learns each group's alignment only on the device.
#pragma once

#include "ck_tile/ops/gemm/gemm_kernel.hpp"

namespace ck_tile {

template <GemmSpec Spec>
class GroupedGemm {
  static_assert(Spec.config.cluster.size() == 1);
  using Fast = Gemm<Spec>;
  static constexpr TileShape kTile = Spec.config.tile;
  /// Gathered elements take a register each, so this loop is as shallow as a tile can be.
  static constexpr int kGeneralDepth =
      4 * kChunkBytes / sizeof(typename WarpGemm<Spec.types>::Operand);
  using General =
      Gemm<GemmSpec{Spec.types,
                    Access::any,
                    Access::any,
                    {.tile = {kTile.m, kTile.n, kGeneralDepth}, .threads = Spec.config.threads},
                    true}>;

 public:
  using Args = GroupedGemmArgs;
  static constexpr int kThreads = Fast::kThreads;
  union Shared {
    typename Fast::Shared fast;
    typename General::Shared general;
  };

  CK_TILE_DEVICE static void run(const Args& args, Shared& shared) {
    arch::await_earlier_kernels();
    int item = arch::cache_local_block_id();
    for (int i = 0; i < args.count; ++i) {
      const auto group = [&] { return describe(arch::reread(args), i); };
      const int tiles = group().partition.items();
      for (; item < tiles; item += arch::block_count()) compute(group, item, shared);
      item -= tiles;
    }
  }

 private:
  template <class Group>
  CK_TILE_DEVICE static void compute(Group group, int tile, Shared& shared) {
    const GemmArgs args = group();
    const Work work{tile, 0, args.partition.steps, Work::kWhole};
    if constexpr (Spec.a != Access::any) {
      if (is_vector(args.views.a, Spec.a, Spec.types.a) &&
          is_vector(args.views.b, Spec.b, Spec.types.b)) {
        return Fast::compute(group, work, {}, shared.fast);
      }
    }
    General::compute(group, work, {}, shared.general);
  }

  CK_TILE_DEVICE static GemmArgs describe(const Args& args, int group) {
    const GemmViews views =
        args.records != nullptr ? views_of(args, args.records[group]) : args.groups[group];
    return {views, TilePartition::whole({kTile.m, kTile.n, kTile.k}, 1, views.c.rows, views.c.cols,
                                        views.a.depth)};
  }

  CK_TILE_DEVICE static bool is_vector(const OperandView& view, Access access, DataType type) {
    return is_aligned(view.data, kChunkBytes) && has_vector_shape(view, access, size_of(type));
  }

  CK_TILE_DEVICE static bool is_usable(const void* pointer, DataType type) {
    return pointer != nullptr && is_aligned(pointer, size_of(type));
  }

  /// An invalid group becomes an empty one.
  CK_TILE_DEVICE static GemmViews views_of(const Args& args, const GroupRecord& group) {
    const bool valid =
        group.m >= 0 && group.n >= 0 && group.k >= 0 && is_usable(group.c, Spec.types.c) &&
        (group.k == 0 || (is_usable(group.a, Spec.types.a) && is_usable(group.b, Spec.types.b))) &&
        ceil_div<int64_t>(group.m, kTile.m) * ceil_div<int64_t>(group.n, kTile.n) <=
            TilePartition::kCountLimit;
    const auto operand = [&](const void* data, int rows, int leading, bool k_major) {
      return OperandView{data, rows, group.k, k_major ? leading : 1, k_major ? 1 : leading};
    };
    return {operand(group.a, group.m, group.stride_a, args.a_k_major),
            operand(group.b, group.n, group.stride_b, args.b_k_major),
            {group.c, valid ? group.m : 0, group.n, group.stride_c, 1}};
  }
};

}  // namespace ck_tile
