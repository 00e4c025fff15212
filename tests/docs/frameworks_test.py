"""The manual's Python samples that need PyTorch or Keras. .ci/full has both."""

import pytest
from contexts import needs_framework, run_python
from manual import samples

pytest.importorskip("torch", reason="PyTorch is not installed")


@pytest.mark.parametrize(
    "sample", [*filter(needs_framework, samples("python"))], ids=str
)
def test_python_runs(sample, among_files, monkeypatch):
    if "model.weights" in sample.text:
        monkeypatch.setenv("KERAS_BACKEND", "torch")
        pytest.importorskip("keras", reason="Keras is not installed")
    run_python(sample)
