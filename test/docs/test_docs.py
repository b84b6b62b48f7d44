"""The examples and links of the README and docs/, against the build that CK_BUILD_DIR names."""

import ast
import functools
import json
import os
import re
import shlex
import subprocess
import tempfile
import unittest
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import performance_tables
import plot_ratios

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["CK_BUILD_DIR"]).resolve()
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)

# The blocks that hold a line with no check, each by its page and a piece of its text. Their other
# lines are checked.
UNCHECKED = {
    "it builds or installs the library, which takes minutes": [
        ("README.md", "script/test"),
        ("README.md", "cmake --install"),
        ("building.md", "script/test"),
        ("building.md", "cmake --preset amd -DGPU_TARGETS"),
        ("building.md", "script/build_report"),
        ("building.md", "script/build_checked"),
        ("ck-interface.md", "cmake --install"),
        ("emulator.md", "CK_EMU_SEED"),
        ("emulator.md", "-fsanitize"),
        ("emulator.md", "test_bank_conflicts"),
        ("extending.md", "cmake --preset"),
        ("performance.md", "cmake --preset"),
    ],
    "it needs an installation; test_ck_package builds such clients": [
        ("README.md", "find_package"),
        ("ck-interface.md", "find_package(composable_kernel REQUIRED)"),
        ("ck-interface.md", "COMPONENTS kernels"),
    ],
    "it builds the library; script/check_packages tries these routes": [
        ("building.md", "FetchContent"),
        ("python.md", "pip install .\n"),
        ("python.md", "CK_PRESET=nvidia pip"),
        ("python.md", "pip wheel"),
    ],
    "it needs PyTorch and a GPU": [
        ("performance.md", "bench models"),
        ("performance.md", "bench compiled"),
        ("performance.md", "bench training"),
        ("performance.md", "bench calls"),
        ("performance.md", "bench rows"),
        ("performance.md", "bench tf32"),
        ("performance.md", "bench cliffs"),
        ("performance.md", "bench host"),
        ("performance.md", "bench overhead"),
        ("performance.md", "bench quant"),
        ("performance.md", "bench attention"),
        ("performance.md", "bench serving"),
        ("performance.md", "bench conv"),
        ("performance.md", "bench layer_norm"),
        ("performance.md", "bench --json"),
        ("performance.md", "bench.record"),
        ("performance.md", "llama_layer.py"),
        ("profiler.md", "ck_device_ops.bench"),
        ("python-reference.md", "ck_device_ops.bench"),
    ],
    "it needs an NVIDIA build": [
        ("building.md", "script/exports"),
        ("building.md", "compute-sanitizer"),
        ("selection.md", "time_instances"),
    ],
    "it downloads a toolchain": [("building.md", "script/toolchain")],
    "it compiles for AMD; test_issue_bound runs it": [("building.md", "script/issue_bound")],
    "it runs the reader's program": [("selection.md", "./model")],
    "it is output": [("profiler.md", "FAILED")],
}


class Block(NamedTuple):
    page: Path
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page.relative_to(ROOT)}:{self.line}"

    def has(self, page, text):
        return self.page.name == page and text in self.text


def read(path):
    return path.read_text(encoding="utf-8")


BLOCKS = [
    Block(page, match.string.count("\n", 0, match.start()) + 2, *match.groups())
    for page in PAGES
    for match in FENCE.finditer(read(page))
]


def blocks_in(*languages):
    blocks = [block for block in BLOCKS if block.language in languages]
    assert blocks, f"no block is in {languages}"
    return blocks


def commands_of(block):
    """The words of each line, without comments, variables, pipes and redirections."""
    for line in block.text.replace("\\\n", " ").splitlines():
        line = re.sub(r"^(\w+=\S+ +)+", "", re.split(r" [#|>]", line)[0])
        if words := shlex.split(line):
            yield words


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_program(self, *words, **variables):
        environment = {name: value for name, value in os.environ.items() if name[:3] != "CK_"}
        return subprocess.run(
            words, cwd=self.folder, env=environment | variables, capture_output=True, text=True
        )

    def assert_runs(self, *words, **variables):
        result = self.run_program(*words, **variables)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result.stdout


