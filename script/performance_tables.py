"""Rewrites the marked regions of docs/performance.md from docs/performance.json."""

import argparse
import json
import re
import statistics
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

PAGE = Path(__file__).resolve().parent.parent / "docs/performance.md"
RESULTS = PAGE.with_suffix(".json")
REGION = re.compile(r"(<!-- begin ([\w-]+) -->\n)(.*?)(<!-- end -->)", re.S)
# The page's introduction names it. A region names any other card itself.
CARD = "NVIDIA H100 80GB HBM3"
KINDS_OF_CALLS = {
    "convolution, forward": r"^convolution ",
    "convolution, gradients": r"^convolution_backward ",
    "depthwise, all passes": r"^convolution.* weight=\w+:\d+x1x.* groups=(?!1\b)",
    "attention": r"^\w*attention ",
    "norms, softmax, permute and pooling": r"^\w*(norm|softmax|permute|pool)",
}
WORST_CLIFFS = 15
GEMM_CALL = re.compile(r"(mm|addmm|bmm|baddbmm) ")

Result = dict[str, Any]


class Results:
    """Raises KeyError for a row that was not measured, and remembers the cards of the others."""

    def __init__(self, saved: dict[str, Result]) -> None:
        self.saved = saved
        self.cards: set[str] = set()

    def __getitem__(self, key: str) -> Result:
        self.cards.add(self.saved[key]["device"])
        return self.saved[key]

    def under(self, section: str) -> list[Result]:
        rows = [row for key, row in self.saved.items() if key.startswith(f"{section}/")]
        if not timed(rows):
            raise KeyError(section)
        self.cards |= {row["device"] for row in timed(rows)}
        return rows


def timed(rows: Iterable[Result]) -> list[Result]:
    return [row for row in rows if "ratio" in row]


def worst_first(rows: Iterable[Result]) -> list[Result]:
    return sorted(timed(rows), key=lambda row: row["ratio"])


def mean(rows: Iterable[Result]) -> str:
    return f"{statistics.geometric_mean(row['ratio'] for row in rows):.2f}"


def ratio(row: Result) -> str:
    return f"{row['ratio']:.2f}"


def ours(row: Result) -> str:
    return f"{row['ours_us']:.1f}"


def comparison(row: Result) -> list[str]:
    return [f"{row['peer_us']:.1f}", ours(row), ratio(row)]


def rate(row: Result, contender: str = "ours") -> str:
    return f"{row['rates'][contender]:.0f}"


def code(text: str) -> str:
    return f"`{text.replace('`', ' ')}`"


