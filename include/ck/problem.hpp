// What an instance is asked to compute. Fill fields by name: later versions append more.
#pragma once

#include <variant>

#include "ck/problems/attention.hpp"
#include "ck/problems/conv.hpp"
#include "ck/problems/gemm.hpp"
#include "ck/problems/loss.hpp"
#include "ck/problems/map.hpp"
#include "ck/problems/moe.hpp"
#include "ck/problems/quant.hpp"
#include "ck/problems/rows.hpp"
#include "ck/tensor.hpp"

namespace ck {

/// Later versions append alternatives.
using Problem = std::variant<
    GemmProblem, GroupedGemmProblem, IndirectGemmProblem, NormProblem, NormBackwardProblem,
    SoftmaxProblem, ReduceProblem, TopkProblem, QuantizeProblem, ElementwiseProblem, RopeProblem,
    DropoutProblem, MaskProblem, PoolProblem, PoolBackwardProblem, Im2colProblem, Col2imProblem,
    ScatterAddProblem, MoeSortingProblem, AttentionProblem, SageAttentionProblem, GemmGemmProblem,
    AppendKvProblem, ScaledGemmProblem, PackWeightsProblem, SparseGemmProblem, CompressProblem,
    MoeProblem, ConvProblem, ConvBackwardDataProblem, ConvBackwardWeightProblem, ContractionProblem,
    RaggedGemmProblem, AttentionBackwardProblem, SoftmaxBackwardProblem, ActivationBackwardProblem,
    CrossEntropyProblem, CrossEntropyBackwardProblem, UnpackWeightsProblem, RoutingProblem,
    ExpertsProblem>;

}  // namespace ck
