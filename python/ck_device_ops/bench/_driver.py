"""Chooses rows from the command line, runs them, and saves their results."""

import argparse
import json
import re
import sys
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

import torch

from . import (
    _attention,
    _calls,
    _cliffs,
    _conv,
    _gemm,
    _host,
    _models,
    _profiler,
    _quant,
    _serving,
    _sweeps,
    _training,
    _widths,
)
from ._clocks import synchronize
from ._measure import measure
from ._profiler import Command
from ._report import report
from ._rows import (
    DEVICE,
    MissingFunctionError,
    NotInstalledError,
    Result,
    Row,
    Table,
    enclosing_sections,
)

AnyRow = Row | Table | Command


def shape(text: str) -> str:
    if not re.fullmatch(r"[1-9]\d*(x[1-9]\d*){2}", text.lower()):
        raise argparse.ArgumentTypeError(f"{text!r} is not MxNxK")
    return text.lower()


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m ck_device_ops.bench",
        description="Compares the library with its peers on the current GPU, and prints Markdown.",
    )
    add = parser.add_argument
    add("rows", nargs="*", help="globs of sections or of row names (default: all)")
    add("--list", action="store_true", help="name the rows and run nothing")
    add("--json", type=Path, metavar="FILE", help="add each result to those in this file")
    add("--resume", action="store_true", help="leave out the rows that the JSON file has")
    add("--shape", nargs="+", type=shape, default=[], metavar="MxNxK", help="more bfloat16 GEMMs")
    add("--seed", type=int, default=0, help="of the random calls in cliffs (default: 0)")
    add("--calls", type=Path, default=_calls.RECORDING, metavar="FILE", help="another recording")
    add("--profiler", type=Path, metavar="PATH", help="a ckProfiler; it adds the section instances")
    add(
        "--profiler-shape",
        nargs="+",
        type=_profiler.extra_row,
        default=[],
        metavar="MxNxK[-TYPE[-LAYOUT]]",
        help="more GEMMs for ckProfiler, by default bf16 and tn",
    )
    add(
        "--verify",
        choices=["on", "off"],
        default="on",
        help="off skips ckProfiler's references on the host; GEMMs are always checked",
    )
    return parser


def known_rows(options: argparse.Namespace) -> list[AnyRow]:
    return [
        *_gemm.ROWS,
        *_sweeps.ROWS,
        *_attention.ROWS,
        *_serving.ROWS,
        *_quant.ROWS,
        *_conv.ROWS,
        *_attention.TABLES,
        *_training.ROWS,
        *_serving.TABLES,
        *_training.TABLES,
        *_host.ROWS,
        *_calls.rows(options.calls),
        *_models.ROWS,
        *_cliffs.rows(options.seed),
        *_widths.rows(),
        *(_profiler.standard_rows() if options.profiler else []),
    ]


def key_of(row: AnyRow) -> str:
    return f"{row.section}/{row.name}"


def is_like(row: AnyRow, glob: str) -> bool:
    texts = row.name, *enclosing_sections(row.section)
    return any(text == glob or fnmatch(text.lower(), glob.lower()) for text in texts)


def choose_rows(parser: argparse.ArgumentParser, options: argparse.Namespace) -> list[AnyRow]:
    known = known_rows(options)
    extra = [*(_gemm.gemm_row("shapes", text) for text in options.shape), *options.profiler_shape]
    chosen = [] if options.rows or extra else known
    for glob in options.rows:
        matched = [row for row in known if is_like(row, glob)]
        if not matched:
            parser.error(f"no section or row is like {glob!r}; --list names them")
        chosen += matched
    return list({key_of(row): row for row in chosen + extra}.values())


def result_of(row: AnyRow, options: argparse.Namespace) -> Result:
    try:
        if isinstance(row, Command):
            return _profiler.measure(options.profiler, row, options.verify)
        torch.manual_seed(0)
        result = measure(row) if isinstance(row, Row) else {"lines": list(row.lines())}
        device = torch.cuda.get_device_name() if DEVICE == "cuda" else "the emulator"
        return result | {"device": device, "pytorch": torch.__version__}
    except MissingFunctionError as error:
        return {"missing": str(error)}
    except NotInstalledError as error:
        return {"skipped": str(error)}
    except Exception as error:  # Whatever one row raises, the others can still run.
        return {"failed": f"{type(error).__name__}: {error}"}


def save(path: Path, results: dict[str, Result]) -> None:
    """A write that fails leaves the earlier results whole."""
    draft = path.with_name(f".{path.name}.new")
    try:
        draft.write_text(json.dumps(results) + "\n")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def run_rows(rows: list[AnyRow], options: argparse.Namespace) -> Iterator[Result]:
    """Saves after every row, so that an interrupted run keeps what it measured."""
    saved = json.loads(options.json.read_text()) if options.json and options.json.exists() else {}
    for row in rows:
        if options.resume and key_of(row) in saved:
            yield saved[key_of(row)]
            continue
        result = {"section": row.section, "name": row.name, **result_of(row, options)}
        if isinstance(row, Row) and row.share is not None:
            result["share"] = row.share
        if options.json and "skipped" not in result:
            saved[key_of(row)] = result
            save(options.json.resolve(), saved)
        yield result
        if "failed" in result and not isinstance(row, Command):
            synchronize()  # Raises after a fault on the device, which would fail every later row.


def main(arguments: list[str] | None = None) -> int:
    parser = make_parser()
    options = parser.parse_args(arguments)
    sections = {glob.partition("/")[0] for glob in options.rows}
    if not options.profiler and (options.profiler_shape or "instances" in sections):
        parser.error("the section instances needs --profiler")
    rows = choose_rows(parser, options)
    if options.list:
        for row in rows:
            print(row.section, row.name, sep="\t")
        return 0
    if options.profiler and not options.profiler.is_file():
        parser.error(f"{options.profiler} does not exist")
    if not all(isinstance(row, Command) for row in rows):
        if DEVICE != "cuda" or not torch.cuda.is_available():
            sys.exit("The comparison needs a GPU, and ck_device_ops and PyTorch built for it.")
        print(f"On {torch.cuda.get_device_name()}, with PyTorch {torch.__version__}.")
    return 0 if report(run_rows(rows, options)) else 1
