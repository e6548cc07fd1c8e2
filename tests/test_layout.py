"""The shape of the project: who may import whom, and what a running agent loads."""

import ast
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BELOW_AGENT = {"records", "consensus", "identity", "transport", "perception"}
MAY_IMPORT = {
    "records": set(),
    "consensus": {"records"},
    "identity": {"records"},
    "transport": {"records"},
    "perception": {"records", "consensus"},
    "agent": BELOW_AGENT,
    "testbed": BELOW_AGENT | {"agent"},
    "console": BELOW_AGENT | {"agent", "testbed"},
}


def imports(folder):
    """The top-level names that a folder's modules import: our folders by relative path, and libraries."""
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.level in (0, len(path.relative_to(ROOT).parts)):
                yield node.module.split(".")[0]


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_a_folder_imports_only_those_below_it(folder):
    assert set(imports(folder)) & {*MAY_IMPORT, "ospace"} <= MAY_IMPORT[folder] | {folder}


def test_consensus_has_no_io_or_clock():
    assert not set(imports("consensus")) & {
        "asyncio",
        "socket",
        "time",
        "os",
        "datetime",
        "logging",
        "pathlib",
    }


def test_a_running_agent_loads_nothing_heavy():
    code = "import sys, ospace.console.commands.run; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-P", "-c", code], capture_output=True, text=True, check=True
    ).stdout
    assert "numpy" in loaded.split()
    assert not set(loaded.split()) & {
        "scipy",
        "sklearn",
        "pandas",
        "duckdb",
        "rich",
        "aiohttp",
        "torch",
        "zeroconf",
    }


def test_a_wheel_holds_every_module_model_and_page(tmp_path):
    source = tmp_path / "source"
    for folder in MAY_IMPORT:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    expected = {f"ospace/{path.relative_to(source)}" for path in source.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    subprocess.run([sys.executable, "-P", "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info" not in name} == expected
