"""Gradual pruning, against masks that NumPy computes a block at a time."""

import copy
import io
import itertools

import numpy as np
import pytest
from driver import BLOCKS

pytest.importorskip("torch", reason="PyTorch is not installed")

import torch
from sparse_matmul.torch import Pruner
from torch import nn
from torch.nn.utils import parametrizations, prune

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def _repeatable():
    torch.manual_seed(0)
    torch.set_num_threads(1)


class Net(nn.Module):
    def __init__(self, kind=nn.GRU, outputs=32, **options):
        super().__init__()
        self.rnn = kind(32, 32, **options)
        self.head = nn.Linear(32, outputs)

    def forward(self, x):
        return self.head(self.rnn(x)[0])


def train(model, optimizer, pruner, steps):
    """`steps` is a range, and each step has its own data."""
    for step in steps:
        x = torch.randn(3, 2, 32, generator=torch.Generator().manual_seed(step))
        optimizer.zero_grad()
        (model(x) - x).square().mean().backward()
        optimizer.step()
        pruner.step()


def adam(model):
    return torch.optim.Adam(model.parameters(), lr=0.03, weight_decay=0.01)


def expected_mask(weight, block, densities, diagonal=False):
    weight = weight.detach().double().numpy()
    (rows, cols), (height, width) = weight.shape, map(int, block.split("x"))
    spared = np.zeros((rows, cols), bool)
    if diagonal:
        spared = np.tile(np.eye(cols, dtype=bool), (rows // cols, 1))
    gates = [[] for _ in densities]
    for top, left in itertools.product(range(0, rows, height), range(0, cols, width)):
        cells = np.s_[top : top + height, left : left + width]
        values = weight[cells][~spared[cells]]
        strength = np.mean(values**2) if values.size else -1
        gates[top * len(gates) // rows].append((strength, cells))
    mask = spared.copy()
    for blocks, density in zip(gates, densities, strict=True):
        blocks.sort(key=lambda block: -block[0])
        for _, cells in blocks[: max(1, round(density * len(blocks)))]:
            mask[cells] = True
    return mask


def assert_same_state(a, b):
    assert list(a.state_dict()) == list(b.state_dict())
    torch.testing.assert_close(a.state_dict(), b.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("block", BLOCKS)
@pytest.mark.parametrize("shape", [(32, 48), (17, 65), (1, 3), (3, 1)])
def test_the_strongest_blocks_stay(block, shape):
    layer = nn.Linear(shape[1], shape[0])
    expected = expected_mask(layer.weight, block, [0.3])
    Pruner(layer, density=0.3, block=block, end=0)
    np.testing.assert_array_equal(layer.weight_mask, expected)
    assert prune.is_pruned(layer)


@pytest.mark.parametrize("block", BLOCKS)
@pytest.mark.parametrize("diagonal", [False, True])
@pytest.mark.parametrize("units", [32, 21, 3])
@pytest.mark.parametrize(
    ("kind", "densities"),
    [
        (nn.GRU, (0.1, 0.2, 0.5)),
        (nn.LSTM, (0.4, 0.1, 1, 0.2)),
        (nn.RNN, (0.3,)),
        (nn.GRUCell, (0.5, 0.2, 0.1)),
        (nn.LSTMCell, (0.1, 0.2, 0.3, 0.4)),
    ],
)
def test_each_gate_has_its_density(kind, densities, units, diagonal, block):
    layer = kind(19, units)
    weights = {n: w for n, w in layer.named_parameters() if n.startswith("weight")}
    Pruner(
        layer,
        density=densities,
        block=block,
        end=0,
        keep_diagonal=diagonal,
        spare_narrow=False,
    )
    for name, weight in weights.items():
        expected = expected_mask(weight, block, densities, diagonal and "hh" in name)
        np.testing.assert_array_equal(getattr(layer, f"{name}_mask"), expected)


def test_equal_blocks_are_kept_in_order():
    layer = nn.Linear(8, 8)
    nn.init.zeros_(layer.weight)
    Pruner(layer, density=0.5, end=0)
    assert layer.weight_mask.mean(dim=1).tolist() == [1] * 4 + [0] * 4


def test_stacked_bidirectional_and_projected_layers():
    layer = nn.LSTM(32, 64, num_layers=2, bidirectional=True, proj_size=16)
    rules = {"*": (0.25, 0.25, 0.5, 1), "weight_hr*": 0.25}
    densities = Pruner(layer, density=rules, end=0).densities()
    assert densities == {
        f"weight_{kind}_l{level}{direction}": 0.25 if kind == "hr" else 0.5
        for kind in ("ih", "hh", "hr")
        for level in (0, 1)
        for direction in ("", "_reverse")
    }


def test_the_schedule_is_cubic():
    pruner = Pruner(nn.Linear(400, 400), density=0.2, start=3, end=13, every=4)
    seen = []
    for _ in range(15):
        pruner.step()
        seen.append(pruner.densities()["weight"])
    at_7, at_11 = 0.2 + 0.8 * 0.6**3, 0.2 + 0.8 * 0.2**3
    expected = [1] * 6 + [at_7] * 4 + [at_11] * 2 + [0.2] * 3
    assert seen == pytest.approx(expected, abs=1e-4)


def test_a_removed_block_never_returns():
    layer = nn.Linear(32, 32)
    pruner = Pruner(layer, density=0.1, end=20, every=1)
    for _ in range(20):
        before = layer.weight_mask.clone()
        with torch.no_grad():
            layer.weight_orig.copy_(1 - before)  # Only what is gone has strength.
        pruner.step()
        assert (layer.weight_mask <= before).all()
    assert layer.weight_mask.sum() == 6 * 16


def test_an_earlier_mask_is_kept():
    layer = nn.Linear(32, 32)
    prune.random_unstructured(layer, "weight", 0.5)
    before = layer.weight_mask.bool().numpy()
    expected = before & expected_mask(layer.weight, "4x4", [0.25])
    Pruner(layer, density=0.25, end=0)
    np.testing.assert_array_equal(layer.weight_mask, expected)


@pytest.mark.parametrize("kind", [nn.GRU, nn.LSTM])
def test_a_recurrent_layer_computes_with_its_latest_weights_and_masks(kind):
    model = Net(kind, num_layers=2)
    pruner = Pruner(model, density=0.25, end=4, every=1, keep_diagonal=True)
    optimizer, x = adam(model), torch.randn(4, 1, 32)
    for step in range(6):
        train(model, optimizer, pruner, [step])
        state = model.state_dict()
        plain = Net(kind, num_layers=2)
        for name, weight in plain.state_dict().items():
            if name in state:
                weight.copy_(state[name])
            else:
                weight.copy_(state[f"{name}_orig"] * state[f"{name}_mask"])
        torch.testing.assert_close(model(x), plain(x))
        torch.testing.assert_close(model.rnn.all_weights, plain.rnn.all_weights)
    assert model.rnn.weight_hh_l1_orig.grad.count_nonzero() > 0


def test_the_optimizer_may_be_made_before_or_after():
    first = Net()
    second = copy.deepcopy(first)
    optimizer = adam(first)
    train(first, optimizer, Pruner(first, density=0.25, end=4, every=2), range(6))
    pruner = Pruner(second, density=0.25, end=4, every=2)
    train(second, adam(second), pruner, range(6))
    assert_same_state(first, second)


@pytest.mark.parametrize("stop", [1, 5, 9])
def test_training_resumes_from_a_checkpoint(stop):
    options = {"density": 0.25, "start": 2, "end": 8, "every": 2}
    model = Net(nn.LSTM)
    optimizer = adam(model)  # Before the pruner here, and after it on resuming.
    pruner = Pruner(model, **options)
    train(model, optimizer, pruner, range(stop))
    torch.save([part.state_dict() for part in (model, optimizer, pruner)], "saved.pt")
    train(model, optimizer, pruner, range(stop, 12))

    resumed = Net(nn.LSTM)
    pruner = Pruner(resumed, **options)
    parts = resumed, adam(resumed), pruner
    for part, state in zip(parts, torch.load("saved.pt"), strict=True):
        part.load_state_dict(state)
    train(*parts, range(stop, 12))
    assert_same_state(model, resumed)


def test_resuming_past_the_end_reaches_the_density():
    pruner = Pruner(nn.Linear(32, 32), density=0.25, end=10)
    pruner.load_state_dict({"steps": 50})
    pruner.step()
    assert pruner.densities() == {"weight": 0.25}


def test_an_early_checkpoint_restored_after_the_end_is_pruned_again():
    model = Net()
    pruner, optimizer = Pruner(model, density=0.25, end=6, every=2), adam(model)
    train(model, optimizer, pruner, range(2))
    early = copy.deepcopy(model.state_dict())
    train(model, optimizer, pruner, range(2, 8))
    model.load_state_dict(early)
    assert min(pruner.densities().values()) > 0.4
    train(model, optimizer, pruner, range(8, 10))
    assert set(pruner.densities().values()) == {0.25}
    mask = model.head.weight_mask
    train(model, optimizer, pruner, range(10, 14))
    assert model.head.weight_mask is mask  # Final masks are not computed again.


def test_a_density_may_not_be_text():
    with pytest.raises(TypeError, match="weight must be a number"):
        Pruner(nn.Linear(32, 32), density="0.1", end=0)


def test_steps_may_be_floats():
    pruner = Pruner(nn.Linear(32, 32), density=0.25, end=0.8 * 4)
    for expected in 1, 1, 0.25:
        pruner.step()
        assert pruner.densities() == {"weight": expected}
    with pytest.raises(TypeError, match="end must be a number"):
        Pruner(Net(), density=0.25, end="3")


def pickled(value):
    file = io.BytesIO()
    torch.save(value, file)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, pickled])
def test_a_copy_trains_on_by_itself(duplicate):
    model = Net()
    pruner = Pruner(model, density=0.25, end=6, every=1)
    train(model, adam(model), pruner, range(2))
    model(torch.randn(3, 1, 32))
    other, other_pruner = duplicate((model, pruner))
    halfway = pruner.densities()
    train(other, adam(other), other_pruner, range(2, 8))
    assert pruner.densities() == halfway
    train(model, adam(model), pruner, range(2, 8))
    assert_same_state(model, other)


def test_a_compiled_module_sees_each_new_mask():
    model = nn.Sequential(nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, 32))
    eager = copy.deepcopy(model)
    pruner = Pruner(model, density=0.25, end=3, every=1)
    train(torch.compile(model, backend="eager"), adam(model), pruner, range(4))
    train(eager, adam(eager), Pruner(eager, density=0.25, end=3, every=1), range(4))
    assert_same_state(model, eager)


def test_a_weight_that_is_read_directly_still_trains():
    layer = nn.Linear(32, 32)
    other = copy.deepcopy(layer)
    pruner = Pruner(layer, density=0.25, end=3, every=1)
    train(layer.forward, adam(layer), pruner, range(4))  # Which runs no hooks.
    train(other, adam(other), Pruner(other, density=0.25, end=3, every=1), range(4))
    assert_same_state(layer, other)


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16, torch.float16])
def test_the_module_may_change_its_type(dtype):
    model = Net()
    pruner = Pruner(model, density=0.25, end=1)
    model.to(dtype)
    pruner.step()
    assert model(torch.ones(2, 1, 32, dtype=dtype)).dtype == dtype
    assert set(pruner.densities().values()) == {0.25}


