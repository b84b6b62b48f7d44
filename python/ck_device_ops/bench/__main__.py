"""Compares each function with PyTorch on the current GPU, and prints Markdown."""

import argparse
import re
import statistics
import sys
from fnmatch import fnmatch

from .. import build_info


def print_cells(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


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
    except ImportError:
        sys.exit("The comparison needs PyTorch.")
    from . import _rows, _sweeps
    from ._measure import MismatchError, measure

    known = _rows.ROWS + _sweeps.ROWS
    rows = [] if options.rows or options.shape else known
    for glob in options.rows:
        matched = [row for row in known if fnmatch(row.section, glob) or fnmatch(row.name, glob)]
        if not matched:
            parser.error(f"no section or row is like {glob!r}; --list names them")
        rows += [row for row in matched if row not in rows]
    rows = [*rows, *(_rows.gemm_row("shapes", text) for text in options.shape)]
    if options.list:
        for row in rows:
            print(row.section, row.name, sep="\t")
        return 0
    if build_info().platform == "emu" or not torch.cuda.is_available():
        sys.exit("The comparison needs a GPU, and a build of ck_device_ops and of PyTorch for it.")

    torch.manual_seed(0)
    print(f"On {torch.cuda.get_device_name()}, with PyTorch {torch.__version__}.", end=" ")
    print("A ratio is PyTorch's time over ours.\n")
    print_cells("Section", "Problem", "PyTorch µs", "Ours µs", "Ratio", "Peer")
    print_cells(*["---"] * 6)
    ratios: dict[str, list[float]] = {}
    for row in rows:
        try:
            timing = measure(row)
        except (MismatchError, RuntimeError, TypeError) as error:
            print_cells(row.section, row.name, "", "", "failed", " ".join(str(error).split()))
            continue
        ratios.setdefault(row.section, []).append(timing.ratio)
        figures = f"{timing.peer:.1f}", f"{timing.ours:.1f}", f"{timing.ratio:.3f}"
        print_cells(row.section, row.name, *figures, f"`{timing.peer_name}`")

    print()
    print_cells("Section", "Geometric mean", "Worst")
    print_cells(*["---"] * 3)
    for section, values in ratios.items():
        print_cells(section, f"{statistics.geometric_mean(values):.3f}", f"{min(values):.3f}")
    return 0 if sum(map(len, ratios.values())) == len(rows) else 1


if __name__ == "__main__":
    sys.exit(main())