class Coverage(unittest.TestCase):
    def test_every_fence_is_read(self):
        for page in PAGES:
            self.assertNotRegex(FENCE.sub("", read(page)), "```|~~~", page.name)

    def test_just_the_blocks_without_a_check_are_listed(self):
        def is_checked(block):
            if block.language in Commands.LANGUAGES:
                return all(words[0] in Commands.PROGRAMS for words in commands_of(block))
            return block.language in ("cpp", "python", "csv", "json")

        unchecked = [block for block in BLOCKS if not is_checked(block)]
        listed = []
        for entry in (entry for entries in UNCHECKED.values() for entry in entries):
            found = [str(block) for block in unchecked if block.has(*entry)]
            self.assertEqual(len(found), 1, f"{entry} must name one unchecked block: {found}")
            listed += found
        self.assertCountEqual(listed, map(str, unchecked))


class Cpp(Case):
    VARIABLES = """
        void *a, *b, *c, *q, *v, *w, *x, *y, *out, *bias, *gamma, *scale, *workspace;
        void *row_scales, *column_scales;
        int m, n, k, batch, rows, tokens;
        hipStream_t stream;
    """
    # What a block assumes beyond those, by its page and a piece of its text.
    ASSUMED = {
        ("attention.md", "AttentionProblem"): "void *k, *lse, *dout, *dq, *dk, *dv;",
        ("ck-interface.md", "MakeProblemArgument"): """
            using namespace ck::tensor_operation::device;
            using namespace ck::tensor_operation::device::instance;""",
        ("epilogues.md", "gemm.epilogue"): "ck::GemmProblem gemm; ck::InputTensor residual;",
        ("epilogues.md", "gemm.gate"): "ck::GemmProblem gemm;",
        ("gemm.md", "why_unsupported"): """
            ck::GemmProblem problem;
            ck::DataType kF16;
            ck::MatrixLayout kRows, kColumns;""",
        ("gemm.md", "preshuffle_weights"): """
            ck::GemmProblem problem;
            constexpr auto kF16 = ck::DataType::f16;""",
        ("selection.md", "ck::prepare"): "ck::GemmProblem problem;",
    }

    def assert_compiles(self, source, *flags):
        path = self.folder / "examples.cpp"
        path.write_text(source, encoding="utf-8")
        folders = ROOT / "include", BUILD / "include", ROOT / "library/platform/emu/include"
        includes = [f"-I{folder}" for folder in folders]
        self.assert_runs(os.environ["CK_CXX"], "-fsyntax-only", *includes, *flags, path)

    @staticmethod
    def located(block):
        """Its text without includes, such that errors name the page and the line."""
        return f'\n#line {block.line} "{block.page}"\n' + re.sub("#include.*", "", block.text)

    def as_functions(self, blocks, *headers):
        headers += tuple(h for block in blocks for h in re.findall('#include "(.*)"', block.text))
        source = "".join(f'#include "{header}"\n' for header in dict.fromkeys(headers))
        source += f"namespace examples {{{self.VARIABLES}"
        for number, block in enumerate(blocks):
            assumed = "".join(code for key, code in self.ASSUMED.items() if block.has(*key))
            source += f"void example_{number}() {{{assumed}{self.located(block)}}}\n"
        return source + "}\n"

    @staticmethod
    def kind_of(block):
        if block.page.name in ("README.md", "ck-interface.md"):
            return "ck"
        if "CK_TILE_DEVICE" in block.text:
            return "device"
        return "row" if block.text.startswith("Row{") else "native"

    def blocks(self, kind):
        blocks = [block for block in blocks_in("cpp") if self.kind_of(block) == kind]
        self.assertTrue(blocks)
        return blocks

    def test_cks_interface_compiles_as_cpp17(self):
        self.assert_compiles(self.as_functions(self.blocks("ck")), "-std=c++17", "-pedantic-errors")

    def test_the_native_api_compiles(self):
        named = "ck/library/tensor_operation_instance/gpu/named_gemms.hpp"
        self.assert_compiles(self.as_functions(self.blocks("native"), named), "-std=c++20")

    def test_device_code_and_rows_of_instances_compile(self):
        source = """
            #include "ck_tile/host/kernel_launch.hpp"
            #include "ck_tile/ops/epilogue.hpp"
            #include "ops/gemm/instances/configs.hpp"
        """
        for number, block in enumerate(self.blocks("device")):
            # Its first paragraph is at namespace scope, and the rest in a function.
            body = self.located(block).replace("};\n\n", "};\nvoid example() {\n", 1)
            source += f"""namespace example_{number} {{
                using namespace ck_tile;
                constexpr GemmSpec kSpec{{
                    {{DataType::f32}}, Access::any, Access::any, {{.tile = {{64, 64, 32}}}}}};
                const float* bias;
                GemmArgs gemm_args;
                int blocks;
                {body}}}}}
            """
        rows = "".join(map(self.located, self.blocks("row")))
        source += f"namespace ck::gemm {{ constexpr std::array kExamples{{{rows}}}; }}\n"
        flags = f"-I{ROOT}/library", f"-I{BUILD}/library", *os.environ["CK_KERNEL_FLAGS"].split()
        self.assert_compiles(source, "-std=c++20", *flags)


