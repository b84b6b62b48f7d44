"""Plots every ratio to a peer that the tables of docs/performance.md hold. script/plot runs it."""

import re
from collections.abc import Iterator
from pathlib import Path

from performance_tables import PAGE

# A line of the plot takes the cells whose "section|table|row|column" is the first to match. A table
# goes by its first heading.
LINES = {
    "compiled models · Inductor": r"^Whole models\|Compiled",
    "whole models under the switch · PyTorch": r"^Whole models",
    "the models' calls, each model's mean · PyTorch": r"^The models' calls.*\|Geometric mean$",
    "each model's worst call · PyTorch": r"^The models' calls",
    "cliffs, each part's mean · PyTorch": r"^Cliffs.*\|Geometric mean$",
    "each part's worst call · PyTorch": r"^Cliffs",
    "host time of a call · PyTorch": r"^Host time",
    "GEMM in bf16 · cuBLASLt": r"^GEMM\|M×N×K\|",
    "GEMM in TF32 · PyTorch": r"^GEMM\|M×N×K in TF32",
    "groups with offsets · PyTorch": r"^GEMM\|Mean rows",
    "other GEMMs, batches, groups · cuBLAS(Lt)": r"^GEMM",
    "fused GEMM · PyTorch": r"^Fused",
    "scaled f8 GEMM · PyTorch": r"^Scaled.*\|f8",
    "int4 weights · PyTorch in bf16": r"^Scaled.*\|int4",
    "fp4 weights · PyTorch in bf16": r"^Scaled.*\|(MX|NV)FP4",
    "MoE layer in MXFP4 · ours in bf16": r"^Scaled.*\|gpt-oss",
    "2:4 sparse GEMM · PyTorch, dense": r"^Scaled.*\|2:4",
    "MoE layer in bf16 and f8 · PyTorch in bf16": r"^Scaled.*\|MoE",
    "attention · cuDNN": r"^Attention.*\|\d+×",
    "SageAttention · cuDNN in bf16": r"^Attention.*\|Sage",
    "paged decoding and MLA · the ceiling": r"^Serving\|(Sequences|Problem\|`mla)",
    "mixed batch · our two calls": r"^Serving.*\|`mixed",
    "prefill from fp8 · ours from bf16": r"^Serving",
    "attention backward · cuDNN": r"^Training\|Batch",
    "attention, both passes · cuDNN": r"^Training.*\|`?attention",
    "norms and cross entropy, both passes · PyTorch": r"^Training",
    "convolution, forward · cuDNN": r"^Convolution\|Channels.*\|Forward",
    "with bias and ReLU · cuDNN, then ReLU": r"^Convolution\|Channels.*\|With",
    "backward · cuDNN": r"^Convolution\|Channels",
    "Llama-3-8B layer · eager PyTorch": r"^A decoder",
    "norms, softmax, transpose · PyTorch": r"^Norms.*\|Rows",
    "MoE routing · PyTorch": r"^Norms.*\|Routing",
}
RATIO_COLUMN = re.compile(r"Ratio|Against |Forward|With bias|Backward|Geometric mean|Worst$")
# The tables and rows that repeat others.
REPEATS = {"The worst calls", "geometric mean", "Section", "Kind"}


def ratio_cells(page: str) -> Iterator[tuple[str, str]]:
    """Each cell's place, as LINES matches it, and its ratios."""
    for section in page.split("\n## ")[1:]:
        title = section.partition("\n")[0]
        for table in re.findall(r"(?:^\|.*\n)+", section, re.M):
            headings, _, *rows = (
                [cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()
            )
            name = ""
            for row in rows:
                if row[0] and not row[0].startswith("the same"):
                    name = row[0]
                for heading, cell in zip(headings, row, strict=True):
                    if RATIO_COLUMN.match(heading) and not {headings[0], name} & REPEATS:
                        # A convolution's cell starts with our time.
                        ratios = cell.partition(",")[2] if title == "Convolution" else cell
                        yield f"{title}|{headings[0]}|{name}|{heading}", ratios


def read_ratios(page: str) -> dict[str, list[str]]:
    """Each line's ratios, as the page writes them, in ascending order."""
    lines: dict[str, list[str]] = {label: [] for label in LINES}
    for place, cell in ratio_cells(page):
        label = next((label for label in LINES if re.search(LINES[label], place)), None)
        if label is None:
            raise ValueError(f"no line of the plot takes the ratio in {place}")
        lines[label] += cell.replace(",", " ").split()
    return {label: sorted(ratios, key=float) for label, ratios in lines.items() if ratios}


def describe(lines: dict[str, list[str]]) -> str:
    """The plot in words. The file holds them, so that a test can tell when it is stale."""
    return "; ".join(f"{label}: {' '.join(ratios)}" for label, ratios in lines.items())


def draw(lines: dict[str, list[str]], path: Path) -> None:
    import matplotlib.pyplot as plt  # type: ignore[import-not-found]

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})
    figure, axes = plt.subplots(figsize=(9, 0.8 + 0.3 * len(lines)), layout="constrained")
    for y, texts in enumerate(lines.values()):
        ratios = [float(text) for text in texts]
        colours = ["#0072b2" if ratio >= 1 else "#d55e00" for ratio in ratios]
        axes.scatter(ratios, [y] * len(ratios), c=colours, alpha=0.7, linewidths=0, zorder=3)
        span = texts[0] if len(texts) == 1 else f"{texts[0]} to {texts[-1]}"
        axes.text(1.01, y, span, va="center", transform=axes.get_yaxis_transform())
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xscale("log")
    axes.margins(x=0.05, y=0.04)
    axes.set_xticks([1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 8], ["1/8", "1/4", "1/2", "1", "2", "4", "8"])
    axes.minorticks_off()
    axes.set_yticks(range(len(lines)), [label.replace(" · ", "  vs  ") for label in lines])
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.grid(color="#e8e8e8")
    axes.spines[:].set_visible(False)
    axes.set_xlabel("The peer's time over ours. Left of 1 we are slower, and right of it faster")
    axes.set_title("Speed on an NVIDIA H100: a dot for each measured problem")
    figure.savefig(path, metadata={"Description": describe(lines), "Date": None, "Creator": None})


if __name__ == "__main__":
    draw(read_ratios(PAGE.read_text(encoding="utf-8")), PAGE.with_suffix(".svg"))
