#include "runtime/prepared.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <stdexcept>
#include <utility>

#include "ck/plan.hpp"
#include "runtime/cache.hpp"
#include "runtime/fields.hpp"
#include "runtime/problem_log.hpp"
#include "runtime/validate.hpp"
#include "runtime/warn.hpp"

namespace ck {
namespace {

/// Room for some 6,000 GEMMs. With their launches they take about 16 MiB.
constexpr std::size_t kCachedNumbers = 1 << 18;

/// Sets each pointer to `next(pointer)`.
void replace_pointers(Problem& problem, const auto& next) {
  for_each_leaf(problem, [&]<class Leaf>(Leaf& leaf, const auto& /*name*/) {
    if constexpr (std::is_pointer_v<Leaf>) {
      leaf = static_cast<Leaf>(next(leaf));
    } else {
      leaf.data = const_cast<void*>(next(leaf.data));
    }
  });
}

/// `CK_TUNING_FILE` as it was at the first call. A client keeps the workspace that an automatic
/// instance once told it to allocate, so the choice for a problem must never change.
const Tuning* fixed_tuning() {
  static const auto& tuning = *new std::shared_ptr<const Tuning>([] {
    try {
      return find_tuning({});
    } catch (const std::runtime_error& error) {
      // To decline would send clients to a slow instance without a word.
      warn(fmt::format("{}; choosing without it", error.what()));
      return std::shared_ptr<const Tuning>();
    }
  }());
  return tuning.get();
}

std::string why_nothing_fits(const Problem& problem, bool is_batch_invariant) {
  const Family& family = family_of(problem);
  const Planners candidates = family.candidates(problem);
  std::string why = "the library was built without these types";
  if (!candidates.empty()) why = candidates[0]->why_unsupported(problem);
  if (why.empty() && is_batch_invariant) {
    Workspace ample(stand_in(StandIns::first, 0), SIZE_MAX, true);
    why = candidates[0]->draft(problem, ample).refusal;
  }
  return fmt::format("no instance can run {}: {}", family.describe(problem).text,
                     why.empty() ? "it needs its workspace" : why);
}

Found prepare_anew(const Problem& given, const Request& request) {
  const Planner* wanted = request.instance;
  std::string why = wanted != nullptr ? wanted->why_unsupported(given) : why_invalid(given);
  if (why.empty()) why = why_device_unusable();
  if (!why.empty()) return {.refusal = std::move(why)};

  Problem problem = with_stand_ins(given, StandIns::first, request.assumes_alignment);
  const bool is_automatic = wanted != nullptr && wanted->traits().automatic;
  const std::optional<Choice> choice =
      request.is_batch_invariant
          ? choose_invariantly(problem, is_automatic ? nullptr : wanted, request.limit)
      : is_automatic ? choose(problem, nullptr, fixed_tuning(), request.limit)
                     : choose(problem, wanted, request.tuning.get(), request.limit);
  if (!choice) return {.refusal = why_nothing_fits(problem, request.is_batch_invariant)};
  if (request.logs || is_automatic) log_problem(problem);
  return {std::make_shared<const PreparedProblem>(std::move(problem), request, *choice)};
}

Found remembered(const Problem& problem, const Request& request, std::size_t limit) {
  // Never destroyed: clients' statics may outlive ours.
  static auto& cache = *new Cache<std::shared_ptr<const PreparedProblem>>(kCachedNumbers);
  const std::array<std::uint64_t, 5> context{
      reinterpret_cast<std::uintptr_t>(&current_device()),
      reinterpret_cast<std::uintptr_t>(request.instance),
      request.tuning ? request.tuning->serial : 0, limit,
      (request.logs ? 1U : 0U) | (request.is_batch_invariant ? 2U : 0U)};
  const Alignment alignment = request.assumes_alignment ? Alignment::element : Alignment::chunk;
  if (auto known = cache.find(context, alignment, problem)) return {*std::move(known)};

  Request limited = request;
  limited.limit = limit;
  Found found = prepare_anew(problem, limited);
  if (found.prepared) cache.insert(found.prepared, context, alignment, problem);
  return found;
}

}  // namespace

std::vector<const void*> pointers_of(const Problem& problem) {
  std::vector<const void*> pointers;
  pointers.reserve(8);
  for_each_pointer(problem, [&](const void* pointer, bool /*is_needed*/, const auto& /*name*/) {
    pointers.push_back(pointer);
  });
  return pointers;
}

Problem with_stand_ins(Problem problem, StandIns set, bool assumes_alignment) {
  std::size_t slot = 0;
  replace_pointers(problem, [&](const void* real) -> const void* {
    return stand_in(set, ++slot, assumes_alignment ? nullptr : real);
  });
  return problem;
}

Found find_prepared(const Problem& problem, const Request& request) {
  // Most limits change nothing, and those share one entry.
  Found best = remembered(problem, request, SIZE_MAX);
  if (!best.prepared || best.prepared->choice().workspace_bytes <= request.limit) return best;
  return remembered(problem, request, request.limit);
}

std::shared_ptr<const PreparedProblem> prepared_for(const Problem& problem,
                                                    const Request& request) {
  Found found = find_prepared(problem, request);
  if (found.prepared) return std::move(found.prepared);
  if (request.instance == nullptr) throw std::runtime_error(found.refusal);
  throw std::runtime_error(
      fmt::format("{} cannot run: {}", request.instance->name(), found.refusal));
}

PreparedProblem::PreparedProblem(Problem problem, Request request, const Choice& choice)
    : problem_(std::move(problem)),
      request_(std::move(request)),
      device_(&current_device()),
      choice_(choice) {
  for_each_pointer(problem_, [&](const void* pointer, bool is_needed, const auto& /*name*/) {
    stand_ins_.push_back(pointer);
    is_needed_.push_back(is_needed);
  });
}

std::size_t PreparedProblem::workspace_bytes() const {
  return choice_.workspace_bytes == 0 ? 0 : choice_.workspace_bytes + Workspace::kAlignment;
}

const Launches& PreparedProblem::launches() const {
  std::call_once(recorded_, [&] {
    const auto record = [&](const Problem& problem, StandIns set) {
      Workspace workspace(stand_in(set, 0), choice_.room, request_.is_batch_invariant);
      const Draft draft = choice_.instance->draft(problem, workspace);
      if (!draft.refusal.empty()) throw std::runtime_error(draft.refusal);
      Launches launches;
      draft.record(launches);
      return launches;
    };
    launches_ = record(problem_, StandIns::first);
    launches_.link(record(with_stand_ins(problem_, StandIns::second, false), StandIns::second),
                   {stand_in(StandIns::first, 0), stand_ins_});
  });
  return launches_;
}

bool PreparedProblem::suits(const std::vector<const void*>& pointers, const void* workspace) const {
  for (std::size_t i = 0; i < pointers.size(); ++i) {
    if (stand_in(StandIns::first, i + 1, pointers[i]) != stand_ins_[i] ||
        (pointers[i] == nullptr && is_needed_[i])) {
      return false;
    }
  }
  return device_ == &current_device() && (workspace != nullptr || choice_.workspace_bytes == 0);
}

void PreparedProblem::run(const std::vector<const void*>& pointers, hipStream_t stream,
                          void* workspace) const {
  if (pointers.size() != stand_ins_.size()) {
    throw std::runtime_error(
        fmt::format("the plan takes {} pointers, not {}", stand_ins_.size(), pointers.size()));
  }
  if (suits(pointers, workspace)) {
    const auto start =
        ck_tile::round_up(std::bit_cast<std::uintptr_t>(workspace), Workspace::kAlignment);
    launches().enqueue({std::bit_cast<const void*>(start), pointers}, stream);
    return;
  }
  Problem problem = problem_;
  auto next = pointers.begin();
  replace_pointers(problem, [&](const void* /*stand_in*/) { return *next++; });
  if (const std::string why = why_not_runnable(problem); !why.empty())
    throw std::runtime_error(fmt::format("{} cannot run: {}", choice_.instance->name(), why));
  Request request = request_;
  request.limit = workspace == nullptr ? 0 : choice_.workspace_bytes;
  request.assumes_alignment = false;
  prepared_for(problem, request)->run(pointers, stream, workspace);
}

}  // namespace ck
