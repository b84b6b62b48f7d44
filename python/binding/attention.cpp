// The functions of `_attention.py`.
#include <algorithm>
#include <climits>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "arguments.hpp"
#include "batches.hpp"
#include "families.hpp"
#include "overlap.hpp"

namespace ck::python {
namespace {

using enum DataType;

/// The caller's array as [*batch, heads, tokens, head dimension].
template <class Tensor>
Tensor by_head(Tensor tensor, bool is_packed, const char* name) {
  const std::size_t rank = tensor.lengths.size();
  if (is_packed ? rank != 3 : rank < 2) {
    raise_wrong_shape(
        name, tensor.lengths, ", and must be ",
        is_packed ? "[tokens, heads, size], since its starts are given" : "[..., tokens, size]");
  }
  return with_rank(4, is_packed ? transposed(std::move(tensor), 0) : std::move(tensor));
}

/// Repeats a dimension of length 1. Returns whether that changed the length.
bool stretch(InputTensor& tensor, std::size_t dim, std::int64_t length) {
  if (tensor.lengths[dim] != 1 || length == 1) return false;
  tensor.lengths[dim] = length;
  tensor.strides[dim] = 0;
  return true;
}

/// The arguments that `attention` and `sage_attention` share.
struct Shared {
  nb::handle query, key, value, query_starts, key_starts, key_lengths, scale, left, right;
  bool bottom_right;
  /// The caller has not seen the result's memory, so none of it may stay unwritten.
  bool is_out_new;

  /// Returns the queries as the caller shaped them.
  InputTensor read(Call& call, auto& p) const {
    InputTensor given = call.input(query, "query");
    if constexpr (std::is_same_v<decltype(p), SageAttentionProblem&>) {
      require_16_bits(given, "query");
    } else if (size_of(given.type) != 2 && given.type != f32) {
      raise_wrong_type("query", given.type, ", and must have float16, bfloat16 or float32");
    }
    p.query = by_head(given, !query_starts.is_none(), "query");
    p.key = by_head(call.input(key, "key"), !key_starts.is_none(), "key");
    if (!std::is_same_v<decltype(p), AttentionProblem&> || !is_float8(p.key.type))
      with_type(given.type, p.key, "key");
    p.value = by_head(input_of(p.key.type, call, value, "value"), !key_starts.is_none(), "value");
    p.sequences = {.query_starts = optional_input_of(i32, call, query_starts, "query_starts"),
                   .key_starts = optional_input_of(i32, call, key_starts, "key_starts"),
                   .key_lengths = optional_input_of(i32, call, key_lengths, "key_lengths"),
                   .clears_margins = is_out_new};
    if (!scale.is_none()) p.scale = real_number(scale, "scale");
    p.mask = {count_between(-1, INT_MAX, left, "the window's left bound"),
              count_between(-1, INT_MAX, right, "the window's right bound"), bottom_right};
    return given;
  }

  /// Broadcasts the batches and heads of dense arrays, as `scaled_dot_product_attention` does, and
  /// lets `given` follow the queries.
  void broadcast(auto& p, InputTensor& given, bool is_paged) const {
    const std::size_t rank =
        std::max({p.query.lengths.size(), p.key.lengths.size(), p.value.lengths.size()});
    if (is_paged || p.sequences.query_starts || p.sequences.key_starts) {
      if (rank == 4) return;
      raise_value_error(
          "with starts or a page table, query, key and value have at most 4 dimensions");
    }
    for (InputTensor* tensor : {&p.query, &p.key, &p.value})
      *tensor = with_rank(rank, std::move(*tensor));
    const std::size_t heads = rank - 3;
    bool has_grown = rank > 4;
    for (std::size_t d = 0; d <= heads; ++d) {
      const std::int64_t of_keys = p.key.lengths[d] != 1 ? p.key.lengths[d] : p.value.lengths[d];
      has_grown |= stretch(p.query, d, of_keys);
      // Query heads share key heads without a stride of 0.
      const std::int64_t length = d == heads ? of_keys : p.query.lengths[d];
      for (InputTensor* tensor : {&p.key, &p.value}) {
        if (d < heads && tensor->lengths[d] == 1) tensor->strides[d] = 0;
        stretch(*tensor, d, length);
        if (d == heads || tensor->lengths[d] == length) continue;
        raise_value_error(tensor == &p.key ? "key" : "value", " has a batch dimension of ",
                          tensor->lengths[d], ", which does not broadcast with one of ", length);
      }
    }
    if (!has_grown) return;
    const auto rank_of = [](nb::handle array) { return nb::len(nb::getattr(array, "shape")); };
    const std::size_t kept = std::max({rank_of(query), rank_of(key), rank_of(value)});
    given.lengths.assign(p.query.lengths.end() - kept, p.query.lengths.end());
    given.strides.assign(p.query.strides.end() - kept, p.query.strides.end());
  }

