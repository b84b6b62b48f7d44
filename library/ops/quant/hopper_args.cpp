// Describing narrow weights and their scales to TMA. Only a build for Hopper has this file.
#include <algorithm>
#include <bit>

#include "ops/quant/quantized.hpp"
#include "platform/nvidia/tensor_map.hpp"

namespace ck::quant {

using std::int64_t;

ck_tile::TensorMap BoxedGroups::map(int box_rows, int box_groups) const {
  const ck_tile::OperandView& view = operand_.view;
  return make_tensor_map(
      {.data = view.data,
       .type = operand_.type,
       .lengths = {view.rows, view.depth, is_batched() ? batches_ : 1},
       .outer_strides = {view.k_stride, is_batched() ? view.batch_stride : view.k_stride},
       .box_row_bytes = box_rows * size_of(operand_.type),
       .box_rows = box_groups,
       .swizzled = false});
}

ck_tile::HopperWeights BoxedWeights::describe(const ck_tile::GemmSpec& spec) const {
  using ck_tile::kPreshuffledRows;
  const ck_tile::HopperLayout layout(as_computed(spec));
  const int rows = layout.block.m / parts_;
  BoxedTensor data{
      .data = view_.data,
      .type = DataType::i8,
      .lengths = {view_.depth, view_.rows, batches_},
      .outer_strides = {view_.row_stride, batches_ > 1 ? view_.batch_stride : view_.row_stride},
      .box_row_bytes = layout.a.depth_bytes,
      .box_rows = rows,
      .streamed = true};
  if (view_.preshuffled) {  // A box has at most 256 elements to a row, so they are words.
    data.type = DataType::f64;
    data.lengths = {view_.row_stride * kPreshuffledRows / 8,
                    ck_tile::ceil_div(view_.rows, kPreshuffledRows), batches_};
    data.outer_strides = {data.lengths[0], data.outer_strides[1] / 8};
    data.box_row_bytes *= kPreshuffledRows;
    data.box_rows /= kPreshuffledRows;
    data.swizzled = false;
  }
  const auto group = static_cast<unsigned>(std::min<int64_t>(view_.group.value, layout.block.k));
  const auto groups = static_cast<int>(layout.block.k / group);
  const int bytes = (scales_ ? size_of(view_.scales.type) : 0) + (zeros_ ? 1 : 0);
  return {make_tensor_map(data),
          scales_ ? scales_->map(rows, groups) : ck_tile::TensorMap{},
          zeros_ ? zeros_->map(rows, groups) : ck_tile::TensorMap{},
          view_,
          rows * groups * bytes,
          std::countr_zero(group / ck_tile::HopperWeights::kSlice),
          scales_ && scales_->is_batched(),
          zeros_ && zeros_->is_batched()};
}

ck_tile::TensorMap transposed_output_map(const ck_tile::OutputView& c, DataType type) {
  using Layout = ck_tile::HopperLayout;
  return make_tensor_map({.data = c.data,
                          .type = type,
                          .lengths = {c.cols, c.rows, 1},
                          .outer_strides = {c.row_stride, c.row_stride},
                          .box_row_bytes = Layout::kPieceRows * size_of(type),
                          .box_rows = Layout::kPieceRowBytes / size_of(type)});
}

}  // namespace ck::quant
