"""Prints results as Markdown."""

import itertools
import statistics
from collections.abc import Iterable

from ._rows import Result, enclosing_sections

# The keys that hold the reason why a row has no ratio.
REASONS = "failed", "missing", "skipped"


def print_cells(*cells: str) -> None:
    escaped = (" ".join(cell.split()).replace("|", "\\|") for cell in cells)
    print("|", " | ".join(escaped), "|", flush=True)


def print_headings(*headings: str) -> None:
    print()
    print_cells(*headings)
    print_cells(*["---"] * len(headings))


def notes_of(result: Result) -> str:
    notes = []
    if "rates" in result:
        rates = (f"{name} {rate:.0f}" for name, rate in result["rates"].items())
        notes.append(f"{', '.join(rates)} {result['rate_unit']}")
    if "instance" in result:
        notes.append(f"`{result['instance']}`")
    if result.get("workspace_bytes", 0) >= 2**20:
        notes.append(f"{result['workspace_bytes'] / 2**20:.0f} MiB of workspace")
    if "share_taken" in result:
        notes.append(f"{result['share_taken']:.0%} of the routed operators' time is ours")
    if result.get("left_to_pytorch"):
        notes.append(f"left to PyTorch: {', '.join(result['left_to_pytorch'])}")
    return "; ".join(notes)


def print_row(result: Result) -> None:
    if "ratio" in result:
        figures = f"{result['peer_us']:.1f}", f"{result['ours_us']:.1f}", f"{result['ratio']:.3f}"
        cells = *figures, f"`{result['peer']}`", notes_of(result)
    else:
        reason = next(key for key in REASONS if key in result)
        cells = "", "", reason, result[reason], ""
    print_cells(result["section"], result["name"], *cells)


def print_summary(results: list[Result]) -> None:
    sections: dict[str, list[Result]] = {}
    for result in results:
        for section in enclosing_sections(result["section"]):
            sections.setdefault(section, []).append(result)
    print_headings("Section", "Geometric mean", "Worst", "Worst row", "Time missing", "Failed")
    for section, members in sections.items():
        cells = ["", "", ""]
        if timed := [each for each in members if "ratio" in each]:
            worst = min(timed, key=lambda each: each["ratio"])
            mean = statistics.geometric_mean(each["ratio"] for each in timed)
            cells = [f"{mean:.3f}", f"{worst['ratio']:.3f}", worst["name"]]
        is_model = members[0]["section"] == section and "share" in members[0]
        missing = sum(each.get("share", 0) for each in members if "missing" in each)
        failed = sum("failed" in each for each in members)
        print_cells(section, *cells, f"{missing:.0%}" if is_model else "", str(failed or ""))


def report(results: Iterable[Result]) -> bool:
    """Prints rows as they come, but the cliffs worst first. Returns whether none failed."""
    print("A ratio is the peer's time over ours.")
    print_headings("Section", "Problem", "Peer µs", "Ours µs", "Ratio", "Peer", "Notes")
    rows, tables = [], []
    for are_cliffs, run in itertools.groupby(results, lambda x: x["section"].startswith("cliffs/")):
        for result in sorted(run, key=lambda x: x.get("ratio", 0)) if are_cliffs else run:
            if "lines" in result:
                tables.append(result["lines"])
            else:
                rows.append(result)
                print_row(result)
    print_summary(rows)
    for headings, *lines in tables:
        print_headings(*headings)
        for line in lines:
            print_cells(*line)
    return not any("failed" in row for row in rows)
