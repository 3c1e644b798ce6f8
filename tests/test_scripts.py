import ast
import importlib
import pkgutil
from pathlib import Path

import pytest

SCRIPTS = sorted(Path(__file__).parents[1].glob("scripts/*/*.py"))


@pytest.fixture(autouse=True)
def script_folders(monkeypatch):
    for folder in {script.parent for script in SCRIPTS}:
        monkeypatch.syspath_prepend(folder)


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_a_script_and_its_local_imports_from_askwho_resolve(script):
    assert Path(importlib.import_module(script.stem).__file__) == script
    for node in ast.walk(ast.parse(script.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("askwho"):
            for alias in node.names:
                pkgutil.resolve_name(f"{node.module}.{alias.name}")


def test_the_constants_that_scripts_patch_exist():
    shortcuts = importlib.import_module("shortcuts")
    names = [name for constants in shortcuts.variants(100).values() for name in constants]
    for name in names:
        assert isinstance(pkgutil.resolve_name(name), int), name
