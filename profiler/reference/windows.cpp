// Pools and their gradients, im2col and col2im.
#include "profiler/reference/windows.hpp"

#include <algorithm>

#include "profiler/reference/common.hpp"

namespace ck::profiler {
namespace {

using std::int64_t;

/// Sums `term(position, tap, place)` on each place of the image.
template <class Term>
std::vector<Expected> scatter(const Windows& windows, DataType type, Term term) {
  std::vector<Expected> image(windows.images * windows.places, {0, 0});
  const double slack = slack_of(type, windows.taps);
  ck_tile::detail::in_parallel(windows.images, image.size(), [&](int64_t number) {
    for (int64_t position = number * windows.positions; position < (number + 1) * windows.positions;
         ++position) {
      for (int64_t tap = 0; tap < windows.taps; ++tap) {
        const std::optional<int64_t> place = windows.place_of(position, tap);
        if (!place) continue;
        const double value = term(position, tap, *place);
        image[*place] =
            near(image[*place].value + value, image[*place].tolerance + slack * std::abs(value));
      }
    }
  });
  return image;
}

/// What an average divides by, for each position in one image.
std::vector<double> divisors_of(const auto& p, InputTensor image, const Lengths& positions) {
  Window window = p.window;
  const std::size_t first = image.lengths.size() - p.counted_pads.size();
  for (std::size_t d = 0; d < p.counted_pads.size(); ++d) {
    window.left_pads[d] -= p.counted_pads[d];
    image.lengths[first + d] += 2 * int64_t{p.counted_pads[d]};
  }
  const Windows counted(window, image, positions);
  std::vector<double> divisors;
  for (int64_t position = 0; position < counted.positions; ++position) {
    double taps = 0;
    for (int64_t tap = 0; tap < counted.taps; ++tap)
      taps += p.counted_pads.empty() || counted.place_of(position, tap) ? 1 : 0;
    divisors.push_back(p.divisor.value_or(std::max(taps, 1.0)));
  }
  return divisors;
}

}  // namespace

Windows::Windows(const Window& window, const InputTensor& image, const Lengths& windowed)
    : window_(window),
      image_(image),
      windowed_(windowed),
      first_(image.lengths.size() - window.lengths.size()) {
  for (std::size_t d = 0; d < first_; ++d) images *= image.lengths[d];
  for (std::size_t d = 0; d < window.lengths.size(); ++d) {
    places *= image.lengths[first_ + d];
    positions *= windowed[first_ + d];
    taps *= window.lengths[d];
  }
}

std::optional<int64_t> Windows::place_of(int64_t position, int64_t tap) const {
  int64_t place = 0;
  int64_t step = 1;
  for (std::size_t d = window_.lengths.size(); d-- > 0;) {
    const int64_t length = image_.lengths[first_ + d];
    const int64_t along = position % windowed_[first_ + d] * window_.strides[d] +
                          tap % window_.lengths[d] * window_.dilations[d] - window_.left_pads[d];
    if (along < 0 || along >= length) return {};
    place += along * step;
    step *= length;
    position /= windowed_[first_ + d];
    tap /= window_.lengths[d];
  }
  return position * places + place;
}

double Windows::index_of(int64_t place, bool per_image) const {
  if (per_image) return static_cast<double>(place % places);
  int64_t offset = 0;
  for (std::size_t d = image_.lengths.size(); d-- > 0;) {
    offset += place % image_.lengths[d] * image_.strides[d];
    place /= image_.lengths[d];
  }
  return static_cast<double>(offset);
}

Answers answers_to(const PoolProblem& p) {
  const Windows windows(p.window, p.x, p.y.lengths);
  const std::vector<double> x = download(p.x);
  const std::vector<double> divisors = divisors_of(p, p.x, p.y.lengths);
  const auto average = [&](int64_t position) {
    Expected sum{0, 0};
    for (int64_t tap = 0; tap < windows.taps; ++tap) {
      const std::optional<int64_t> place = windows.place_of(position, tap);
      if (place) sum = {sum.value + x[*place], sum.tolerance + std::abs(x[*place])};
    }
    const double divisor = divisors[position % windows.positions];
    return near(sum.value / divisor,
                sum.tolerance / std::abs(divisor) * slack_of(p.x.type, windows.taps));
  };
  const int64_t count = windows.images * windows.positions;
  if (p.op == PoolOp::average) return {{"y", tabulate(count, average)}};

  std::vector<Expected> indices(count, {-1, 0});
  Answers answers;
  answers["y"] = tabulate(count, [&](int64_t position) {
    std::optional<int64_t> best;
    for (int64_t tap = 0; tap < windows.taps && !(best && std::isnan(x[*best])); ++tap) {
      const std::optional<int64_t> place = windows.place_of(position, tap);
      if (place && (!best || x[*place] > x[*best] || std::isnan(x[*place]))) best = place;
    }
    if (best) indices[position].value = windows.index_of(*best, p.indices_per_image);
    return near(best ? x[*best] : -HUGE_VAL, 0);
  });
  answers["indices"] = std::move(indices);
  return answers;
}

Answers answers_to(const PoolBackwardProblem& p) {
  const Windows windows(p.window, as_input(p.dx), p.dy.lengths);
  const std::vector<double> dy = download(p.dy);
  const std::vector<double> indices = p.indices ? download(*p.indices) : std::vector<double>{};
  const std::vector<double> divisors = divisors_of(p, as_input(p.dx), p.dy.lengths);
  return {{"dx", scatter(windows, p.dy.type, [&](int64_t position, int64_t /*tap*/, int64_t place) {
             if (p.op == PoolOp::average)
               return dy[position] / divisors[position % windows.positions];
             return indices[position] == windows.index_of(place, p.indices_per_image) ? dy[position]
                                                                                      : 0;
           })}};
}

Answers answers_to(const Im2colProblem& p) {
  const Windows windows(p.window, p.image, p.columns.lengths);
  const std::vector<double> image = download(p.image);
  return {{"columns", tabulate(windows.images * windows.positions * windows.taps, [&](int64_t i) {
             const std::optional<int64_t> place =
                 windows.place_of(i / windows.taps, i % windows.taps);
             return near(place ? image[*place] : 0, 0);
           })}};
}

Answers answers_to(const Col2imProblem& p) {
  const Windows windows(p.window, as_input(p.image), p.columns.lengths);
  const std::vector<double> columns = download(p.columns);
  return {{"image",
           scatter(windows, p.columns.type, [&](int64_t position, int64_t tap, int64_t /*place*/) {
             return columns[position * windows.taps + tap];
           })}};
}

}  // namespace ck::profiler
