"""The example that opens docs/serving.md."""

import re
import unittest
from pathlib import Path

from support import EMULATED
from torch_support import torch

PAGE = Path(__file__).resolve().parents[2] / "docs/serving.md"


class ServingExampleTest(unittest.TestCase):
    def test_runs_and_attends_to_the_whole_cache(self):
        source = re.search(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.S)[1]
        if EMULATED:  # It has no graphs, and is slow.
            source = source.replace('"cuda"', '"cpu"').replace("32, 8, 128,", "2, 1, 16,")
            source = re.sub(r"graph = .*\n.*\n.*\n", "", source)
            source = source.replace("graph.replay()", "out = step(qkv, one_each)")
        names = {}
        exec(source, names)

        self.assertEqual(names["lengths"].tolist(), [120, 50, 790])
        cache, queries = names["cache"].double() * 0.02, names["qkv"][:, : names["heads"], None]
        for i, length in enumerate(names["lengths"]):
            k, v = cache[:, names["table"][i]].transpose(1, 2).flatten(2, 3)[:, :, :length]
            expected = torch.nn.functional.scaled_dot_product_attention(
                queries[i].double(), k, v, enable_gqa=True
            )
            found = names["out"][i].double()
            torch.testing.assert_close(found, expected[:, 0], rtol=0.02, atol=0.005)
