// The experts of a layer in one form, whether it has routed its tokens itself or not.
#pragma once

#include <optional>

#include "ck_tile/ops/moe/layer_args.hpp"
#include "ops/quant/quantized.hpp"

namespace ck::moe {

/// The gates, the up projections or the down projections.
struct Projection {
  quant::Quantized matrices;
  std::optional<InputTensor> bias = {};
  int first_row = 0;
  int row_step = 1;

  ck_tile::ExpertWeights weights() const {
    return {matrices.view(), quant::group_view(bias), first_row, row_step};
  }
};

struct Experts {
  InputTensor x;
  InputTensor ids;
  std::optional<InputTensor> ids_high;
  InputTensor weights;
  OutputTensor out;
  Projection gate;
  Projection up;
  Projection down;
  Gate kind = Gate::silu;
  double limit = 0;
  bool renormalize = false;

  std::int64_t count() const { return down.matrices.data.lengths[0]; }
  std::int64_t inner() const { return down.matrices.k; }
  std::int64_t topk() const { return ids.lengths[1]; }
};

Experts experts_of(const ExpertsProblem& p);
/// With the results of its routing.
Experts experts_of(const MoeProblem& p, const TopkProblem& routing);

}  // namespace ck::moe
