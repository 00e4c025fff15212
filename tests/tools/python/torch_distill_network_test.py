"""A graph as a PyTorch module: its outputs, and its gradients."""

import os
from pathlib import Path

import numpy as np
import pytest
from driver import snr_db, uniform
from samples import LAYERS, STATE_DICT, oracle

pytest.importorskip("torch", reason="PyTorch is not installed")

import torch
from sparse_matmul._convert import describe_source
from sparse_matmul.distill._network import Network
from sparse_matmul.distill._operations import OPERATIONS, Sample

import sparse_matmul as sm
from sparse_matmul import _core

pytestmark = pytest.mark.usefixtures("seeded_torch")

FIXTURES = Path(__file__).parents[1] / "import/onnx/testdata"
CASES = Path(os.environ["SPARSE_MATMUL_SHARED_DIR"]) / "cases"


def network_of(source, **options):
    graph = _core.import_graph(describe_source(source, **options), b"unused.smm")
    return Network(graph, torch.device("cpu"))


def play(network, clips, steps, observer=None):
    """In runs of `steps`, with the state carried."""
    state, outputs = network.initial_state(len(clips)), []
    for run in torch.tensor(clips).split(steps, 1):
        y, state, _ = network(run, state, observer)
        outputs.append(y)
    return torch.cat(outputs, 1)


def convertible(paths):
    for path in sorted(paths):
        try:
            yield path, network_of(path)
        except ValueError:
            continue  # It needs flags, or is there to be refused.


@pytest.mark.parametrize("observer", [None, lambda *_: None])
@pytest.mark.parametrize("steps", [1, 4, 9])
def test_a_gru_matches_float64(steps, observer):
    clips = uniform(3, 9, 5)
    outputs = play(network_of(STATE_DICT, layers=LAYERS), clips, steps, observer)
    expected = np.stack([oracle(clip) for clip in clips])
    assert snr_db(expected, outputs.detach().numpy()) > 110


def test_every_kind_of_graph_matches_the_runtime():
    kinds, count = set(), 0
    for path, network in convertible(
        [*FIXTURES.glob("*.onnx"), *CASES.glob("*/*/model.onnx")]
    ):
        model = sm.load(network.graph.serialize())
        clips = 0.55 + 0.45 * uniform(2, 7, model.input_size)
        try:
            expected = np.stack([model.stream().run(clip) for clip in clips])
        except sm.NotFiniteError:
            continue
        outputs = play(network, clips, 3)
        assert snr_db(expected, outputs.detach().numpy()) > 60, path
        if outputs.requires_grad:
            outputs.square().sum().backward()
            for parameter in network.parameters():
                assert parameter.grad is None or parameter.grad.isfinite().all(), path
        kinds |= {node.kind for group in network.wiring.groups for node in group.nodes}
        count += 1
    assert count > 50
    assert kinds >= OPERATIONS.keys() - {"sample", "select", "dft", "contract"}


@pytest.mark.parametrize(
    "name",
    ["cells", "convolutions", "products", "time_and_frequency", "unrolled"],
)
def test_gradients_match_the_runtimes_differences(name):
    network = network_of(FIXTURES / f"{name}.onnx")
    size = sm.load(network.graph.serialize()).input_size
    clip = uniform(5, size)
    outputs = play(network, clip[None], len(clip))[0]
    mixing = uniform(*outputs.shape)
    (outputs * torch.tensor(mixing)).sum().backward()
    parameters = [p for p in network.parameters() if p.grad is not None]
    norm = float(torch.stack([p.grad.norm() for p in parameters]).norm())

    def after_moving(distance):
        with torch.no_grad():
            for parameter in parameters:
                parameter.add_(distance * parameter.grad / norm)
        model = sm.load(network.to_graph().serialize())
        return np.sum(model.stream().run(clip) * mixing, dtype=np.float64)

    slope = (after_moving(1e-3) - after_moving(-2e-3)) / 2e-3
    assert slope == pytest.approx(norm, rel=0.03)


def test_a_draw_has_the_gradient_of_its_mean():
    logits = torch.tensor([[0.0], [1.0], [-1.0]], requires_grad=True)
    draws = Sample({}, 1)(logits, torch.tensor([[0.2, 0.3, 0.9, 0.95]]))
    assert draws.tolist() == [[0, 1, 1, 2]]
    mean = (logits.softmax(0)[:, 0] * torch.arange(3)).sum()
    found, wanted = (torch.autograd.grad(y, logits)[0] for y in (draws[0, 0], mean))
    assert torch.allclose(found, wanted, atol=1e-6)
