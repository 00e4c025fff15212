"""That the benchmark of a step from Python runs. Its figures are not judged."""

import math
import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[3] / "tools/benchmarks/python_step.py"
PROGRAMS = Path(os.environ["SPARSE_MATMUL_CLI"]).parent


@pytest.mark.skipif(
    not (PROGRAMS / "model_benchmark").is_file(), reason="model_benchmark is not built"
)
def test_it_prints_a_table_of_times():
    command = [sys.executable, SCRIPT, "--turns", "1", "--programs", PROGRAMS]
    _, _, *rows = subprocess.check_output(command, text=True).splitlines()
    assert rows
    for row in rows:
        cpp, *added = map(float, row.split("|")[2:-1])
        assert cpp > 0
        assert all(map(math.isfinite, added))
