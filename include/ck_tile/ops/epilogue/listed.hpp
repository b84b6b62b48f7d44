// The epilogues of the library's own kernels, whose steps arrive as a list in their arguments.
#pragma once

#include "ck_tile/core/with_type.hpp"
#include "ck_tile/ops/epilogue/stores.hpp"

namespace ck_tile::detail {

/// Follows any list of built-in steps. It branches once for a run, and not for each element.
struct Interpreter {
  /// Each step loads its own D.
  template <int N, class Source>
  CK_TILE_DEVICE static FetchedDs<N> fetch(const Source& /*source*/, const OutputRun& /*run*/) {
    return {};
  }

  template <class Output, class Source, class T, int N>
  CK_TILE_DEVICE static Array<T, N> apply(const Source& source, Array<T, N> x, const OutputRun& run,
                                          FetchedDs<N> /*none*/) {
    CK_TILE_ROLLED
    for (int i = 0; i < source.list().count; ++i) {
      const StepArgs& step = source.list().steps[i];
      const auto alpha = static_cast<T>(step.alpha);
      const auto each = [&](StepKind kind, const auto& d) {
        const auto gamma = static_cast<T>(step.gamma);
        x = zip([&](T value, T other) { return formula<T>(kind, value, other, alpha, 1, gamma); },
                x, d);
      };
      const Array<T, 1> none{};
      if (reads_a_d(step.kind)) {
        Array<T, N> d = load<Output, T, N>(source.d(step.d), run);
        switch (step.kind) {
          case StepKind::add:
            each(StepKind::add, d);
            break;
          case StepKind::divide_by_std:
            one_by_one(d, [&](T variance, int /*i*/) {
              return formula<T>(StepKind::divide_by_std, 1, variance, alpha);
            });
            [[fallthrough]];
          case StepKind::multiply:
            each(StepKind::multiply, d);
            break;
          default:
            each(step.kind == StepKind::max ? StepKind::max : StepKind::min, d);
        }
      } else if (step.kind == StepKind::scale) {
        each(StepKind::scale, none);
      } else if (step.kind == StepKind::relu) {
        each(StepKind::relu, none);
      } else if (sizeof(T) == 4 && step.kind == StepKind::gelu) {
        each(StepKind::gelu, none);
      } else if (sizeof(T) == 4 && step.kind == StepKind::fast_gelu) {
        each(StepKind::fast_gelu, none);
      } else if (sizeof(T) == 4 && step.kind == StepKind::silu) {
        each(StepKind::silu, none);
      } else {
        one_by_one(x, [&](T value, int /*i*/) {
          return any_formula<T>(step.kind, value, alpha, step.beta, step.gamma);
        });
      }
    }
    return x;
  }

 private:
  template <class T>
  CK_TILE_DEVICE static T any_formula(StepKind kind, T x, T alpha, T beta, T gamma) {
    // In line, the many constants of f64 would hold their registers all through the kernel.
    if constexpr (arch::kScalarsAreScarce && sizeof(T) == 8) {
      return call_formula(kind, x, alpha, beta, gamma);
    } else {
      return formula<T>(kind, x, 0, alpha, beta, gamma);
    }
  }
  template <class T>
  CK_TILE_OUTLINED static T call_formula(StepKind kind, T x, T alpha, T beta, T gamma) {
    return formula<T>(kind, x, 0, alpha, beta, gamma);
  }

  /// Compiles `function` once. The array turns, because registers can be indexed only by constants.
  template <class T, int N, class Function>
  CK_TILE_DEVICE static void one_by_one(Array<T, N>& x, Function function) {
    CK_TILE_ROLLED
    for (int turn = 0; turn < N; ++turn) {
      const T result = function(x[0], turn);
      x = generate<N>([&](int i) { return i + 1 < N ? x[(i + 1) % N] : result; });
    }
  }

  template <class Output, class T, int N>
  CK_TILE_DEVICE static Array<T, N> load(const DView& d, const OutputRun& run) {
    Array<T, N> values{};
    if (d.type == data_type_v<Output>) {
      FetchedDs<N, Output>::of(&d, run).widen(&values);
    } else if (d.type == DataType::f32) {
      FetchedDs<N, float>::of(&d, run).widen(&values);
    } else {
      one_by_one(values, [&](T /*unset*/, int i) {
        const int64_t offset = run.start_in(d) + run.clamped(i) * run.step_in(d);
        return with_type(d.type, [&]<class Stored>(Stored) {
          return convert_saturating<T>(
              Array<Stored, 1>{static_cast<const Stored*>(d.data)[offset]})[0];
        });
      });
    }
    return values;
  }
};

template <class... Types>
struct TypeList {};

/// Knows its Ds' types and its steps, and reads only their parameters from the list.
template <class DTypes, class... Steps>
struct Compiled;

template <class... DTypes, class... Steps>
struct Compiled<TypeList<DTypes...>, Steps...> {
  template <class Source>
  CK_TILE_DEVICE static auto chain_of(const Source& source) {
    Chain<StepSequence<Steps...>, DTypes...> chain{};
    set_parameters(chain.steps, &source.list().steps[0]);
    CK_TILE_UNROLL
    for (int i = 0; i < chain.kDs; ++i) chain.ds[i] = source.d(i);
    return chain;
  }

  template <int N, class Source>
  CK_TILE_DEVICE static FetchedDs<N, DTypes...> fetch(const Source& source, const OutputRun& run) {
    return chain_of(source).template fetch<N>(run);
  }

  template <class Output, class Source, class T, int N>
  CK_TILE_DEVICE static Array<T, N> apply(const Source& source, const Array<T, N>& x,
                                          const OutputRun& run,
                                          const FetchedDs<N, DTypes...>& fetched) {
    return chain_of(source).template apply<Output>(x, run, fetched);
  }

 private:
  template <class Sequence>
  CK_TILE_DEVICE static void set_parameters(Sequence& steps, const StepArgs* args) {
    if constexpr (requires { steps.first; }) {
      if constexpr (requires { steps.first.alpha = 1; }) steps.first.alpha = args->alpha;
      if constexpr (requires { steps.first.beta = 1; }) steps.first.beta = args->beta;
      if constexpr (requires { steps.first.gamma = 1; }) steps.first.gamma = args->gamma;
      set_parameters(steps.rest, args + 1);
    }
  }
};

/// `Source` has the members of `FusionArgs`.
template <class Recipe, class Source>
struct ListedSteps {
  Source source;

  CK_TILE_DEVICE int d_count() const { return source.list().d_count; }
  CK_TILE_DEVICE DView d(int i) const { return source.d(i); }

  template <int N>
  CK_TILE_DEVICE auto fetch(const OutputRun& run) const {
    return Recipe::template fetch<N>(source, run);
  }
  template <class Output, class T, int N, class Fetched>
  CK_TILE_DEVICE Array<T, N> apply(const Array<T, N>& x, const OutputRun& run,
                                   const Fetched& fetched) const {
    return prepare_for<Output>(source.list().to_integer,
                               Recipe::template apply<Output>(source, x, run, fetched));
  }
};

/// Its bytes are those of its source.
template <class Recipe, class Source = FusionArgs>
using Listed = CShuffle<ListedSteps<Recipe, Source>>;

/// Asks a Hopper kernel to run `Compiled` steps on its accumulators, and says how it reads each D.
template <class Steps, DAccess... How>
struct Unrolled {};

}  // namespace ck_tile::detail
