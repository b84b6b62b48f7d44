"""Loaders of quantised checkpoints. docs/quantization.md describes what each reads.

They use only the array library's own operations, so they also work on the CPU. All tensors of a
call may have a dimension of experts in front.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any

from ._frameworks import Framework, describe
from ._quant import Format, PackedWeights, ceil_div

_SCALE_TYPES = "float32", "float16", "bfloat16", "float8_e4m3fn", "float8_e8m0fnu"
_FP4_TYPES = "uint8", "float4_e2m1fn_x2"
# The nibble of an AWQ word that holds each of its eight columns.
_AWQ_NIBBLES = [0, 4, 1, 5, 2, 6, 3, 7]
# The side of a preshuffled tile, and the unit of a group's size.
_TILE = 16
# The side of a block of 8-bit weights that share a scale.
_BLOCK = 128


def _library(array: Any) -> Framework:
    return describe(type(array), "a tensor")


def _as(name: str, array: Any) -> Any:
    """The same bytes in another type."""
    library = _library(array)
    return library.contiguous(array).view(library.dtype(name))


def _checked(name: str, array: Any, types: Sequence[str], *shape: int | None) -> Any:
    """None stands for any length."""
    dtype = describe(type(array), name).dtype_name(array.dtype)
    if dtype not in types:
        raise TypeError(f"{name} has the type {dtype}, and must have {' or '.join(types)}")
    if len(shape) != array.ndim or any(
        wanted not in (None, own) for own, wanted in zip(array.shape, shape, strict=True)
    ):
        wanted = ", ".join("any" if each is None else str(each) for each in shape)
        raise ValueError(f"{name} has the shape {tuple(array.shape)}, and must have ({wanted})")
    return array.detach() if hasattr(array, "detach") else array


def _experts_of(name: str, array: Any, rank: int = 2) -> tuple[int, ...]:
    describe(type(array), name)
    return tuple(array.shape[:1]) if array.ndim > rank else ()


def _nibbles(words: Any) -> Any:
    """Unpacks the last dimension into uint8, the lowest nibble first."""
    pairs = _as("uint8", words)
    both = _library(words).module.stack([pairs & 15, pairs >> 4], -1)
    return both.reshape(*pairs.shape[:-1], 2 * pairs.shape[-1])


def _padded(array: Any, rows: int, columns: int) -> Any:
    if tuple(array.shape[-2:]) == (rows, columns):
        return array
    library = _library(array)
    padded = library.empty(array, array.dtype, [*array.shape[:-2], rows, columns])
    library.fill(padded, 0)
    padded[..., : array.shape[-2], : array.shape[-1]] = array
    return padded


def _preshuffled(rows: Any) -> Any:
    """Of [N, bytes along K]."""
    experts = rows.shape[:-2]
    down, across = (ceil_div(n, _TILE) for n in rows.shape[-2:])
    tiles = _padded(_as("int8", rows), down * _TILE, across * _TILE)
    return _as("int8", tiles.reshape(*experts, down, _TILE, across, _TILE).swapaxes(-3, -2))


def _by_column(groups: Any) -> Any:
    """[N, groups] as a contiguous [groups, N], which the kernels read in place."""
    dtype = groups.dtype
    movable = _as("int8", groups) if groups.itemsize == 1 else groups
    return _library(groups).contiguous(movable.swapaxes(-1, -2)).view(dtype)


def _group_size(name: str, k: int, groups: int, given: int | None, remedy: str) -> int | None:
    """What fits is a size that divides K, or a power of two that leaves a short last group."""
    if groups == 1:
        return None
    powers = [_TILE << shift for shift in range(k.bit_length())]
    tried = {given} if given else {*powers, k // max(groups, 1)}
    sizes = sorted(n for n in tried if n > 0 and n % _TILE == 0 and ceil_div(k, n) == groups)
    if not sizes:
        size = f"the size {given} does not make" if given else "no multiple of 16 makes"
        raise ValueError(f"{name} has {groups} groups, which {size} of {k}")
    if len(sizes) > 1:
        raise ValueError(f"{name} fits groups of {sizes[0]} and of {sizes[1]}: pass {remedy}")
    return sizes[0]


def _in_group_order(name: str, g_idx: Any, k: int, groups: int) -> tuple[int, list[int]]:
    """The group size, and the rows of each group in turn. -1 pads a short group."""
    members: list[list[int]] = [[] for _ in range(groups)]
    for row, group in enumerate(_checked(name, g_idx, ("int32", "int64"), k).tolist()):
        if not 0 <= group < groups:
            raise ValueError(f"{name}[{row}] is {group}, and there are {groups} groups")
        members[group].append(row)
    size = ceil_div(max(map(len, members), default=1), _TILE) * _TILE
    return size, [row for rows in members for row in rows + [-1] * (size - len(rows))]


def _from_nibbles(q: Any, zeros: Any, scales: Any, size: int | None) -> PackedWeights[Any]:
    """q is [N, K], and stands for q - zeros. Those are [groups, N] as the scales are, or None."""
    *front, n, k = q.shape
    if k % 8 == 0:
        runs = q.reshape(*front, n, k // 8, 8)
        pairs = (runs[..., [2, 6, 3, 7]] << 4 | runs[..., [0, 4, 1, 5]]).reshape(*front, n, k // 2)
    else:
        q = _padded(q, n, k + k % 2)
        pairs = q[..., ::2] << 4 | q[..., 1::2]
    signed = None if zeros is None or (zeros == 8).all() else _as("int8", zeros) - 8
    format: Format = "int4" if k % 8 else "int4_interleaved"
    scales = _library(scales).contiguous(scales)
    return PackedWeights(_preshuffled(pairs), scales, format, (k, n), size, signed)


def _from_reordered(name: str, g_idx: Any, q: Any, zeros: Any, scales: Any) -> PackedWeights[Any]:
    n, k = q.shape[-2:]
    groups = scales.shape[-2]
    if _experts_of(name, g_idx, 1) and (g_idx == g_idx[0]).all():
        g_idx = g_idx[0]
    size, rows = _in_group_order(name, g_idx, k, groups)
    if rows[:k] == list(range(k)) and ceil_div(k, size) == groups:
        return _from_nibbles(q, zeros, scales, size)
    if q.ndim > 2:
        raise ValueError(f"{name} reorders the activations, which fused_experts cannot")
    order = _library(q).indices(q, [max(row, 0) for row in rows])
    q = q[:, order]
    if padding := [place for place, row in enumerate(rows) if row < 0]:
        q[:, padding] = 8 if zeros is None else zeros.T[:, [place // size for place in padding]]
    return dataclasses.replace(_from_nibbles(q, zeros, scales, size), shape=(k, n), order=order)


def from_gptq(
    qweight: Any, qzeros: Any, scales: Any, g_idx: Any = None, *, v2: bool = False
) -> PackedWeights[Any]:
    """Loads 4-bit GPTQ weights, symmetric or not, in any order of activations.

    Args:
        qweight: int32 [K / 8, N].
        qzeros: int32 [groups, N / 8].
        scales: [groups, N].
        g_idx: [K], the group of each row. Without it, the groups follow each other.
        v2: The `checkpoint_format` is "gptq_v2". The format "gptq" stores each zero point less 1.
    """
    experts = _experts_of("qweight", qweight)
    words, n = _checked("qweight", qweight, ("int32",), *experts, None, None).shape[-2:]
    scales = _checked("scales", scales, _SCALE_TYPES, *experts, None, n)
    groups = scales.shape[-2]
    zeros = _nibbles(_checked("qzeros", qzeros, ("int32",), *experts, groups, ceil_div(n, 8)))
    zeros = zeros[..., :n] if v2 else (zeros[..., :n] + 1) & 15
    q = _nibbles(qweight.swapaxes(-1, -2))
    if g_idx is not None and getattr(g_idx, "shape", None) != (0,):
        return _from_reordered("g_idx", g_idx, q, zeros, scales)
    return _from_nibbles(q, zeros, scales, _group_size("scales", 8 * words, groups, None, "g_idx"))


def from_awq(
    qweight: Any, qzeros: Any, scales: Any, *, group_size: int | None = None
) -> PackedWeights[Any]:
    """Loads AWQ's version GEMM: int32 [K, N / 8] and [groups, N / 8], and scales [groups, N].

    `group_size` is needed only where the shapes fit two sizes.
    """
    experts = _experts_of("qweight", qweight)
    k, words = _checked("qweight", qweight, ("int32",), *experts, None, None).shape[-2:]
    scales = _checked("scales", scales, _SCALE_TYPES, *experts, None, 8 * words)
    groups = scales.shape[-2]
    _checked("qzeros", qzeros, ("int32",), *experts, groups, words)

    def columns(packed: Any) -> Any:
        front = packed.shape[:-1]
        runs = _nibbles(packed).reshape(*front, words, 8)
        return runs[..., _AWQ_NIBBLES].reshape(*front, 8 * words)

    size = _group_size("scales", k, groups, group_size, "group_size")
    return _from_nibbles(columns(qweight).swapaxes(-1, -2), columns(qzeros), scales, size)


def _from_fp4(format: Format, names: Sequence[str], weight: Any, scales: Any) -> PackedWeights[Any]:
    experts = _experts_of(names[0], weight)
    n, size = _checked(names[0], weight, _FP4_TYPES, *experts, None, None).shape[-2:]
    group, scale_type = (32, "float8_e8m0fnu") if format == "mxfp4" else (16, "float8_e4m3fn")
    _checked(names[1], scales, ("uint8", scale_type), *experts, n, ceil_div(2 * size, group))
    stored = _by_column(_as("uint8", scales))
    return PackedWeights(_preshuffled(weight), stored, format, (2 * size, n), group)


def _for_each_row(
    name: str, scale: Any, types: Sequence[str], experts: tuple[int, ...], n: int
) -> Any:
    """One number for all, for each expert or for each row, as [1 or N] for each expert."""
    describe(type(scale), name)
    if tuple(scale.shape) in ((), (1,), experts, (*experts, 1)):
        return _checked(name, scale, types, *scale.shape).reshape(*(-1 for _ in experts), 1)
    return _checked(name, scale, types, *experts, n)


def _factor(name: str, scale: Any, weights: PackedWeights[Any]) -> Any:
    experts = _experts_of("weight", weights.data, 4)
    return _for_each_row(name, scale, ("float32",), experts, weights.shape[1])


def from_mxfp4(blocks: Any, scales: Any) -> PackedWeights[Any]:
    """Loads MXFP4 as gpt-oss stores it: uint8 [N, K / 32, 16], and E8M0 scales [N, K / 32]."""
    experts = _experts_of("blocks", blocks, 3)
    *front, count, size = _checked("blocks", blocks, _FP4_TYPES, *experts, None, None, 16).shape
    rows = _as("uint8", blocks).reshape(*front, count * size)
    return _from_fp4("mxfp4", ("blocks", "scales"), rows, scales)


def from_nvfp4(weight: Any, scales: Any, tensor_scale: Any) -> PackedWeights[Any]:
    """Loads NVFP4 as ModelOpt stores it.

    Args:
        weight: uint8 [N, K / 2].
        scales: `weight_scale`, [N, K / 16] of E4M3.
        tensor_scale: `weight_scale_2`: one float32, or [N] for matrices that were joined.
    """
    weights = _from_fp4("nvfp4", ("weight", "scales"), weight, scales)
    return dataclasses.replace(weights, factor=_factor("tensor_scale", tensor_scale, weights))


def _from_bytes(
    weight: Any, scale: Any, zero_point: Any, group_size: int | None
) -> PackedWeights[Any]:
    """[N, K] of 8 bits, with scales for the tensor, for rows, for groups or for blocks."""
    experts = _experts_of("weight", weight)
    types = "int8", "float8_e4m3fn"
    n, k = _checked("weight", weight, types, *experts, None, None).shape[-2:]

    def by_column(name: str, groups: Any, types: Sequence[str]) -> tuple[Any, int | None]:
        if groups.ndim < weight.ndim:
            groups = _for_each_row(name, groups, types, experts, n)[..., None]
        rows, count = _checked(name, groups, types, *(None for _ in weight.shape)).shape[-2:]
        size = group_size
        if rows != n and (rows, count) != (1, 1):
            size = size or _BLOCK
            _checked(name, groups, types, *experts, ceil_div(n, size), ceil_div(k, size))
            stored = _as("int8", groups) if groups.itemsize == 1 else groups
            groups = stored[..., [row // size for row in range(n)], :].view(groups.dtype)
        return _by_column(groups), _group_size(name, k, count, size, "group_size")

    describe(type(scale), "weight_scale")
    scales, size = by_column("weight_scale", scale, _SCALE_TYPES)
    format: Format = "int8" if Framework.dtype_name(weight.dtype) == "int8" else "f8"
    zeros = None
    if zero_point is not None and format == "int8":
        _checked("weight_zero_point", zero_point, ("int8",), *scale.shape)
        zeros = by_column("weight_zero_point", zero_point, ("int8",))[0]
    data = _preshuffled(weight).view(weight.dtype)
    return PackedWeights(data, scales, format, (k, n), size, zeros)


def from_compressed_tensors(
    weight_packed: Any = None,
    weight_scale: Any = None,
    weight_shape: Any = None,
    weight_zero_point: Any = None,
    *,
    weight: Any = None,
    weight_g_idx: Any = None,
    weight_global_scale: Any = None,
    group_size: int | None = None,
) -> PackedWeights[Any]:
    """Loads a layer of compressed-tensors. Pass its `weight` tensors by their own names.

    It reads `pack-quantized` int4 and int8, NVFP4, MXFP4, and a plain `weight` of int8 or E4M3.
    `group_size` is needed only where the shapes fit two sizes, or for blocks other than 128 x 128.
    """
    if (weight is None) == (weight_packed is None):
        raise ValueError("pass either weight_packed or weight")
    if weight is not None:
        return _from_bytes(weight, weight_scale, weight_zero_point, group_size)
    experts = _experts_of("weight_packed", weight_packed)
    _checked("weight_packed", weight_packed, ("int32", *_FP4_TYPES), *experts, None, None)
    if weight_packed.itemsize == 1:
        names = "weight_packed", "weight_scale"
        is_e4m3 = Framework.dtype_name(getattr(weight_scale, "dtype", "")) == "float8_e4m3fn"
        if weight_global_scale is None and not is_e4m3:
            return _from_fp4("mxfp4", names, weight_packed, weight_scale)
        weights = _from_fp4("nvfp4", names, weight_packed, weight_scale)
        divisor = _factor("weight_global_scale", weight_global_scale, weights)
        return dataclasses.replace(weights, factor=1 / divisor)

    n, words = weight_packed.shape[-2:]
    describe(type(weight_shape), "weight_shape")
    shape = weight_shape.reshape(-1).tolist()
    k = shape[-1] if len(shape) > 1 and shape[-2] == n else -8
    if words not in (ceil_div(k, 8), ceil_div(k, 4)):
        raise ValueError(
            f"weight_shape is {shape}, and weight_packed has {n} rows of {words} words"
        )
    scales = _checked("weight_scale", weight_scale, _SCALE_TYPES, *experts, n, None)
    groups, per_word = scales.shape[-1], 8 if words == ceil_div(k, 8) else 4
    zeros = weight_zero_point
    if zeros is not None:
        _checked("weight_zero_point", zeros, ("int32",), *experts, ceil_div(n, per_word), groups)
        zeros = zeros.swapaxes(-1, -2)
    if per_word == 4:
        if weight_g_idx is not None:
            raise ValueError("weight_g_idx is only read for weights of 4 bits")
        if zeros is not None:
            zeros = _as("int8", _as("uint8", zeros)[..., :n].swapaxes(-1, -2) ^ 128)
        return _from_bytes(
            _as("int8", _as("uint8", weight_packed)[..., :k] ^ 128), scales, zeros, group_size
        )
    q, scales = _nibbles(weight_packed)[..., :k], _by_column(scales)
    zeros = None if zeros is None else _nibbles(zeros)[..., :n]
    if weight_g_idx is not None:
        return _from_reordered("weight_g_idx", weight_g_idx, q, zeros, scales)
    return _from_nibbles(
        q, zeros, scales, _group_size("weight_scale", k, groups, group_size, "group_size")
    )
