"""The package keeps the shape that docs/architecture.md describes."""

import ast
import re
from collections import Counter

from .support import ROOT

PACKAGE = ROOT / "fastsparse"
MODULES = {path.relative_to(PACKAGE).with_suffix("").parts: path for path in PACKAGE.rglob("*.py")}
ENTRY_POINTS = {"__init__", "__main__"}


def layers():
    """The depth of each package and top-level module, from the guide's table."""
    section = (ROOT / "docs/architecture.md").read_text().split("## The layers")[1].split("\n## ")[0]
    rows = [line.split("|")[1] for line in section.splitlines() if line.startswith("| `")]
    return {name: depth for depth, row in enumerate(rows) for name in re.findall(r"`(\w+)(?:/|\.py)`", row)}


def imported_by(module):
    for node in ast.walk(ast.parse(MODULES[module].read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = (*module[: -node.level], *(node.module.split(".") if node.module else ()))
            yield from ((*base, alias.name)[0] for alias in node.names if alias.name != "__version__")
        elif isinstance(node, ast.Import | ast.ImportFrom):
            assert "fastsparse" not in ast.unparse(node), f"{module} must import the package's modules relatively"


def test_imports_point_down():
    depth = layers()
    assert set(depth) == {module[0] for module in MODULES} - ENTRY_POINTS
    imports = {(module, other) for module in MODULES if module[0] in depth for other in imported_by(module)}
    upward = [(module, other) for module, other in imports if other != module[0] and depth[other] <= depth[module[0]]]
    assert len(imports) > 100 and not upward


def test_no_two_public_classes_share_a_name():
    classes = (node for path in MODULES.values() for node in ast.parse(path.read_text()).body)
    names = Counter(node.name for node in classes if isinstance(node, ast.ClassDef) and node.name[0] != "_")
    assert names and not [name for name, count in names.items() if count > 1]


def test_only_descriptors_hand_out_addresses():
    outside = [path for module, path in MODULES.items() if module[:2] != ("kernels", "runtime")]
    assert not [path for path in outside if re.search(r"\baddress\(|\.ctypes\b", path.read_text())]
