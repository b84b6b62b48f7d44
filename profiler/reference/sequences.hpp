// Where the tokens of an attention problem lie, worked out on the host.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "ck/problems/attention.hpp"

namespace ck::profiler {

/// A tensor of up to four dimensions, copied to the host in its own type and layout, because a
/// cache may be too large to widen. It broadcasts where its length is 1.
class Mirror {
 public:
  /// An absent one reads as zeros.
  explicit Mirror(const std::optional<InputTensor>& tensor);

  double operator()(std::int64_t i, std::int64_t j = 0, std::int64_t k = 0,
                    std::int64_t l = 0) const;
  std::int64_t integer(std::int64_t i, std::int64_t j = 0) const {
    return static_cast<std::int64_t>((*this)(i, j));
  }
  /// Along the last dimension.
  std::vector<double> row(std::int64_t i, std::int64_t j, std::int64_t k = 0) const;

 private:
  std::int64_t offset_of(std::int64_t i, std::int64_t j, std::int64_t k, std::int64_t l) const {
    return origin_ + i * strides_[0] + j * strides_[1] + k * strides_[2] + l * strides_[3];
  }

  DataType type_ = DataType::i8;
  std::array<std::int64_t, 4> strides_ = {};
  std::int64_t row_length_ = 0;
  std::int64_t row_stride_ = 0;
  std::int64_t origin_ = 0;
  std::vector<std::byte> bytes_ = std::vector<std::byte>(1);
};

/// The first and third index of a tensor of [batch, heads, tokens, features].
struct Place {
  std::int64_t entry;
  std::int64_t token;
};

class Cache {
 public:
  /// `lengths` are those of its keys.
  Cache(const CacheMap& map, const std::vector<std::int64_t>& lengths);

  /// The tokens that a sequence has room for.
  static std::int64_t capacity(const CacheMap& map, const std::vector<std::int64_t>& lengths) {
    return lengths[2] * (map.page_table ? map.page_table->lengths[1] : 1);
  }
  /// Nothing past the capacity, or if the entry is out of range.
  std::optional<Place> find(std::int64_t sequence, std::int64_t token) const;
  /// Whether the entry is negative. The token is within the capacity.
  bool is_absent(std::int64_t sequence, std::int64_t token) const {
    return table_ && table_->integer(sequence, token / entry_tokens_) < 0;
  }
  bool share_a_page(std::int64_t token, std::int64_t other) const {
    return token / entry_tokens_ == other / entry_tokens_;
  }

 private:
  std::optional<Mirror> table_;
  std::int64_t entries_;
  std::int64_t entry_tokens_;
  std::int64_t capacity_;
};

struct Sequence {
  std::int64_t number;
  Place first_query;
  std::int64_t queries;
  AttentionMask mask;
  /// All its results are NaN.
  bool is_broken;
  /// A key without a place is hidden, unless it is lost. Then a query that sees it gives NaN.
  std::vector<std::optional<Place>> keys = {};
  std::vector<bool> lost = {};

  /// Whether the window shows a key to any of the queries from `first` to `last`.
  bool shows(std::int64_t key, std::int64_t first, std::int64_t last) const {
    const std::int64_t offset = mask.bottom_right ? std::ssize(keys) - queries : 0;
    return (mask.left < 0 || key >= first + offset - mask.left) &&
           (mask.right < 0 || key <= last + offset + mask.right);
  }
};

/// What multiplies the stored keys, or the values, of each head.
class CacheFactors {
 public:
  CacheFactors(double on_host, const std::optional<InputTensor>& on_device) : on_host_(on_host) {
    if (on_device) on_device_.emplace(on_device);
  }
  double operator()(std::int64_t head) const {
    const double own = on_device_ ? (*on_device_)(head) : 1;
    return own > 0 ? own * on_host_ : NAN;
  }

 private:
  double on_host_;
  std::optional<Mirror> on_device_;
};

/// What a stored value of a bias adds to its score.
inline double as_bias(DataType type, double stored) {
  if (type != DataType::i8) return stored;
  return stored == 0 ? -HUGE_VAL : 0;
}

/// Those that are not skipped.
std::vector<Sequence> sequences_of(const AttentionProblem& problem);

/// The fields that the two share.
inline AttentionProblem as_attention(const SageAttentionProblem& p) {
  return {p.query, p.key, p.value, p.out, p.scale, p.mask, p.sequences};
}

}  // namespace ck::profiler
