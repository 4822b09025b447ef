"""Redirected output under a legacy code page, as on Windows."""

import os
import subprocess
import sys

import pytest
from cases import EXAMPLES


def run(module, *arguments):
    return subprocess.run(
        [sys.executable, "-c", f"from mixopt.{module}.app import main; main()", *arguments],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        encoding="utf-8",
    )


def test_results_keep_their_characters(tmp_path):
    done = run("cli", "init", EXAMPLES / "concrete.csv", "--out", tmp_path / "≥ 40.toml")
    assert done.returncode == 0, done.stderr
    assert "≥ 40.toml" in done.stdout


@pytest.mark.parametrize(("module", "arguments"), [("cli", ["check", "≥.toml"]), ("benchmarks", ["≥"])])
def test_errors_keep_their_characters(module, arguments):
    done = run(module, *arguments)
    assert done.returncode == 2
    assert "≥" in done.stderr
