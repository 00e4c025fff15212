"""Runs each test in an empty folder of its own."""

import pytest

pytest.register_assert_rewrite("calibrating", "checkpoints", "driver", "html_page")


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SPARSE_MATMUL_ISA", raising=False)
