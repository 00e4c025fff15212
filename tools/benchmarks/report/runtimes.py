"""The section that races whole models against five runtimes, each at its best."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from . import litert, onnx_files, onnx_peers, plain, standings, steps, subjects
from .figures import ratio
from .lab import Lab, Times
from .packages import need
from .standings import Result

_PACKAGES = "sparse_matmul", *onnx_peers.PACKAGES, "ai_edge_litert", "tensorflow"

_FLOAT_PEERS = (*onnx_peers.NAMES, "LiteRT")
_INT8_PEER = "LiteRT int8"
_INT8_DB = 10
_OUR_TYPES = {"`auto`": None, "float32": "float32", "fixed16": "fixed16"}

_HEAT_SECONDS = 1.5
_FINAL_SECONDS = 8


def _start_litert(graph: plain.Plain, int8: bool) -> steps.Step:
    return litert.start(graph, litert.convert(graph, int8=int8))


def _ways(lab: Lab, name: str) -> dict[str, dict[str, steps.Start]]:
    """All that each peer is tried with."""
    source = lab.data(f"models/{name}/model.onnx")
    plains = plain.spellings(plain.imported(lab, source))
    files = onnx_files.forms(lab, source, plains)
    ways = {peer: onnx_peers.ways(peer, files) for peer in onnx_peers.NAMES}
    for peer, int8 in (("LiteRT", False), (_INT8_PEER, True)):
        ways[peer] = {f: partial(_start_litert, p, int8) for f, p in plains.items()}
    return ways


def _race_model(lab: Lab, name: str) -> dict[str, Result]:
    inputs = np.load(lab.data(f"models/{name}/input.npy"))
    expected = np.load(lab.data(f"models/{name}/expected.npy"))
    enter = partial(standings.enter, inputs=inputs, expected=expected)

    def race(seconds: float, field: Mapping[str, steps.Step]) -> dict[str, Times]:
        return steps.race(seconds * lab.effort, field, inputs)

    entries = {}
    for peer, ways in _ways(lab, name).items():
        best = standings.qualify(
            f"{name}, {peer}",
            ways,
            enter,
            _INT8_DB if peer == _INT8_PEER else standings.FLOAT_DB,
            partial(race, _HEAT_SECONDS),
        )
        if best is not None:
            entries[peer] = best
    for title, dtype in _OUR_TYPES.items():
        model = subjects.trained_model(lab, name, dtype)
        entries[title] = enter(partial(steps.ours, model))

    times = race(_FINAL_SECONDS, {who: entry.step for who, entry in entries.items()})
    for ours in _OUR_TYPES:
        peers = (peer for peer in entries if peer not in _OUR_TYPES)
        gains = (f"{peer} {ratio(times[peer], times[ours])}" for peer in peers)
        print(f"{name}, ratios for {ours}: {', '.join(gains)}", flush=True)
    return {who: Result(times[who], entry.db) for who, entry in entries.items()}


def runtimes(lab: Lab) -> str:
    """The page gets each peer's best, and all that was tried is printed."""
    lab.data("models")
    with steps.pinned():
        for package in _PACKAGES:
            need(package)
        results = {name: _race_model(lab, name) for name in subjects.ONNX_MODELS}
    titles = {peer: peer for peer in (*_FLOAT_PEERS, _INT8_PEER)}
    titles |= {who: f"Ours, {who}" for who in _OUR_TYPES}
    rows = [
        [title, *standings.time_row(results, who, _FLOAT_PEERS), ""]
        for who, title in titles.items()
    ]
    rows += [
        [f"Ratio, {who}", *standings.gain_row(results, who, _FLOAT_PEERS)]
        for who in _OUR_TYPES
    ]
    models = (f"`{name}`" for name in results)
    return lab.table(["µs (SNR, dB)", *models, "Geometric mean"], rows)
