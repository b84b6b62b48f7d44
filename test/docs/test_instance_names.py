"""Each instance that the README and docs/ name is in one of the builds that CK_PROFILERS lists.

No one build has them all, so script/check_instance_names runs this.
"""

import json
import os
import re
import subprocess
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
LISTED = [
    instance
    for profiler in os.environ["CK_PROFILERS"].split(os.pathsep)
    for instance in json.loads(subprocess.check_output([profiler, "list", "--automatic", "--json"]))
]


def names_in(text):
    """Words with an operation's name, and then a tile or the ending of an instance without one.

    Globs and placeholders, as in `gemm_f16_tn_64x64x32_*` and `..._rtc_<hash>`, are no names.
    """
    operations = "|".join({instance["operation"] for instance in LISTED})
    ending = r"\d+x\d+\w*|auto|general|strided|direct|as_gemm|via_channels_last"
    ending += "|transpose_unaligned|gather|scatter|small_groups|zero_filled|straddling"
    return re.findall(rf"\b(?:{operations})_(?:\w+_)?(?:{ending})\b(?![*<])", text)


class InstanceNames(unittest.TestCase):
    def test_every_name_would_be_noticed(self):
        names = [instance["name"] for instance in LISTED]
        self.assertEqual(names_in(" ".join(names)), names)

    def test_all_that_the_pages_show_exist(self):
        known = {instance["name"] for instance in LISTED}
        for page in PAGES:
            with self.subTest(page.name):
                self.assertEqual(set(names_in(page.read_text(encoding="utf-8"))) - known, set())


if __name__ == "__main__":
    unittest.main()