  /// A result with a row, or a number, for each query, in the problem's order of dimensions.
  template <class Tensor>
  Tensor per_query(const Tensor& tensor, std::size_t rank) const {
    return with_rank(rank, query_starts.is_none() ? tensor : transposed(tensor, 0));
  }

  /// Sets `p.out`, and returns its array.
  nb::object output(Call& call, auto& p, const InputTensor& given, nb::handle out) const {
    Lengths lengths = given.lengths;
    lengths.back() = p.value.lengths.back();
    Result result;
    if (out.is_none() && lengths.size() == 4 &&
        std::abs(given.strides[1]) < std::abs(given.strides[2])) {
      // As PyTorch's result does, it keeps a token's heads together where the queries do.
      const auto length = [&](int dim) { return std::max<std::int64_t>(lengths[dim], 1); };
      const std::int64_t token = length(1) * length(3);
      result = call.output(given.type, lengths, {length(2) * token, length(3), token, 1});
    } else {
      result = call.result(out, given.type, lengths);
    }
    p.out = per_query(with_type(given.type, std::move(result.tensor), "out"), 4);
    return std::move(result.array);
  }
};

template <class Attention>
void run(Call& call, Attention p, nb::handle instance);

/// Calls `visit(tensor)` for those that have the batch's dimensions, but for a bias.
template <class Attention>
void for_each_batched(Attention& p, const auto& visit) {
  for (InputTensor* tensor : {&p.query, &p.key, &p.value}) visit(*tensor);
  visit(p.out);
  if constexpr (std::is_same_v<Attention, AttentionProblem>) {
    if (p.log_sum_exp) visit(*p.log_sum_exp);
  } else if constexpr (std::is_same_v<Attention, AttentionBackwardProblem>) {
    for (InputTensor* tensor : {&p.log_sum_exp, &p.dout}) visit(*tensor);
    if (p.dlog_sum_exp) visit(*p.dlog_sum_exp);
    for (OutputTensor* tensor : {&p.dquery, &p.dkey, &p.dvalue}) visit(*tensor);
  }
}

/// For a mask that broadcasts along only some of the batch's dimensions, which a copy would expand.
template <class Attention>
void run_each_index(Call& call, const Attention& whole, nb::handle instance) {
  const Lengths& lengths = whole.query.lengths;
  const auto length = [](std::int64_t each) { return each > 1 ? each : INT64_MAX; };
  const std::size_t dim =
      std::ranges::min_element(lengths.begin(), lengths.end() - 3, {}, length) - lengths.begin();
  for (std::int64_t i = 0; i < lengths[dim]; ++i) {
    Attention p = whole;
    for_each_batched(p, [&](auto& tensor) { keep_index(tensor, dim, i); });
    if (p.bias) keep_index(*p.bias, dim, i);
    run(call, std::move(p), instance);
  }
}

/// Runs a problem whose queries, keys and values have the same batch, of any rank.
template <class Attention>
void run(Call& call, Attention p, nb::handle instance) {
  const std::size_t rank = p.query.lengths.size();
  if (rank == 4) return call.run(std::move(p), instance);
  FlatBatch batch(call, {p.query.lengths.begin(), p.query.lengths.end() - 3});
  if constexpr (requires { p.bias; }) {
    if (p.bias) {
      Lengths scores = p.query.lengths;
      scores.back() = p.key.lengths[rank - 2];
      InputTensor& bias = p.bias.emplace(broadcastable(*p.bias, "attn_mask", scores));
      const bool numbers_sequences = p.sequences.key_lengths || p.dropout > 0 ||
                                     (p.alibi_slopes && p.alibi_slopes->lengths[0] != 1);
      // Each run would overwrite the sinks' gradient.
      if (batch.would_copy(bias) && !numbers_sequences && !p.sinks)
        return run_each_index(call, p, instance);
      batch.add_input(bias);
    }
  }
  for_each_batched(p, [&]<class Tensor>(Tensor& tensor) {
    if constexpr (std::is_same_v<Tensor, InputTensor>) {
      batch.add_input(tensor);
    } else {
      batch.add_output(tensor);
    }
  });
  batch.run(std::move(p), instance);
}

InputTensor bias_of(Call& call, nb::handle attn_mask, DataType query_type) {
  if (auto mask = call.boolean_input(attn_mask, "attn_mask")) return with_rank(4, *std::move(mask));
  InputTensor bias = call.input(attn_mask, "attn_mask");
  if (bias.type != f32 && bias.type != query_type) {
    raise_wrong_type("attn_mask", bias.type, ", and must have bool, float32 or ",
                     dtype_name(query_type));
  }
  return with_rank(4, std::move(bias));
}

/// What changes the scores and the probabilities, in both passes.
struct Steps {
  nb::handle sinks, attn_mask, alibi_slopes, soft_cap, dropout, seed, device_seed;