def test_remove_leaves_a_plain_module_with_zeros():
    model = Net()
    parameters, x = list(model.parameters()), torch.randn(3, 1, 32)
    pruner = Pruner(model, density=0.25, end=2, every=1)
    train(model, adam(model), pruner, range(4))
    expected = model(x)
    pruner.remove()
    assert not prune.is_pruned(model)
    assert list(model.state_dict()) == list(Net().state_dict())
    assert list(map(id, model.parameters())) == list(map(id, parameters))
    assert model.rnn.weight_hh_l0.count_nonzero() == 3 * 32 * 32 // 4
    assert torch.equal(model(x), expected)
    with pytest.raises(RuntimeError, match="removed"):
        pruner.step()


def test_a_new_pruner_holds_the_zeros_of_a_pruned_checkpoint():
    model = Net()
    Pruner(model, density=0.25, end=0, keep_diagonal=True).remove()
    kept = model.rnn.weight_hh_l0 != 0
    pruner = Pruner(model, density=0.25, end=0, keep_diagonal=True)
    train(model, adam(model), pruner, range(3))
    assert torch.equal(model.rnn.weight_hh_l0 != 0, kept)


def test_the_last_matching_name_gives_the_density():
    model = nn.ModuleDict({"net": Net(num_layers=2), "other": nn.Linear(32, 32)})
    rules = {"net": 0.5, "*.weight_hh_*": (0.125, 0.125, 0.5), "net.rnn.*ih_l0": 1}
    assert Pruner(model, density=rules, end=0).densities() == {
        "net.rnn.weight_hh_l0": 0.25,
        "net.rnn.weight_ih_l1": 0.5,
        "net.rnn.weight_hh_l1": 0.25,
        "net.head.weight": 0.5,
    }
    assert not prune.is_pruned(model.other)


