"""The manual's Python samples that need PyTorch. .ci/full has it."""

import pytest
from contexts import needs_framework, run_python
from manual import samples

pytest.importorskip("torch", reason="PyTorch is not installed")


@pytest.mark.parametrize(
    "sample", [*filter(needs_framework, samples("python"))], ids=str
)
def test_python_runs(sample, among_files):
    run_python(sample)
