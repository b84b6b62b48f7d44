#include "ops/quant/quantized.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ops/quant/require.hpp"
#include "runtime/fields.hpp"
#include "runtime/tensors.hpp"

namespace ck::quant {

using std::int64_t;

Quantized Quantized::of(const UnpackWeightsProblem& p) {
  const auto as_batch = [](const std::optional<InputTensor>& tensor) {
    return tensor ? std::optional(make_batch(*tensor, 1, 0)) : std::nullopt;
  };
  return {make_batch(p.b.lengths.size() == 2 ? transposed(p.b) : p.b, 1, 0),
          p.weights.lengths[1],
          p.weights.lengths[0],
          p.b_format,
          p.block_n,
          p.block_k,
          as_batch(transposed(p.b_scale)),
          as_batch(transposed(p.b_zero)),
          as_batch(p.b_factor)};
}

int64_t Quantized::groups_along(int dim) const {
  return std::max(scale ? scale->lengths[dim] : 1, zero ? zero->lengths[dim] : 1);
}

ck_tile::GroupView group_view(const std::optional<InputTensor>& tensor) {
  if (!tensor || is_empty(*tensor)) return {};
  const auto stride = [&](std::size_t dim) {
    return dim < tensor->lengths.size() ? stride_of(*tensor, dim) * size_of(tensor->type) : 0;
  };
  return {static_cast<const char*>(tensor->data), stride(0), stride(1), stride(2), tensor->type};
}

ck_tile::QuantizedView Quantized::view() const {
  ck_tile::OperandView stored = gemm::activations_view(data);
  if (data.lengths.size() > 3) {
    stored = gemm::weights_view(
        {data.data, type(), packed_lengths(k, rows, type()), {}, Packing::preshuffled});
    stored.batch_stride = stride_of(data, 0);
  }
  const auto sharing = [&](int dim, int count) {
    return ck_tile::Divisor::of(groups_along(dim) > 1 ? count : kLargestSize);
  };
  return {stored,
          type(),
          format,
          static_cast<int>(k),
          group_view(scale),
          group_view(zero),
          group_view(factor),
          sharing(1, block_rows),
          sharing(2, block_k)};
}

std::string Quantized::why_unsuited(const Kernel& kernel) const {
  const ck_tile::ScaledSpec& spec = kernel.product;
  if (type() != spec.gemm.types.b || format != spec.format) {
    return fmt::format("its weights hold {} in the format {}", ck::name_of(spec.gemm.types.b),
                       enumerator_name(spec.format));
  }
  if (k == 0) return "its K is not 0";
  const int depth = spec.gemm.config.tile.k;
  const bool are_whole_tiles = groups_along(2) == 1 || block_k % depth == 0;
  if (spec.few_rows && (!are_whole_tiles || k % depth != 0 || factor))
    return fmt::format("its K and its groups are multiples of {}, and it takes no factors", depth);
  if (is_hopper(spec.gemm.config) && !are_whole_tiles && depth % block_k != 0)
    return fmt::format("its groups divide {}, or are multiples of that", depth);
  return {};
}

BoxedGroups::BoxedGroups(const InputTensor& tensor, int64_t rows, int64_t groups,
                         Workspace& workspace)
    : operand_{"its scales",
               {tensor.data, rows, groups, stride_of(tensor, 1), stride_of(tensor, 2),
                stride_of(tensor, 0)},
               tensor.type},
      batches_(tensor.lengths[0]) {
  constexpr auto kAcross = ck_tile::Access::mn_major;
  operand_.settle_free_strides(kAcross);
  const ck_tile::GemmSpec spec{{tensor.type}, kAcross, kAcross, {{}, ck_tile::Pipeline::hopper}};
  if (gemm::reads_in_place(spec, operand_, kAcross)) return;
  copy_.emplace(operand_, batches_, kAcross, tensor.type).place(workspace);
  operand_ = copy_->copy();
}

Draft BoxedGroups::copy() const {
  if (!copy_) return {};
  return {.microseconds = estimate_microseconds(1, 2.0 * static_cast<double>(copy_->bytes()), 0.4,
                                                kMaxBlocks, 0),
          .record = [copy = *copy_](Launches& launches) { copy.record(launches); }};
}

BoxedWeights::BoxedWeights(const Quantized& weights, const ck_tile::QuantizedView& view, int parts,
                           Workspace& workspace)
    : view_(view), batches_(weights.data.lengths[0]), parts_(parts) {
  const int64_t rows = weights.groups_along(1);
  const int64_t groups = weights.groups_along(2);
  if (weights.scale) scales_.emplace(*weights.scale, rows, groups, workspace);
  if (weights.zero) zeros_.emplace(*weights.zero, rows, groups, workspace);
}

Draft BoxedWeights::copies() const {
  return (scales_ ? scales_->copy() : Draft{}).then(zeros_ ? zeros_->copy() : Draft{});
}

}  // namespace ck::quant