class Commands(Case):
    LANGUAGES = "sh", ""
    PROGRAMS = "ckProfiler", "script/profile"
    PROFILER = BUILD / "bin/ckProfiler"
    # The reader adds this instance.
    ABSENT = "64x128x64"

    def assert_stops(self, arguments, message):
        self.assertIn(message, self.run_program(self.PROFILER, *arguments).stderr)

    def check_profiler(self, arguments):
        if "--instance" in arguments:
            at = arguments.index("--instance")
            pattern, arguments = arguments[at + 1], arguments[:at] + arguments[at + 2 :]
            names = [each["name"] for each in self.listed()]
            found = any(pattern in name or fnmatch(name, pattern) for name in names)
            self.assertTrue(found or pattern == self.ABSENT, f"no instance matches {pattern}")

        if not arguments or {"list", "--version", "--help", "--list-instances"} & set(arguments):
            self.assert_runs(self.PROFILER, *arguments)
        elif arguments[0] == "tune":
            self.assert_stops(arguments, f"cannot read {arguments[1]}")
        elif {"selftest", "--peer", "--epilogue"} & set(arguments):
            # --explain refuses the first two, and compiles kernels for the last. A filter is
            # applied once the problem has been read.
            self.assert_stops([*arguments, "--instance", "nothing"], "matches no instance")
        else:
            others = [word for word in arguments if word != "--explain"]
            self.assertIn("<- selected", self.assert_runs(self.PROFILER, *others, "--explain"))

    def listed(self):
        return json.loads(self.assert_runs(self.PROFILER, "list", "--automatic", "--json"))

    def test_are_accepted(self):
        for block in blocks_in(*self.LANGUAGES):
            for program, *arguments in commands_of(block):
                with self.subTest(block=str(block), command=shlex.join([program, *arguments])):
                    if program in self.PROGRAMS:
                        self.check_profiler(arguments)

    def test_tables_of_shapes_are_read(self):
        for block in blocks_in("csv"):
            # A bad last row stops tune before it times anything, and it lists all bad rows.
            (self.folder / "shapes.csv").write_text(block.text + "bad,x,1,1\n")
            errors = self.run_program(self.PROFILER, "tune", "shapes.csv", "-o", "t.json").stderr
            last = str(block.text.count("\n") + 1)
            self.assertEqual(re.findall(r"shapes\.csv:(\d+)", errors), [last], errors)

    def test_tuning_files_are_read(self):
        for block in blocks_in("json"):
            (self.folder / "tuning.json").write_text(block.text)
            for entry in json.loads(block.text)["entries"]:
                command = self.PROFILER, *entry["problem"].split(), "--explain", "--json"
                [report] = json.loads(self.assert_runs(*command, CK_TUNING_FILE="tuning.json"))
                self.assertEqual(report["problem"], entry["problem"])
                self.assertIn(entry["instance"], [each["name"] for each in report["instances"]])


