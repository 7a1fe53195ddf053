import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
MAY_IMPORT = {
    "fedmq": {"broker", "coordinator", "edge_agent", "fedmq_core"},
    "coordinator": {"fedmq_core"},
    "edge_agent": {"fedmq_core", "firmware_profiles"},
    "broker": {"fedmq_core"},
    "fedmq_core": set(),
    "firmware_profiles": set(),
}


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_point_one_way(package):
    imported = set()
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                imported.add(node.module.split(".")[0])
            elif isinstance(node, ast.Import):
                imported |= {alias.name.split(".")[0] for alias in node.names}
    assert imported & set(MAY_IMPORT) <= MAY_IMPORT[package] | {package}
