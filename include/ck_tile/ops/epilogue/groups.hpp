// The groups of a fused grouped GEMM, for `GroupedGemm`.
#pragma once

#include "ck_tile/ops/epilogue/listed.hpp"
#include "ck_tile/ops/gemm/grouped_kernel.hpp"

namespace ck_tile::detail {

/// One group, from the arguments or from its record. Each tensor is read when it is needed.
struct FusedGroup {
  const FusedGroupsArgs* args;
  int index;

  CK_TILE_DEVICE const StepList& list() const { return args->steps; }

  CK_TILE_DEVICE DView d(int i) const {
    if (args->records == nullptr) return args->groups[index].tensors.ds[i];
    DView view = args->groups[0].tensors.ds[i];
    view.data = pointer(first_d() + i);
    set_leading(view.row_stride, view.col_stride, first_d() + i);
    return view;
  }
  CK_TILE_DEVICE OperandView second(int side) const {
    if (args->records == nullptr) return args->groups[index].tensors.seconds[side];
    return operand(args->groups[0].tensors.seconds[side], side, side * first_b() + 1);
  }

  /// An invalid group becomes an empty one.
  template <GemmSpec Spec>
  CK_TILE_DEVICE GemmViews views() const {
    if (args->records == nullptr) return args->groups[index].views;
    const GemmViews& model = args->groups[0].views;
    GemmViews views{operand(model.a, 0, 0),
                    operand(model.b, 1, first_b()),
                    {pointer(last()), number(0), number(1), number(3 + last()), 1}};
    bool valid = is_valid_group<Spec>(views);
    for (int side = 0; side < 2; ++side) {
      valid = valid && (!list().has_second[side] || views.a.depth == 0 ||
                        is_usable(pointer(side * first_b() + 1), Spec.types.compute));
    }
    CK_TILE_ROLLED
    for (int i = 0; i < list().d_count; ++i) valid = valid && is_usable(d(i).data, d(i).type);
    if (!valid) views.c.rows = 0;
    return views;
  }

 private:
  // Tensors are numbered as a record holds them.
  CK_TILE_DEVICE int first_b() const { return list().has_second[0] ? 2 : 1; }
  CK_TILE_DEVICE int first_d() const { return first_b() + (list().has_second[1] ? 2 : 1); }
  CK_TILE_DEVICE int last() const { return first_d() + max(list().d_count, 1); }

  CK_TILE_DEVICE void* const* record() const {
    const int words = last() + 1 + ceil_div(3 + last() + 1, 2);
    return reinterpret_cast<void* const*>(args->records) + int64_t{index} * words;
  }
  CK_TILE_DEVICE void* pointer(int tensor) const { return record()[tensor]; }
  CK_TILE_DEVICE int number(int i) const {
    return reinterpret_cast<const int*>(record() + last() + 1)[i];
  }

  CK_TILE_DEVICE void set_leading(int64_t& one, int64_t& other, int tensor) const {
    const int64_t leading = number(3 + tensor);
    one = one == 1 ? 1 : leading;
    other = other == 1 ? 1 : leading;
  }
  CK_TILE_DEVICE OperandView operand(const OperandView& model, int side, int tensor) const {
    OperandView view{pointer(tensor), number(side), number(2), model.row_stride, model.k_stride};
    set_leading(view.row_stride, view.k_stride, tensor);
    return view;
  }
};

template <class Recipe>
struct FusedGroups {
  using Args = FusedGroupsArgs;
  using Epilogue = Listed<Recipe, FusedGroup>;

  template <GemmSpec Spec>
  CK_TILE_DEVICE static Fused<GemmArgs, Epilogue> describe(const Args& args, int index) {
    const FusedGroup group{&args, index};
    return {whole_gemm<Spec>(group.views<Spec>()), {{group}}};
  }
};

}  // namespace ck_tile::detail