@functools.cache
def definitions_in(package):
    """What a package exports, from its source: importing ck_device_ops.torch takes PyTorch."""
    path = ROOT / "python" / package.replace(".", "/")
    source = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    found = {}
    for statement in ast.parse(read(source)).body:
        if hasattr(statement, "name"):
            found[statement.name] = statement
        elif path.is_dir() and getattr(statement, "level", 0) == 1 and statement.module:
            defined = definitions_in(f"{package}.{statement.module}")
            names = {alias.name for alias in statement.names} & defined.keys()
            found |= {name: defined[name] for name in names}
    return found


def stub_of(function):
    """A function with the same parameters, which does nothing."""
    parameters = ast.parse(ast.unparse(function)).body[0].args
    for node in ast.walk(parameters):
        if isinstance(node, ast.arg):
            node.annotation = None
    return eval(f"lambda {ast.unparse(parameters)}: None")


class Python(unittest.TestCase):
    def definition(self, node):
        """The package's function or class that an expression names, if it names one."""
        pattern = r"(?:ck|ck_device_ops)(\.torch)?\.(?!torch$)(\w+)"
        if not (match := re.fullmatch(pattern, ast.unparse(node))):
            return None
        definitions = definitions_in("ck_device_ops" + (match[1] or ""))
        self.assertIn(match[2], list(definitions))
        return definitions[match[2]]

    def test_compiles_and_fits_the_signatures(self):
        for block in blocks_in("python"):
            with self.subTest(block=str(block)):
                compile(block.text, str(block), "exec")
                nodes = list(ast.walk(ast.parse(block.text)))
                named = [self.definition(n) for n in nodes if isinstance(n, ast.Attribute)]
                self.assertTrue(any(named), "it uses nothing of the package")
                for call in (node for node in nodes if isinstance(node, ast.Call)):
                    if isinstance(function := self.definition(call.func), ast.FunctionDef):
                        stub_of(function)(
                            *call.args, **{k.arg: k.value for k in call.keywords if k.arg}
                        )


def prose_of(page):
    return FENCE.sub("", read(page))


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


class References(unittest.TestCase):
    def test_links_resolve(self):
        for page in PAGES:
            for link in re.findall(r"\]\((?!https?:)(.*?)\)", re.sub("`.*?`", "", prose_of(page))):
                with self.subTest(page=page.name, link=link):
                    path, _, anchor = link.partition("#")
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors_of(target))

    def test_paths_exist(self):
        folders = "calibration|client_example|cmake|include|library|profiler|python|script|test"
        for page in PAGES:
            for path in re.findall(rf"(?<![\w/])((?:{folders})/[\w./]*\w)", read(page)):
                with self.subTest(page=page.name, path=path):
                    # A path may go on with a glob, or with alternatives in braces.
                    self.assertTrue(any(ROOT.glob(path + "*")))

    def test_the_readme_lists_every_page(self):
        table = read(PAGES[0]).partition("## Documentation")[2]
        listed = re.findall(r"\(docs/(.*?)\)", table)
        self.assertCountEqual(listed, [page.name for page in PAGES[1:]])

    def test_the_tables_show_the_results(self):
        page, saved = read(performance_tables.PAGE), json.loads(read(performance_tables.RESULTS))
        self.assertEqual(page, performance_tables.rewrite(page, saved)[0], "run script/plot")

    def test_the_plot_shows_the_tables(self):
        drawn = ElementTree.parse(ROOT / "docs/performance.svg").findtext(".//{*}description")
        tables = plot_ratios.describe(plot_ratios.read_ratios(read(plot_ratios.PAGE)))
        self.assertEqual(drawn, tables, "run script/plot")


if __name__ == "__main__":
    unittest.main()
