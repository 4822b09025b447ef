"""Whole commands, timed in processes of their own."""

import os
import subprocess
import sys
import time
from pathlib import Path

from mixopt.problems.errors import MixoptError

MIXOPT = [sys.executable, "-m", "mixopt"]


def measure(command: list[str], folder: Path, **variables: Path) -> tuple[float, float]:
    """Wall seconds and peak megabytes of a command run in this folder, with these environment variables."""
    environment = os.environ | {name: str(path) for name, path in variables.items()}
    environment.pop("OPENBLAS_NUM_THREADS", None)  # as a user's shell would have it
    start = time.perf_counter()
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        errors = process.stderr.read() if process.stderr else b""
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, 0
    if status:
        raise MixoptError(f"{' '.join(command)} failed: {errors.decode(errors='replace')[-500:]}")
    return seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
