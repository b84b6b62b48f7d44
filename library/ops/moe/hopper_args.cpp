#include "ops/moe/hopper_args.hpp"

#include "platform/nvidia/tensor_map.hpp"
#include "runtime/tensors.hpp"

namespace ck::moe {

ck_tile::HopperExpertArgs make_hopper_args(const ck_tile::ExpertGemmArgs& args,
                                           const ck_tile::GemmSpec& spec, int experts) {
  const auto map_of = [&](const ck_tile::ExpertWeights& weights) {
    const ck_tile::QuantizedView& view = weights.view;
    return make_tensor_map(
        {.data = moved(view.data, view.type, weights.first_row * view.row_stride),
         .type = spec.types.b,
         .lengths = {view.depth, args.c.cols, experts},
         .outer_strides = {view.row_stride * weights.row_step, view.batch_stride},
         .box_row_bytes = 128,
         .box_rows = spec.config.tile.n / 2,
         .streamed = true});
  };
  return {{map_of(args.weights[0]), map_of(args.weights[1])}, args};
}

}  // namespace ck::moe
