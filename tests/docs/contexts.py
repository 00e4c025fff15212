"""What the manual's fragments take for granted.

Each key is a piece of text, and its value applies to the samples that hold it.
"""

import os
import warnings

import numpy as np
import pytest

# The parameters of the function that a C or C++ fragment is wrapped in.
PARAMETERS = {
    "smm_stream_step(": (
        "const float* input, size_t input_size, float* output, size_t output_size"
    ),
    "BlockAdapter::Create(": "Model model, absl::Span<float> block",
    "denoiser_smm_size": "smm_model* model",
    "JoinTheHostsRealTimeGroup": (
        "Model model, std::vector<float> input, std::vector<float> output, "
        "void JoinTheHostsRealTimeGroup()"
    ),
    "first.SliceForThreads": (
        "SparseLinearLayer<float, float> first, SparseLinearLayer<float, float> "
        "second, CacheAlignedVector<float> x, CacheAlignedVector<float> y, int steps"
    ),
    "NmMatrix::Create({kept": "const bool* mask, const fp16* kept, fp16* x, float* y",
    "CudaNmWeights": (
        "const bfloat16* kept, const uint16_t* metadata, const float* bias, "
        "const void* x, void* y, CudaStream stream"
    ),
}

# The samples that define functions, and so are not wrapped in one.
DEFINITIONS = ["BuildGru("]

# What runs before a Python sample. All have `np`, `sm`, `x`, and the files that
# conftest.py makes.
SETUPS = {
    "model.adapter()": """
noisy = x[:, 0]
sm.convert(
    "gtcrn.onnx", "gtcrn.smm", sample_rate=16000, frame=512, hop=256, window="hann",
    features="complex", synthesis="complex",
)
""",
    "stream.run({": """
audio, gain = x, x[:, :1]
sm.convert("gain.onnx", "gain.smm", set={"x": 0}, state={"gain": None})
stream = sm.load("gain.smm").stream()
""",
    "scipy.sparse": """
import pytest
scipy = pytest.importorskip("scipy", reason="SciPy is not installed")
import scipy.sparse
scipy.sparse.save_npz("w.npz", scipy.sparse.eye(8, format="csr"))
b = np.ones(8)
""",
    "net.state_dict()": """
from types import SimpleNamespace
net = SimpleNamespace(state_dict=lambda: dict(np.load("net.npz")))
""",
    "export(module,": """
import torch
module, example = torch.nn.Linear(64, 128), torch.randn(3, 64)
""",
    "pruner.step()": """
import torch
model, example, steps = torch.nn.Linear(64, 128), torch.randn(3, 64), 4
batches = [example] * steps
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
def loss(model, batch): return model(batch).square().mean()
""",
    "sm.distill(": """
import torch
from types import SimpleNamespace
def hurried(*args, real=sm.distill, **options):
    return real(*args, **options | {"minutes": 0.01})
sm = SimpleNamespace(distill=hurried)
x = np.tile(x, (64, 1))
""",
    "gru.weight_hh_*": """
import torch
from sparse_matmul.torch import Pruner
layers = {"gru": torch.nn.GRU(64, 128), "head": torch.nn.Linear(128, 4)}
""",
}

# What runs after one that only makes a value.
USES = {
    "gru.weight_hh_*": "Pruner(torch.nn.ModuleDict(layers), density=density, end=0)"
}


def matching(table, sample):
    return [value for key, value in table.items() if key in sample.text]


def needs_framework(sample):
    return "import torch" in "".join(matching(SETUPS, sample))


def run_python(sample):
    if os.environ.get("HAS_PYTHON_PACKAGE") == "0":
        pytest.skip("the Python package was not built")
    names = {"np": np, "x": np.load("x.npy")}
    # The blank lines give a traceback the page's line numbers.
    code = compile("\n" * (sample.line - 1) + sample.text, sample.page, "exec")
    setups, uses = matching(SETUPS, sample), matching(USES, sample)
    with warnings.catch_warnings():
        for part in ["import sparse_matmul as sm", *setups, code, *uses]:
            exec(part, names)