  void read(Call& call, auto& p) const {
    p.sinks = call.optional_input(sinks, "sinks");
    if (!attn_mask.is_none()) p.bias = bias_of(call, attn_mask, p.query.type);
    if (!alibi_slopes.is_none())
      p.alibi_slopes = with_rank(2, input_of(f32, call, alibi_slopes, "alibi_slopes"));
    if (!soft_cap.is_none()) p.soft_cap = real_number(soft_cap, "soft_cap");
    p.dropout = real_number(dropout, "dropout_p");
    if (!seed.is_none()) {
      whole_number(seed, "seed");
      p.seed = PyLong_AsUnsignedLongLongMask(seed.ptr());
    } else if (p.dropout > 0) {
      p.device_seed = device_seed.is_none() ? call.random_seed()
                                            : input_of(i32, call, device_seed, "device_seed");
    }
  }
};

/// Two numbers, and for each an array or None.
struct GivenScales {
  nb::handle key_scale, value_scale, key_scales, value_scales;

  CacheScales read(Call& call) const {
    const auto on_device = [&](nb::handle array, const char* name) {
      const std::optional<InputTensor> given = optional_input_of(f32, call, array, name);
      return given ? std::optional(with_rank(1, *given)) : given;
    };
    return {real_number(key_scale, "key_scale"), real_number(value_scale, "value_scale"),
            on_device(key_scales, "key_scale"), on_device(value_scales, "value_scale")};
  }
};

/// `lse` is None, True for a new array, or the array that receives the log-sum-exp.
nb::object attention(nb::handle query, nb::handle key, nb::handle value, nb::handle query_starts,
                     nb::handle key_starts, nb::handle key_lengths, nb::handle scale,
                     nb::handle left, nb::handle right, bool bottom_right, bool is_out_new,
                     nb::handle page_table, nb::handle key_scale, nb::handle value_scale,
                     nb::handle key_scales, nb::handle value_scales, nb::handle sinks,
                     nb::handle attn_mask, nb::handle alibi_slopes, nb::handle soft_cap,
                     nb::handle dropout, nb::handle seed, nb::handle device_seed, nb::handle lse,
                     nb::handle out, nb::handle instance) {
  const Shared shared{query, key,  value, query_starts, key_starts, key_lengths,
                      scale, left, right, bottom_right, is_out_new};
  Call call;
  AttentionProblem p;
  InputTensor given = shared.read(call, p);
  p.cache.page_table = optional_input_of(i32, call, page_table, "page_table");
  p.cache_scales = GivenScales{key_scale, value_scale, key_scales, value_scales}.read(call);
  shared.broadcast(p, given, p.cache.page_table.has_value());
  Steps{sinks, attn_mask, alibi_slopes, soft_cap, dropout, seed, device_seed}.read(call, p);

  nb::object result = shared.output(call, p, given, out);
  if (!lse.is_none()) {
    const Lengths rows(given.lengths.begin(), given.lengths.end() - 1);
    Result sums;
    if (!lse.is(Py_True)) {
      sums = call.output(lse, "lse", rows);
    } else if (p.sequences.query_starts && !is_out_new) {
      sums = call.filled(f32, rows, -HUGE_VAL);
    } else {
      sums = call.output(f32, rows);
    }
    p.log_sum_exp = shared.per_query(sums.tensor, 3);
    result = nb::make_tuple(result, sums.array);
  }
  run(call, std::move(p), instance);
  return result;
}

/// The caller has broadcast the queries, keys and values, and allocated their gradients.
void attention_backward(nb::handle query, nb::handle key, nb::handle value, nb::handle query_starts,
                        nb::handle key_starts, nb::handle key_lengths, nb::handle scale,
                        nb::handle left, nb::handle right, bool bottom_right, nb::handle sinks,
                        nb::handle attn_mask, nb::handle alibi_slopes, nb::handle soft_cap,
                        nb::handle dropout, nb::handle seed, nb::handle device_seed, nb::handle out,
                        nb::handle lse, nb::handle dout, nb::handle dlse, nb::handle dquery,
                        nb::handle dkey, nb::handle dvalue, nb::handle dsinks) {
  const Shared shared{query, key,  value, query_starts, key_starts, key_lengths,
                      scale, left, right, bottom_right, false};
  Call call;
  AttentionBackwardProblem p;
  shared.read(call, p);
  Steps{sinks, attn_mask, alibi_slopes, soft_cap, dropout, seed, device_seed}.read(call, p);
  const bool is_packed = !query_starts.is_none();
  p.out = by_head(call.input(out, "out"), is_packed, "out");
  p.dout = by_head(call.input(dout, "dout"), is_packed, "dout");
  const auto per_query = [&](nb::handle array, const char* name) {
    return shared.per_query(with_rank(2, call.input(array, name)), 3);
  };
  p.log_sum_exp = per_query(lse, "lse");
  if (!dlse.is_none()) p.dlog_sum_exp = per_query(dlse, "dlse");
  p.dquery = by_head(call.output(dquery, "dquery"), is_packed, "dquery");
  p.dkey = by_head(call.output(dkey, "dkey"), !key_starts.is_none(), "dkey");
  p.dvalue = by_head(call.output(dvalue, "dvalue"), !key_starts.is_none(), "dvalue");
  if (!dsinks.is_none()) p.dsinks = call.output(dsinks, "dsinks");
  const std::size_t rank = p.query.lengths.size();
  for_each_batched(p, [&](const auto& tensor) {
    if (rank > 4 &&
        (tensor.lengths.size() + 1 < rank ||
         !std::equal(p.query.lengths.begin(), p.query.lengths.end() - 3, tensor.lengths.begin())))
      raise_value_error("the arrays of a backward pass must have one batch");
  });
  run(call, std::move(p), nb::none());
}

SagePrecision precision_of(nb::handle name) {
  if (name.equal(nb::str("int8"))) return SagePrecision::int8;
  if (name.equal(nb::str("f8"))) return SagePrecision::f8;
  if (name.equal(nb::str("int4"))) return SagePrecision::int4;
  raise_value_error("precision is ", nb::repr(name).c_str(),
                    ", and must be 'int8', 'f8' or 'int4'");
}

nb::object sage_attention(nb::handle query, nb::handle key, nb::handle value,
                          nb::handle query_starts, nb::handle key_starts, nb::handle key_lengths,
                          nb::handle scale, nb::handle left, nb::handle right, bool bottom_right,
                          bool is_out_new, nb::handle precision, nb::handle out,
                          nb::handle instance) {
  const Shared shared{query, key,  value, query_starts, key_starts, key_lengths,
                      scale, left, right, bottom_right, is_out_new};
  Call call;
  SageAttentionProblem p{.precision = precision_of(precision)};
  InputTensor given = shared.read(call, p);
  shared.broadcast(p, given, false);
  nb::object result = shared.output(call, p, given, out);
  run(call, std::move(p), instance);
  return result;
}

/// `rotated` is None, or the array that receives the rotated queries.
nb::object append_kv(nb::handle key, nb::handle value, nb::handle key_cache, nb::handle value_cache,
                     nb::handle cached_lengths, nb::handle query_starts, nb::handle page_table,
                     nb::handle key_scale, nb::handle value_scale, nb::handle key_scales,
                     nb::handle value_scales, nb::handle cos, nb::handle sin, bool interleaved,
                     nb::handle query, nb::handle rotated, nb::handle instance) {
  Call call;
  const auto tokens = [&](auto tensor, const char* name) {
    return query_starts.is_none() ? tensor : by_head(std::move(tensor), true, name);
  };
  AppendKvProblem p{.key = tokens(call.input(key, "key"), "key"), .interleaved = interleaved};
  require_16_bits(p.key, "key");
  const DataType type = p.key.type;
  if (value.is_none() != value_cache.is_none())
    raise_value_error("value and value_cache come together");
  if (!value.is_none()) p.value = tokens(input_of(type, call, value, "value"), "value");
  p.cached_lengths = input_of(i32, call, cached_lengths, "cached_lengths");
  p.query_starts = optional_input_of(i32, call, query_starts, "query_starts");
  p.cache.page_table = optional_input_of(i32, call, page_table, "page_table");
  p.cache_scales = GivenScales{key_scale, value_scale, key_scales, value_scales}.read(call);
  p.cos = call.optional_input(cos, "cos");
  p.sin = call.optional_input(sin, "sin");
  Result result{nb::none(), {}};
  if (!query.is_none()) {
    if (!p.cos) raise_value_error("query is only rotated, and needs cos and sin");
    const InputTensor given = input_of(type, call, query, "query");
    p.query = tokens(given, "query");
    result = call.result(rotated, type, given.lengths);
    p.rotated_query = tokens(std::move(result.tensor), "query");
  }
  p.key_cache = call.output(key_cache, "key_cache");
  if (value.is_none()) {
    const auto without_channels = [](auto tensor) {
      if (!tensor.lengths.empty()) tensor.lengths.back() = 0;
      return tensor;
    };
    p.value = without_channels(p.key);
    p.value_cache = without_channels(p.key_cache);
  } else {
    p.value_cache = call.output(value_cache, "value_cache");
    if (may_overlap(p.value_cache, as_input(p.key_cache)))
      raise_value_error("value_cache may overlap key_cache: for MLA, pass None for the values");
  }
  call.run(std::move(p), instance);
  return std::move(result.array);
}

}  // namespace

void bind_attention(nb::module_& module) {
  define(module, "attention", attention);
  define(module, "attention_backward", attention_backward);
  define(module, "sage_attention", sage_attention);
  define(module, "append_kv", append_kv);
}

}  // namespace ck::python
