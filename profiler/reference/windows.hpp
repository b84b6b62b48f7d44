#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "ck/problem.hpp"

namespace ck::profiler {

/// Where the taps of a window fall. Places and positions are numbered through all images, with the
/// last dimension fastest.
class Windows {
 public:
  /// `windowed` has the image's leading lengths, and then the positions.
  Windows(const Window& window, const InputTensor& image,
          const std::vector<std::int64_t>& windowed);

  /// Nothing for padding.
  std::optional<std::int64_t> place_of(std::int64_t position, std::int64_t tap) const;
  /// In elements, from the start of the first image, or else the place within its own.
  double index_of(std::int64_t place, bool per_image) const;

  std::int64_t images = 1;
  /// Of one image.
  std::int64_t places = 1;
  std::int64_t positions = 1;
  std::int64_t taps = 1;

 private:
  Window window_;
  InputTensor image_;
  std::vector<std::int64_t> windowed_;
  /// The first spatial dimension.
  std::size_t first_;
};

}  // namespace ck::profiler
