"""The trees in the page on the design: each folder is there, and imports only from those above it."""

import re

import pytest

from harness.processes import ROOT

TREES = re.findall(r"(?m)^(\S+/src/\S*)\n((?:  .*\n)+)", (ROOT / "docs/design.md").read_text())


def test_the_page_has_its_three_trees():
    assert [root for root, _ in TREES] == ["shared/core/src/ledger/", "shared/engine/src/", "cli/src/"]


@pytest.mark.parametrize(("root", "tree"), TREES, ids=[root for root, _ in TREES])
def test_a_folder_imports_only_from_those_above_it(root, tree):
    folders = re.findall(r"(?m)^  (\w+)/", tree)
    there = {path.name for path in (ROOT / root).iterdir() if path.is_dir()} - {"tests", "arguments"}
    assert set(folders) == there
    prefix = "ledger::" if "ledger" in root else ""
    for place, folder in enumerate(folders):
        for file in (ROOT / root / folder).rglob("*.rs"):
            used = {path for use in re.findall(r"(?m)^use crate::([^;]+);", file.read_text()) for path in paths(use)}
            below = [
                path for path in used for other in folders[place + 1 :] if f"{path}::".startswith(f"{prefix}{other}::")
            ]
            assert not below, file


def paths(use):
    """Each path that a `use` with nested braces names."""
    heads, last = [], ""
    for token in re.findall(r"[\w:]+|[{}]", use):
        if token == "{":
            heads.append(last)
        elif token == "}":
            heads.pop()
        elif token.endswith("::"):
            last = token
        else:
            yield "".join(heads) + token
