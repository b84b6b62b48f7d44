// What makes the problems of the MoE family invalid. Each throws an `Inconsistency`.
#pragma once

#include "ck/problem.hpp"

namespace ck::moe {

void check(const MoeSortingProblem& p);
void check(const RoutingProblem& p);
void check(const MoeProblem& p);
void check(const ExpertsProblem& p);

}  // namespace ck::moe