@pytest.mark.parametrize(("outputs", "kept"), [(1, 1), (8, 0.5)])
def test_a_narrow_layer_is_spared(outputs, kept):
    with pytest.warns(UserWarning, match=r"head\.weight is too narrow") as caught:
        pruner = Pruner(Net(outputs=outputs), density=0.125, end=0)
    assert [warning.filename for warning in caught] == [__file__]
    assert pruner.densities()["head.weight"] == kept
    pruner = Pruner(Net(outputs=outputs), density=0.125, end=0, spare_narrow=False)
    assert pruner.densities()["head.weight"] == 0.125


def test_a_lone_matrix_can_keep_its_diagonal():
    layer = nn.Linear(16, 48)
    expected = expected_mask(layer.weight, "8x4", [0.2], diagonal=True)
    Pruner(layer, density=0.2, block=(8, 4), end=0, keep_diagonal=True)
    np.testing.assert_array_equal(layer.weight_mask, expected)


def test_attention_is_left_alone():
    layer = nn.TransformerEncoderLayer(32, 2, 32)
    densities = Pruner(layer, density=0.5, end=0).densities()
    assert list(densities) == ["linear1.weight", "linear2.weight"]


def tied():
    model = nn.Sequential(nn.Linear(32, 32), nn.Embedding(32, 32), nn.Linear(32, 32))
    model[2].weight = model[1].weight
    return model


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (Net, {"density": 0}, "above 0"),
        (Net, {"density": 90}, "at most 1"),
        (Net, {"density": float("nan")}, "above 0"),
        (Net, {"density": (0.2, 0.2, 0.5)}, r"head\.weight has 1 gate"),
        (Net, {"density": {"rnn": (0.2, 0.5)}}, "has 3 gates"),
        (Net, {"density": {"gru": 0.5}}, r"'gru', but the weights are rnn\.weight_ih"),
        (Net, {"block": "2x2"}, "not one of 1x1"),
        (Net, {"start": 11}, "start is 11"),
        (Net, {"end": float("inf")}, "end is inf"),
        (Net, {"every": 0}, "every is 0"),
        (Net, {"density": {"head": 0.5}, "keep_diagonal": True}, "keep_diagonal"),
        (lambda: nn.Conv1d(4, 4, 3), {}, "no linear or recurrent layer"),
        (lambda: nn.LazyLinear(4), {}, "run the module once"),
        (lambda: parametrizations.weight_norm(nn.Linear(4, 4)), {}, "computed from"),
        (tied, {}, r"2\.weight is shared"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(make, options, message):
    model = make()
    with pytest.raises(ValueError, match=message):
        Pruner(model, **{"density": 0.5, "end": 10} | options)
    assert not prune.is_pruned(model)
