#include "gemm/repack.hpp"

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

#include "ck/gemm.hpp"
#include "ck/instance.hpp"
#include "ck_tile/ops/gemm/args.hpp"
#include "device.hpp"
#include "gemm/compiled.hpp"
#include "validate.hpp"

namespace ck {
namespace gemm {
namespace {

using ck_tile::ceil_div;
using ck_tile::round_up;
using std::int64_t;

OperandView transposed(OperandView view) {
  std::swap(view.rows, view.depth);
  std::swap(view.row_stride, view.k_stride);
  return view;
}

void launch_repack(const ck_tile::RepackArgs& args, int64_t batches, DataType from, DataType to,
                   hipStream_t stream) {
  using Args = ck_tile::RepackArgs;
  const int64_t blocks =
      batches * ceil_div(args.to.rows, Args::kRows) *
      ceil_div(args.to.depth * size_of(to), Args::kChunks * ck_tile::kChunkBytes);
  launch_kernel(repack_kernel(from, to), &args, stream, static_cast<int>(blocks));
}

}  // namespace

Repacking::Repacking(const Operand& operand, int64_t batches, Access access, DataType type)
    : original_(operand),
      copy_(operand),
      batches_(operand.view.batch_stride == 0 ? 1 : batches),
      across_rows_(access == Access::mn_major) {
  constexpr int kCacheLineBytes = 128;
  OperandView view = across_rows_ ? transposed(operand.view) : operand.view;
  view.data = nullptr;
  view.preshuffled = false;
  view.depth = round_up(view.depth, ck_tile::kChunkBytes / size_of(type));
  view.row_stride = round_up(view.depth, kCacheLineBytes / size_of(type));
  view.k_stride = 1;
  view.batch_stride = batches_ == 1 ? 0 : view.rows * view.row_stride;
  copy_.view = across_rows_ ? transposed(view) : view;
  copy_.type = type;
}

std::size_t Repacking::bytes() const {
  const OperandView view = across_rows_ ? transposed(copy_.view) : copy_.view;
  return batches_ * view.rows * view.row_stride * size_of(copy_.type);
}

Operand Repacking::launch(void* destination, hipStream_t stream) const {
  Operand copy = copy_;
  copy.view.data = destination;
  launch_repack(across_rows_
                    ? ck_tile::RepackArgs{transposed(original_.view), transposed(copy.view)}
                    : ck_tile::RepackArgs{original_.view, copy.view},
                batches_, original_.type, copy.type, stream);
  // The kernels take K from A, and it must not grow.
  copy.view.depth = original_.view.depth;
  return copy;
}

Readable::Readable(const GemmSpec& computed, const Operand& operand, Access access, int64_t batches)
    : operand_(operand), access_(access) {
  operand_.settle_free_strides(access);
  if (reads_in_place(computed, operand_, access)) return;
  copy_.emplace(operand_, batches, access,
                is_hopper(computed.config) ? computed.types.a : operand.type);
  if (!reads_in_place(computed, copy_->copy(), access)) {
    refusal_ = fmt::format("it takes rows and columns of {} up to 8 MiB", name());
  } else if (copy_->bytes() > kLargestCopy) {
    refusal_ = fmt::format("it would need an aligned copy of {}, of more than {} MiB", name(),
                           kLargestCopy >> 20);
  }
}

Operand Readable::place(char*& workspace, hipStream_t stream) const {
  if (!copy_) return operand_;
  return copy_->launch(std::exchange(workspace, workspace + copy_->bytes()), stream);
}

namespace {

/// The view of what `preshuffle_weights` writes, its padding included.
OperandView preshuffled_view(const InputTensor& weights, void* destination) {
  constexpr int64_t kLargestBytes = int64_t{1} << 34;
  std::string why = why_invalid(weights, "the weights");
  if (why.empty() && (weights.lengths.size() != 2 || weights.packing != Packing::strided)) {
    why = "the weights must be one strided matrix";
  }
  if (!why.empty()) throw std::runtime_error("cannot preshuffle: " + why);
  OperandView view =
      weights_view({destination, weights.type, weights.lengths, {}, Packing::preshuffled});
  view.rows = round_up(view.rows, ck_tile::kPreshuffledRows);
  view.depth = view.row_stride;
  if (view.depth > 0 && view.rows > kLargestBytes / size_of(weights.type) / view.depth) {
    throw std::runtime_error("cannot preshuffle: the weights take more than 16 GiB");
  }
  return view;
}

}  // namespace
}  // namespace gemm

std::size_t preshuffled_bytes(const InputTensor& weights) {
  const gemm::OperandView view = gemm::preshuffled_view(weights, nullptr);
  return view.rows * view.depth * size_of(weights.type);
}

InputTensor preshuffle_weights(const InputTensor& weights, void* destination, hipStream_t stream) {
  const gemm::OperandView to = gemm::preshuffled_view(weights, destination);
  std::string why = why_device_unusable();
  if (to.rows * to.depth > 0 && (weights.data == nullptr || destination == nullptr)) {
    why = "a pointer is null";
  }
  if (!ck_tile::is_aligned(destination, ck_tile::kChunkBytes)) {
    why = "the destination is not aligned to 16 bytes";
  }
  if (!why.empty()) throw std::runtime_error("cannot preshuffle: " + why);
  gemm::launch_repack({gemm::weights_view(weights), to}, 1, weights.type, weights.type, stream);
  return {destination, weights.type, weights.lengths, {}, Packing::preshuffled};
}

}  // namespace ck
