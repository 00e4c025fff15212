"""The section on amplifier models."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from . import subjects
from .figures import number, ratio
from .lab import Lab
from .page import UnavailableError

_BLOCK = 64
_NAM_PEERS = {"nam_core": "NAM Core", "neuralaudio": "NeuralAudio"}
_JSON_PEERS = {"rtneural_xsimd": "RTNeural", "rtneural_eigen": "RTNeural"}


def _case(lab: Lab, name: str) -> Path:
    path = lab.shared / "cases/amps" / name
    if not path.exists():
        raise UnavailableError(f"there is no {path}")
    return path


def _models(lab: Lab) -> Iterator[tuple[str, Any]]:
    """Published ones, and random weights in two shapes that are common."""

    def read(name: str) -> Any:
        return json.loads(_case(lab, name).read_text())

    def random(*shape: int) -> Any:
        return np.random.default_rng(0).uniform(-0.3, 0.3, shape).tolist()

    yield "A1 standard", read("nam_a1_standard/model.nam")
    nano = read("nam_container_nano/model.nam")["config"]["submodels"][-1]["model"]
    for array in nano["config"]["layers"]:
        array["activation"] = "Tanh"
    yield "A1 nano", nano
    lite, full = read("nam_a2/model.nam")["config"]["submodels"]
    yield "A2 full", full["model"]
    yield "A2 lite", lite["model"]
    lstm = read("nam_lstm/model.nam")
    lstm["config"]["hidden_size"] = 16
    yield "LSTM, 1 x 16", lstm | {"weights": random(64 * 18 + 3 * 16 + 1)}
    layers = [
        ("lstm", 12, [random(1, 48), random(12, 48), random(48)]),
        ("dense", 1, [random(12, 1), random(1)]),
    ]
    chain = [{"type": t, "shape": [None, None, n], "weights": w} for t, n, w in layers]
    yield "LSTM, 12 units", {"in_shape": [None, None, 1], "layers": chain}
    yield "GRU, 8 units", read("rtneural_centaur_gru/model.json")


def amplifiers(lab: Lab) -> str:
    audio = subjects.raw_file(lab, np.load(_case(lab, "nam_a2/input.npz"))["input"])
    rows = []
    for title, file in _models(lab):
        is_nam = "architecture" in file
        source = subjects.new_file(lab, ".nam" if is_nam else ".json")
        source.write_text(json.dumps(file))
        model = subjects.new_file(lab, ".smm")
        lab.run("sparse-matmul", "convert", source, "-o", model)
        ours = {"task": "run", "path": model, "data": audio, "count": _BLOCK}
        peers = _NAM_PEERS if is_nam else _JSON_PEERS
        field = {
            name: {**ours, "path": source, "peer": lab.peer(name)} for name in peers
        }
        field |= {str(n): {**ours, "count": n} for n in (_BLOCK, 48, 32)}
        times = {
            name: 1000 * taken / int(name if name.isdigit() else _BLOCK)
            for name, taken in lab.race(4, field).items()
        }
        best = min(peers, key=lambda name: times[name].min())
        own = times[str(_BLOCK)]
        rows.append(
            [
                title,
                f"{number(times[best].min())}, {peers[best]}",
                number(own.min()),
                *(str(ratio(times[name], own)) for name in (best, "48", "32")),
            ]
        )
    header = ["Best peer", "Ours", "Ratio", "Cost of blocks of 48", "Of 32"]
    return lab.table(["Nanoseconds a sample", *header], rows)
