"""The rows of the operations outside the GEMMs."""

from functools import partial

from torch import Tensor
from torch.nn import functional

from .. import layer_norm, moe_sorting, permute, rms_norm, softmax, topk_softmax
from ._rows import Case, Row, lengths_of, normal

EXPERTS, TOP, UNIT = 256, 8, 32


def matrix_case(function: str, shape: str) -> Case:
    rows, length = lengths_of(shape)
    x = normal(rows, length, dtype="bfloat16")
    gamma, beta = normal(2, length, dtype="bfloat16")
    ours, peer = {
        "layer_norm": (
            lambda: layer_norm(x, gamma, beta),
            lambda: functional.layer_norm(x, [length], gamma, beta),
        ),
        "rms_norm": (
            lambda: rms_norm(x, gamma),
            lambda: functional.rms_norm(x, [length], gamma, 1e-5),
        ),
        "softmax": (lambda: softmax(x), lambda: x.softmax(-1)),
        "transpose": (lambda: permute(x, (1, 0)), lambda: x.T.contiguous()),
    }[function]
    return Case([x], ours, {function: peer})


def routing_case(tokens: int) -> Case:
    # Distinct, so that both sides pick the same experts.
    logits = normal(tokens, EXPERTS, dtype="float32").argsort().float() / 32

    def ours() -> Tensor:
        weights, ids = topk_softmax(logits, TOP)
        moe_sorting(ids, weights, EXPERTS, UNIT)
        return weights

    def peer() -> Tensor:
        weights, ids = logits.softmax(-1).topk(TOP)
        ids.flatten().sort(stable=True)
        return weights

    return Case([logits], ours, {"softmax, topk, sort": peer})


ROWS = [
    *(
        Row(function, f"{function}-{shape}", partial(matrix_case, function, shape))
        for function in ("layer_norm", "rms_norm", "softmax", "transpose")
        for shape in ("16384x4096", "65536x768", "2048x32768")
    ),
    *(Row("routing", f"{tokens}-tokens", partial(routing_case, tokens)) for tokens in (128, 8192)),
]
