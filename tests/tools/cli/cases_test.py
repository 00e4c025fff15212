"""Models as people have them, each with its own runtime's outputs."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from driver import call, snr_db
from onnx_fixtures import inspect, run_named

FOLDER = Path(os.environ["SPARSE_MATMUL_SHARED_DIR"]) / "cases"
CASES = sorted(path.parent for path in FOLDER.rglob("case.json"))

pytestmark = pytest.mark.skipif(not CASES, reason=f"no cases in {FOLDER}")


@pytest.mark.parametrize("folder", CASES, ids=lambda folder: folder.name)
@pytest.mark.parametrize(("dtype", "floor"), [("float32", 80), ("auto", 50)])
def test_a_case_is_right(folder, dtype, floor):
    case = json.loads((folder / "case.json").read_text())
    model = folder / case["model"]
    result = call("convert", model, "-o", "m.smm", "--dtype", dtype, *case["flags"])
    is_amp = folder.parent.name == "amps"
    if result.returncode != 0:
        assert case.get("refusal_ok"), result.stderr
        assert result.returncode in (1, 2)
        assert not Path("m.smm").exists()
        return
    inputs = dict(np.load(folder / "input.npz"))
    expected = dict(np.load(folder / "expected.npz"))
    if len(inputs) == 1:
        inputs = {inspect()["inputs"][0]["name"]: inputs.popitem()[1]}
    outputs = run_named(inputs)
    if len(expected) == 1 and len(outputs) == 1:
        outputs = dict(zip(expected, outputs.values(), strict=True))
    floor = 80 if is_amp else floor
    first = case.get("skip_steps", 0)
    for name, y in expected.items():
        figure = snr_db(y[first:], outputs[name].reshape(y.shape)[first:])
        assert figure >= min(floor, case.get("min_snr_db", floor)), name