def table(headings: str, rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {headings} |", "|---" * len(headings.split("|")) + "|"]
    for cells in rows:
        escaped = (" ".join(cell.split()).replace("|", "\\|") for cell in cells)
        lines.append(f"| {' | '.join(escaped)} |")
    return "\n".join(lines)


def times(shape: str) -> str:
    return shape.replace("x", "×")


def gemm_cells(label: str, row: Result) -> list[str]:
    return [label, f"{row['peer_us']:.1f}", ours(row), rate(row), ratio(row)]


def gemm_bf16(results: Results) -> str:
    rows = complete(results, "instances/bf16", 14)
    cells = (gemm_cells(times(row["name"].split("-")[0]), row) for row in rows)
    return f"{headline('In bf16 with layout `tn`', rows)}\n\n" + table(
        "M×N×K | cuBLASLt µs | Ours µs | TFLOP/s | Ratio", cells
    )


def complete(results: Results, section: str, count: int) -> list[Result]:
    """A run of a few rows must not replace the table of all."""
    rows = timed(results.under(section))
    if len(rows) < count:
        raise KeyError(f"{count - len(rows)} rows of {section}")
    return rows


def gemm_others(results: Results) -> str:
    parts = {"layouts": 4, "unaligned": 1, "8-bit": 4, "wide": 4}
    labelled = [
        (times(row["name"]).removesuffix("-tn").replace("-", ", "), row)
        for part, count in parts.items()
        for row in complete(results, f"instances/{part}", count)
    ]
    groups = "instances/grouped/16-groups-{}-4096x4096".format
    labelled += [
        ("64 batches of 512³", results["instances/batched/64-batches-512x512x512"]),
        ("16 groups, N = K = 4096, M evenly from 1 to 1024", results[groups("even")]),
        ("the same, M geometrically", results[groups("skewed")]),
    ]
    cells = (gemm_cells(*each) for each in labelled)
    return table("Problem | Peer µs | Ours µs | TFLOP/s | Ratio", cells)


def comparisons(headings: str, section: str, labels: dict[str, str]) -> Callable[[Results], str]:
    """A table of both times and their ratio. `labels` is by the rows' names."""
    return lambda results: table(
        headings,
        ([label, *comparison(results[f"{section}/{name}"])] for name, label in labels.items()),
    )


def listed(section: str, headings: str) -> Callable[[Results], str]:
    """A table of all rows of a section, whose names are a shape and then words."""
    return lambda results: table(
        headings,
        (
            [times(shape) + "".join(f", {word}" for word in words), *comparison(row)]
            for row in timed(results.under(section))
            for shape, *words in [row["name"].split("-")]
        ),
    )


def gemm_calls(results: Results) -> str:
    cells = []
    for section in ("calls", "cliffs"):
        rows = results.under(section)
        cells.append(summary(section, [row for row in rows if GEMM_CALL.match(row["name"])]))
    return table("Section | GEMMs | Geometric mean | Worst | Worst call", cells)


def quant(results: Results) -> str:
    rows: list[tuple[str, str, str]] = []

    def add(key: str, label: str, peer: str, others: str, *sizes: object) -> None:
        """The three patterns each take a size. The first row has `label`, and the rest `others`."""
        for i, size in enumerate(sizes):
            text = (f"the same, {others}" if i else label).format(size)
            rows.append((key.format(size), re.sub(r"(?<=\d)x", "×", text), "" if i else peer))

    large = "3840x4096x4096", "8192x8192x8192"
    add("f8/{}-tensor", "f8, tensor scales, {}", "`_scaled_mm`", "{}", *large)
    add("f8/{}-row-column", "f8, row and column scales, {}", "`_scaled_mm`", "{}", *large)
    shapes = (f"{m}x{nk}" for nk in ("14336x4096", "4096x7168") for m in (64, 512, 2048, 8192))
    add("f8/{}-blocks", "f8, 1×128 and 128×128 blocks, {}", "`_scaled_mm`", "{}", *shapes)
    for name, label in (
        ("int4", "int4 in groups of 128 with zero points"),
        ("mxfp4", "MXFP4 weights"),
        ("nvfp4", "NVFP4 weights"),
    ):
        key, heights = f"{name}/{{}}x14336x4096-{name}", (1, 16, 32, 64, 128, 256, 512, 2048)
        add(key, label + ", {}×14336×4096", "`matmul` in bf16", "M = {}", *heights)
    add("sparse/{}-sparse", "2:4 sparse f16, compressed ahead, {}", "dense `matmul`", "", large[1])
    for key, label in (
        ("8-large-{}-bfloat16", "bf16: 8 experts, top 2, hidden 4096, inner 14336"),
        ("128-small-{}-bfloat16", "bf16: 128 experts, top 8, hidden 2048, inner 768"),
        ("128-small-{}-float8_e4m3fn", "f8: those 128 experts"),
    ):
        peer, tokens = "the layer in bf16 on `_grouped_mm`", (1, 64, 512, 2048, 8192)
        add(f"moe/moe-{key}", f"MoE in {label}; {{}} token", peer, "{} tokens", *tokens)
    label = "gpt-oss-20b's MoE layer in MXFP4, {} token"
    add("mxfp4-moe/moe-clamped-{}-mxfp4", label, "ours in bf16", "{} tokens", 1, 4, 16, 64)
    cells = ([label, peer, *comparison(results[f"quant/{key}"])] for key, label, peer in rows)
    return table("Problem | Peer | Peer µs | Ours µs | Ratio", cells)


def against_cudnn(results: Results, labels: dict[str, str]) -> str:
    """`labels` is by the rows' keys."""
    rows = [results[key] for key in labels]
    rows = [row | {"ratio": row["rates"]["ours"] / row["rates"]["cuDNN"]} for row in rows]
    cells = (
        [label, rate(row, "cuDNN"), rate(row, "FlashAttention-2"), rate(row), ratio(row)]
        for label, row in zip(labels.values(), rows, strict=True)
    )
    headings = "Batch × heads × tokens × head dimension | cuDNN | FlashAttention-2 | Ours"
    return (
        f"In bf16, the geometric mean of the four shapes against cuDNN is **{mean(rows[:4])}**. "
        f"Rates are in TFLOP/s.\n\n{table(f'{headings} | Against cuDNN', cells)}"
    )


def attention(results: Results) -> str:
    long = "1×16×16384×128"
    labels = {
        "prefill/4x16x4096x128-bfloat16": "4×16×4096×128",
        "prefill/4x16x4096x128-causal-bfloat16": "the same, causal",
        "prefill/1x16x16384x128-bfloat16": long,
        "prefill/4x32x4096x64-bfloat16": "4×32×4096×64",
        "sage/1x16x16384x128-sage-int8": f"SageAttention in int8, {long}, with its preparation",
        "sage/1x16x16384x128-sage-f8": "the same in f8",
        "sage/1x16x16384x64-sage-int8": "SageAttention in int8, 1×16×16384×64",
        "sage/1x16x16384x64-sage-f8": "the same in f8",
    }
    return against_cudnn(results, {f"attention/{key}": label for key, label in labels.items()})


def attention_backward(results: Results) -> str:
    names = (row["name"] for row in complete(results, "training/attention-backward", 4))
    return against_cudnn(
        results,
        {f"training/attention-backward/{name}": times(name).replace("-", ", ") for name in names},
    )


def both_passes(results: Results) -> str:
    rows = complete(results, "training/attention", 4) + complete(results, "training/rows", 6)
    cells = (
        [
            code(("attention-" if row["section"].endswith("attention") else "") + row["name"]),
            *comparison(row),
            *(f"{row[key] / 2**20:.1f}" for key in ("peer_workspace_bytes", "workspace_bytes")),
        ]
        for row in rows
    )
    return table("Both passes | PyTorch µs | Ours µs | Ratio | PyTorch MiB | Ours MiB", cells)


def decoding(results: Results) -> str:
    row = results["attention/decode/16x32-on-8x8192x128-pages-of-16"]
    return (
        "Decoding 16 sequences of 8192 keys in pages of 16, with 32 query heads on 8 and a head "
        f"dimension of 128, takes\n{ours(row)} µs, which is {rate(row)} GB/s. {row['peer']} takes "
        f"{row['peer_us']:.1f} µs for the same keys without pages."
    )


def paged_decoding(results: Results) -> str:
    rows = complete(results, "serving/decode", 10)
    cells = ([*times(row["name"]).split("-"), *comparison(row)] for row in rows)
    return f"{headline('In paged decoding', rows)}\n\n" + table(
        "Sequences × keys | Cache | Ceiling µs | Ours µs | Ratio", cells
    )


def serving(results: Results) -> str:
    peers = {"mla": "the ceiling", "mixed": "our two calls", "fp8-prefill": "ours from bf16"}
    cells = (
        [code(f"{part}/{row['name']}"), peer, *comparison(row), rate(row) if "rates" in row else ""]
        for part, peer in peers.items()
        for row in timed(results.under(f"serving/{part}"))
    )
    return table("Problem | Peer | Peer µs | Ours µs | Ratio | TFLOP/s", cells)


def verbatim(*keys: str) -> Callable[[Results], str]:
    """The tables that hold no times."""
    return lambda results: "\n\n".join(
        table(" | ".join(results[key]["lines"][0]), results[key]["lines"][1:]) for key in keys
    )


def convolution(results: Results) -> str:
    parts = "forward", "bias-relu", "backward-data", "backward-weight"
    layers = [row["name"].removesuffix("-forward") for row in complete(results, "conv/forward", 5)]
    grid = [[results[f"conv/{part}/{layer}-{part}"] for part in parts] for layer in layers]
    cells = [
        [
            "{} → {}, {}², {}², {}".format(*re.findall(r"\d+", layer)),
            *(f"{ours(row)}, {ratio(row)}" for row in rows),
        ]
        for layer, rows in zip(layers, grid, strict=True)
    ]
    cells.append(["geometric mean", *(f"**{mean(rows)}**" for rows in zip(*grid, strict=True))])
    passes = "Forward | With bias and ReLU | Backward data | Backward weight"
    return table(f"Channels → filters, image, filter, stride | {passes}", cells)


def resnet50(results: Results) -> str:
    rows = complete(results, "conv/resnet50", 23)
    return (
        "Over the forward passes of ResNet-50's 23 distinct layers the geometric mean is "
        f"**{mean(rows)}**, and the worst {ratio(worst_first(rows)[0])}."
    )


def matrices(results: Results) -> str:
    labels = {"layer_norm": "layer norm", "rms_norm": "RMS norm", "softmax": "", "transpose": ""}
    cells = []
    for shape in ("16384x4096", "65536x768", "2048x32768"):
        for name, label in labels.items():
            ceiling = results[f"instances/matrices/{name.replace('_', '-')}-{shape}"]
            against = ratio(results[f"{name}/{name}-{shape}"])
            cells.append([times(shape), label or name, ours(ceiling), ratio(ceiling), against])
    return (
        "Over these twelve rows the geometric mean is "
        f"**{mean(complete(results, 'instances/matrices', 12))}** of the ceiling.\n\n"
    ) + table("Rows × columns | Operation | Ours µs | Of the ceiling | Against PyTorch", cells)


def bandwidth(results: Results) -> str:
    rows = complete(results, "instances/bandwidth", 13) + complete(results, "instances/odd", 3)
    cells = ([code(row["name"]), ours(row), ratio(row)] for row in rows)
    return table("Problem | Ours µs | Of the ceiling", cells)


def host(results: Results) -> str:
    cells = ([code(row["name"]), *comparison(row)] for row in timed(results.under("host")))
    return table("Call | PyTorch µs | Ours µs | Ratio", cells)


def headline(what: str, rows: list[Result]) -> str:
    worst = ratio(worst_first(rows)[0])
    return f"{what}, the geometric mean is **{mean(rows)}** and the worst row {worst}."


def models(results: Results) -> str:
    rows = timed(results.under("models"))
    trained = [row for row in rows if "training" in row["name"]]
    inferred = [row for row in rows if row not in trained]
    cells = ([code(row["name"]), *comparison(row), f"{row['share_taken']:.0%}"] for row in rows)
    return f"{headline('In inference', inferred)} {headline('In training', trained)}\n\n" + table(
        "Model | PyTorch µs | Ours µs | Ratio | On our kernels", cells
    )


def compiled(results: Results) -> str:
    rows = timed(results.under("compiled"))
    cells = ([code(row["name"]), *comparison(row)] for row in rows)
    return f"{headline('Against Inductor', rows)}\n\n" + table(
        "Compiled model | Inductor µs | Ours µs | Ratio", cells
    )


def by_part(rows: list[Result]) -> dict[str, list[Result]]:
    parts: dict[str, list[Result]] = {}
    for row in rows:
        parts.setdefault(row["section"].partition("/")[2], []).append(row)
    return parts


def summary(part: str, rows: list[Result]) -> list[str]:
    failed = sum("failed" in row for row in rows)
    count = f"{len(timed(rows))}, and {failed} failed" if failed else str(len(timed(rows)))
    if not timed(rows):
        return [code(part), count, "", "", ""]
    worst = worst_first(rows)[0]
    return [code(part), count, mean(timed(rows)), ratio(worst), code(worst["name"])]


def calls(results: Results) -> str:
    cells = (
        [*summary(model, rows), f"{sum(row['share'] for row in rows if 'missing' in row):.0%}"]
        for model, rows in by_part(results.under("calls")).items()
    )
    return table("Model | Calls | Geometric mean | Worst | Worst call | Time missing", cells)


def cliffs(results: Results) -> str:
    rows = results.under("cliffs")
    parts = (summary(*each)[:-1] for each in by_part(rows).items())
    worst = ([code(row["name"]), *comparison(row)] for row in worst_first(rows)[:WORST_CLIFFS])
    tables = [
        table("Part | Calls | Geometric mean | Worst", parts),
        table("The worst calls | PyTorch µs | Ours µs | Ratio", worst),
    ]
    return "\n\n".join(tables)


def kinds_of_calls(results: Results) -> str:
    """Each distinct call of "calls" and "cliffs" counts once."""
    rows = {row["name"]: row for part in ("calls", "cliffs") for row in results.under(part)}
    cells = []
    for kind, pattern in KINDS_OF_CALLS.items():
        matching = [row for name, row in rows.items() if re.search(pattern, name)]
        cells.append([kind, *summary(kind, matching)[1:]])
    return table("Kind | Calls | Geometric mean | Worst | Worst call", cells)


def widths(results: Results) -> str:
    parts = by_part(complete(results, "rows", 145))
    cells = (summary(*each) for each in parts.items())
    return table("Operation | Widths | Mean share of the ceiling | Least | Its width", cells)


REGIONS: dict[str, Callable[[Results], str]] = {
    "models": models,
    "compiled": compiled,
    "calls": calls,
    "cliffs": cliffs,
    "kinds": kinds_of_calls,
    "widths": widths,
    "host": host,
    "gemm-bf16": gemm_bf16,
    "gemm-others": gemm_others,
    "fused": comparisons(
        "Epilogue | PyTorch's calls, µs | Ours µs | Ratio",
        "fused",
        {
            "bias-gelu": "bias and GELU",
            "bias-residual-gelu": "bias, residual and GELU, compiled at run time",
        },
    ),
    "gemm-calls": gemm_calls,
    "overhead": listed(
        "overhead", "M×N×K and epilogue | Without it, µs | With it, µs | Share of speed"
    ),
    "gated": listed("gated", "M×2N×K, gated | PyTorch's calls, µs | Ours µs | Ratio"),
    "tf32": listed("tf32", "M×N×K in TF32 | PyTorch µs | Ours µs | Ratio"),
    "offsets": listed(
        "offsets", "Mean rows×N×K, sizes and pass | `_grouped_mm` µs | Ours µs | Ratio"
    ),
    "quant": quant,
    "attention": attention,
    "decoding": decoding,
    "accuracy": verbatim("attention/accuracy/errors", "attention/accuracy/sage-similarities"),
    "paged-decoding": paged_decoding,
    "serving": serving,
    "serving-errors": verbatim("serving/accuracy/errors"),
    "attention-backward": attention_backward,
    "both-passes": both_passes,
    "gradient-errors": verbatim("training/accuracy/errors"),
    "convolution": convolution,
    "resnet50": resnet50,
    "matrices": matrices,
    "bandwidth": bandwidth,
    "routing": comparisons(
        "Routing: 256 experts, top 8 | PyTorch's softmax, top-k and sort, µs"
        " | `topk_softmax` and `moe_sorting`, µs | Ratio",
        "routing",
        {"128-tokens": "128 tokens", "8192-tokens": "8192 tokens"},
    ),
}


def rewrite(page: str, saved: dict[str, Result]) -> tuple[str, dict[str, str]]:
    """Returns the page, and for each region that keeps its text, what the results lack."""
    kept = {}

    def region(match: re.Match[str]) -> str:
        begin, name, _, end = match.groups()
        write, results = REGIONS[name], Results(saved)
        try:
            text = write(results)
        except KeyError as error:
            kept[name] = error.args[0]
            return match[0]
        if results.cards != {CARD}:
            text += f"\n\nThese figures are from an {' and an '.join(sorted(results.cards))}."
        return f"{begin}\n{text}\n\n{end}"

    return REGION.sub(region, page), kept


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="the benchmark's JSON, to add first")
    saved: dict[str, Result] = {}
    for path in (RESULTS, *parser.parse_args().files):
        saved |= json.loads(path.read_text())
    page, kept = rewrite(PAGE.read_text(encoding="utf-8"), saved)
    RESULTS.write_text(json.dumps(saved, indent=1) + "\n")
    PAGE.write_text(page, encoding="utf-8")
    for name, lacking in kept.items():
        print(f"The region {name} keeps its text: the results lack {lacking}.", file=sys.stderr)


if __name__ == "__main__":
    main()
