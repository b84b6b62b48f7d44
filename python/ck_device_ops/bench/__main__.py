"""Compares each function with PyTorch on the current GPU, and prints Markdown."""

import argparse
import re
import statistics
import sys
from fnmatch import fnmatch
from typing import TYPE_CHECKING

from .. import build_info

if TYPE_CHECKING:  # The other modules need PyTorch.
    from ._rows import Row, Table

FAILURES = RuntimeError, TypeError, ValueError


def print_cells(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_headings(*headings: str) -> None:
    print()
    print_cells(*headings)
    print_cells(*["---"] * len(headings))


def print_times(rows: "list[Row]") -> bool:
    """Returns whether every row ran, and gave the right result."""
    from ._measure import measure

    print("A ratio is PyTorch's time over ours.")
    print_headings("Section", "Problem", "PyTorch µs", "Ours µs", "Ratio", "Peer", "Rates")
    ratios: dict[str, list[float]] = {}
    for row in rows:
        try:
            timing = measure(row)
        except FAILURES as error:
            print_cells(row.section, row.name, "", "", "failed", " ".join(str(error).split()), "")
            continue
        ratios.setdefault(row.section, []).append(timing.ratio)
        figures = f"{timing.peer:.1f}", f"{timing.ours:.1f}", f"{timing.ratio:.3f}"
        rates = timing.rates(*row.work) if row.work else ""
        print_cells(row.section, row.name, *figures, f"`{timing.peer_name}`", rates)

    print_headings("Section", "Geometric mean", "Worst")
    for section, values in ratios.items():
        print_cells(section, f"{statistics.geometric_mean(values):.3f}", f"{min(values):.3f}")
    return sum(map(len, ratios.values())) == len(rows)


def print_table(table: "Table") -> bool:
    lines = table.lines()
    print_headings(*next(lines))
    try:
        for line in lines:
            print_cells(*line)
    except FAILURES as error:
        print_cells("failed", " ".join(str(error).split()))
        return False
    return True


def is_like(row: "Row | Table", glob: str) -> bool:
    """The section "a/b" is a part of "a"."""
    return any(fnmatch(text, glob) for text in (row.name, row.section, row.section.split("/")[0]))


def shape(text: str) -> str:
    if not re.fullmatch(r"[1-9]\d*(x[1-9]\d*){2}", text.lower()):
        raise argparse.ArgumentTypeError(f"{text!r} is not MxNxK")
    return text.lower()


def main() -> int:
    parser = argparse.ArgumentParser("python -m ck_device_ops.bench", description=__doc__)
    parser.add_argument("rows", nargs="*", help="globs of sections or of row names (default: all)")
    parser.add_argument("--list", action="store_true", help="name the rows and run nothing")
    parser.add_argument(
        "--shape",
        nargs="+",
        type=shape,
        default=[],
        metavar="MxNxK",
        help="more rows of bfloat16 GEMMs",
    )
    options = parser.parse_args()
    try:
        import torch
    except ImportError as error:
        sys.exit(f"The comparison needs PyTorch: {error}")
    from . import _attention, _conv, _gemm, _quant, _rows, _sweeps

    known: list[Row | Table] = [
        *_gemm.ROWS,
        *_sweeps.ROWS,
        *_attention.ROWS,
        *_quant.ROWS,
        *_conv.ROWS,
        *_attention.TABLES,
    ]
    chosen = [] if options.rows or options.shape else known
    for glob in options.rows:
        matched = [row for row in known if is_like(row, glob)]
        if not matched:
            parser.error(f"no section or row is like {glob!r}; --list names them")
        chosen += [row for row in matched if row not in chosen]
    chosen = [*chosen, *(_gemm.gemm_row("shapes", text) for text in options.shape)]
    if options.list:
        for row in chosen:
            print(row.section, row.name, sep="\t")
        return 0
    if build_info().platform == "emu" or not torch.cuda.is_available():
        sys.exit("The comparison needs a GPU, and a build of ck_device_ops and of PyTorch for it.")

    torch.manual_seed(0)
    print(f"On {torch.cuda.get_device_name()}, with PyTorch {torch.__version__}.")
    rows = [row for row in chosen if isinstance(row, _rows.Row)]
    passed = [print_times(rows)] if rows else []
    passed += [print_table(table) for table in chosen if isinstance(table, _rows.Table)]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
