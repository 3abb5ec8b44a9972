"""The tests follow docs/fleet.md to the letter, with the operator's server on loopback."""

import re

from tests.rig.programs import ROOT


def from_the_manual(words):
    blocks = re.findall(r"(?ms)^```\w*\n(.*?)^```", (ROOT / "docs/fleet.md").read_text())
    return next(block for block in blocks if words in block).replace("fleet.example.org", "localhost")
