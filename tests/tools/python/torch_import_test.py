"""What importing does on a machine without PyTorch."""

import subprocess
import sys


def without_torch(code):
    # With None in its place, importing a module fails as if it were missing.
    program = f"import sys; sys.modules['torch'] = None; {code}"
    return subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=False
    )


def test_the_package_does_not_need_it():
    result = without_torch("import sparse_matmul")
    assert (result.returncode, result.stderr) == (0, "")


def test_the_torch_module_names_the_extra():
    last_line = without_torch("import sparse_matmul.torch").stderr.splitlines()[-1]
    assert last_line.startswith("ModuleNotFoundError: sparse_matmul.torch needs PyT")
    assert "[torch]" in last_line


def test_distill_names_the_extra():
    code = "import sparse_matmul as sm; sm.distill('a.onnx', 'a.smm', 'x.npy')"
    last_line = without_torch(code).stderr.splitlines()[-1]
    assert last_line.startswith("ModuleNotFoundError: sparse_matmul.distill needs PyT")
