"""Exported modules, against PyTorch on input that the export never saw."""

import copy
import json
from pathlib import Path

import pytest
from driver import BLOCKS, snr_db, succeed

pytest.importorskip("torch", reason="PyTorch is not installed")
pytest.importorskip("onnx", reason="PyTorch's exporter needs onnx, which is missing")

import torch
from sparse_matmul.torch import Pruner, export
from torch import nn
from torch.nn.utils import parametrizations, prune
from torch_samples import (
    INPUTS,
    UNITS,
    echo_canceller,
    exported,
    module,
    sequence_model,
    stateful_model,
)

import sparse_matmul as sm

pytestmark = [
    pytest.mark.filterwarnings("error"),
    pytest.mark.usefixtures("seeded_torch"),
]

STEPS = 40


def assert_streams(model, rows, expected, least_db=90):
    actual = model.stream().run(rows.numpy())
    assert snr_db(expected.detach().reshape(len(rows), -1).numpy(), actual) > least_db


def names(ports):
    return [port.name for port in ports]


def stored_layers():
    return json.loads(succeed("inspect", "m.smm", "--json"))["layers"]


@pytest.mark.parametrize("kind", [nn.GRU, nn.LSTM, nn.RNN])
@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize("leading", [(1, 1), (1, 5), (5, 1), (3, 3), (5,), (1,)])
def test_a_sequence_module(kind, batch_first, leading):
    model = sequence_model(kind(INPUTS, UNITS, num_layers=2, batch_first=batch_first))
    x = torch.randn(STEPS, INPUTS)
    assert_streams(exported(model, torch.randn(*leading, INPUTS)), x, model(x))


@pytest.mark.parametrize("kind", [nn.GRU, nn.LSTM])
@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize(("batch", "frames"), [(1, 1), (1, 5), (3, 5), (2, 2)])
def test_explicit_state(kind, batch_first, batch, frames):
    model = stateful_model(kind(INPUTS, UNITS, num_layers=2, batch_first=batch_first))
    leading = (batch, frames) if batch_first else (frames, batch)
    h = torch.randn(2, batch, UNITS)
    example = torch.randn(*leading, INPUTS), h if kind is nn.GRU else (h, h)
    result, x = exported(model, example), torch.randn(STEPS, INPUTS)
    assert (names(result.inputs), names(result.outputs)) == (["x"], ["output.0"])
    assert_streams(result, x, model(x)[0])


@pytest.mark.parametrize("kind", [nn.GRU, nn.LSTM])
def test_final_state_is_no_output(kind):
    x = torch.randn(STEPS, INPUTS)
    for model in kind(INPUTS, UNITS, bias=False), stateful_model(kind(INPUTS, UNITS)):
        assert_streams(exported(model, torch.zeros(1, 1, INPUTS)), x, model(x)[0])


@pytest.mark.parametrize("kind", [nn.GRUCell, nn.LSTMCell])
def test_a_bare_cell(kind):
    cell, x = kind(INPUTS, UNITS), torch.randn(STEPS, INPUTS)
    h = torch.zeros(1, UNITS)
    state = h if kind is nn.GRUCell else (h, h)
    result, expected = exported(cell, (x[:1], state)), []
    for row in x:
        state = cell(row[None], state)
        expected.append(state if kind is nn.GRUCell else state[0])
    assert_streams(result, x, torch.cat(expected))


def test_a_hand_written_cell_whose_state_is_its_result():
    def forward(self, x, h):
        return self.norm(self.input(x) + self.recurrent(h)).tanh()

    layers = {"input": nn.Linear(INPUTS, UNITS), "recurrent": nn.Linear(UNITS, UNITS)}
    model = module(forward, norm=nn.RMSNorm(UNITS), **layers)
    nn.init.uniform_(model.norm.weight)
    x, states = torch.randn(STEPS, INPUTS), [torch.zeros(UNITS)]
    for row in x:
        states.append(model(row, states[-1]))
    assert_streams(exported(model, (x[0], states[0])), x, torch.stack(states[1:]))


def loop_over_time(self, x, h=None):
    outputs = []
    for t in range(x.shape[1]):
        h = self.cell(x[:, t], h)
        outputs.append(h)
    return torch.stack(outputs, dim=1), h


def test_a_python_loop_with_explicit_state():
    model = module(loop_over_time, cell=nn.GRUCell(INPUTS, UNITS))
    result = exported(model, (torch.randn(1, 4, INPUTS), torch.zeros(1, UNITS)))
    x = torch.randn(STEPS, INPUTS)
    assert_streams(result, x, model(x[None])[0])


@pytest.mark.parametrize("frames", [1, 4])
def test_a_python_loop_with_hidden_state_is_refused(frames):
    model = module(loop_over_time, cell=nn.GRUCell(INPUTS, UNITS))
    with pytest.raises(ValueError, match="loops over time"):
        exported(model, torch.randn(1, frames, INPUTS))


@pytest.mark.parametrize("shape", [(INPUTS,), (1, INPUTS), (8, INPUTS), (2, 5, INPUTS)])
def test_a_feed_forward_module_takes_a_row_at_each_step(shape):
    model = nn.Sequential(nn.Linear(INPUTS, UNITS), nn.LayerNorm(UNITS), nn.GELU())
    x = torch.randn(STEPS, INPUTS)
    assert_streams(exported(model, torch.randn(shape)), x, model(x))


def test_convolutions_along_the_last_axis():
    model = nn.Sequential(
        nn.ConstantPad1d((4, 0), 0),
        parametrizations.weight_norm(nn.Conv1d(INPUTS, UNITS, 3, dilation=2)),
        nn.Tanh(),
        nn.Conv1d(UNITS, 2, 3),  # Unpadded, so two steps warm it up.
    )
    x = torch.randn(STEPS, INPUTS)
    actual = exported(model, torch.randn(2, INPUTS, 5)).stream().run(x.numpy())
    assert snr_db(model(x.T).T.detach().numpy(), actual[2:]) > 90


def test_a_convolution_with_its_own_cache():
    def forward(self, x, past):
        window = torch.cat([past, x], dim=2)
        return self.conv(window), window[:, :, -2:]

    model = module(forward, conv=nn.Conv1d(INPUTS, 4, 3))
    past, x = torch.zeros(1, INPUTS, 2), torch.randn(STEPS, INPUTS)
    for frames in 1, 2, 7:
        result = exported(model, (torch.randn(1, INPUTS, frames), past))
        assert_streams(result, x, model(x.T[None], past)[0][0].T)


def test_explicit_state_beside_a_layer_that_starts_from_zeros():
    def forward(self, x, h):
        return self.second(self.first(x)[0], h)

    model = module(forward, first=nn.LSTM(INPUTS, 5), second=nn.GRU(5, UNITS))
    h, x = torch.zeros(1, 1, UNITS), torch.randn(STEPS, INPUTS)
    result = exported(model, (torch.randn(4, 1, INPUTS), h))
    assert_streams(result, x, model(x[:, None], h)[0])
    with pytest.raises(ValueError, match="layer 'first' would start afresh"):
        exported(model, (torch.randn(1, 1, INPUTS), h))


def test_explicit_state_beside_a_convolution_without_a_cache():
    def forward(self, x, h):
        return self.rnn(self.conv(self.pad(x)).permute(2, 0, 1), h)

    layers = {"pad": nn.ConstantPad1d((2, 0), 0), "conv": nn.Conv1d(INPUTS, 5, 3)}
    model = module(forward, rnn=nn.GRU(5, UNITS), **layers)
    h, x = torch.zeros(1, 1, UNITS), torch.randn(STEPS, INPUTS)
    example = torch.randn(1, INPUTS, 1), h
    with pytest.raises(ValueError, match="give its axis as time_axis"):
        exported(model, example)
    assert_streams(exported(model, example, time_axis=2), x, model(x.T[None], h)[0])


def test_a_learned_initial_state_and_a_result_for_the_last_frame():
    def forward(self, x):
        h = self.start.weight.expand(1, x.shape[0], UNITS).contiguous()
        return self.head(self.rnn(x, h)[0][:, -1])

    model = module(
        forward,
        start=nn.Embedding(1, UNITS),
        rnn=nn.GRU(INPUTS, UNITS, batch_first=True),
        head=nn.Linear(UNITS, 2),
    )
    x = torch.randn(STEPS, INPUTS)
    expected = torch.cat([model(x[None, : t + 1]) for t in range(STEPS)])
    assert_streams(exported(model, torch.randn(4, 5, INPUTS)), x, expected)


def test_bands_stay_within_a_step():
    def forward(self, x):
        return self.rnn(x.flatten(1, 2))[0]

    model = module(forward, rnn=nn.GRU(2, UNITS))
    x = torch.randn(STEPS, 1, 3, 2)
    assert_streams(exported(model, torch.randn(5, 4, 3, 2)), x, model(x))


def test_several_inputs_and_outputs_keep_their_names():
    def forward(self, mic, far, settings, mode, index):
        y = self.rnn(torch.cat([mic, far], dim=2))[0] * settings["gain"]
        return {"speech": y.tanh() if mode == "soft" else y, "echo": y[..., index]}

    model = module(forward, rnn=nn.GRU(4, 2, batch_first=True))
    constants = "soft", [1, 0]
    floats = *torch.randn(2, 1, 5, 2), {"gain": torch.ones(1)}
    with pytest.raises(ValueError, match=r"'index' is a tensor of torch\.int64"):
        exported(model, (*floats, "soft", torch.tensor([1, 0])))
    result = exported(model, (*floats, *constants))
    assert names(result.inputs) == ["mic", "far", "settings.gain"]
    assert names(result.outputs) == ["speech", "echo"]
    mic, far, gain = torch.randn(STEPS, 2), torch.randn(STEPS, 2), torch.rand(STEPS, 1)
    expected = model(mic[None], far[None], {"gain": gain}, *constants)
    rows = torch.cat([mic, far, gain], dim=1)
    assert_streams(result, rows, torch.cat(list(expected.values()), dim=2))


def test_a_side_input_is_not_taken_for_state():
    def forward(self, mic, far, h):
        h = self.cell(mic + far, h)
        return h + mic, h

    model = module(forward, cell=nn.GRUCell(4, 4))
    result = exported(model, tuple(torch.randn(3, 1, 4)))
    assert (names(result.inputs), result.state_size) == (["mic", "far"], 4)


def test_an_output_of_its_shape_does_not_make_an_input_state(capsys):
    model, h = echo_canceller(), torch.zeros(1, 1, UNITS)
    result = exported(model, (*torch.randn(2, 1, 1, INPUTS), h), quiet=False)
    assert 'input "h" is fed by output "output.2"' in capsys.readouterr().out
    mic, ref = torch.randn(2, STEPS, INPUTS)
    expected = torch.cat(model(mic[None], ref[None], h)[:2], dim=2)
    assert_streams(result, torch.cat([mic, ref], dim=1), expected)


def test_a_layers_state_is_followed_to_its_output():
    def forward(self, x, a, b):
        a, b = self.cell(x, (a, b))
        return a + 1, b, a, a * 2

    model = module(forward, cell=nn.LSTMCell(INPUTS, UNITS))
    x, expected = torch.randn(STEPS, 1, INPUTS), []
    result = exported(model, (x[0], *torch.randn(2, 1, UNITS)))
    a = b = torch.zeros(1, UNITS)
    for row in x:
        y, b, a, z = model(row, a, b)
        expected += [y, z]
    assert_streams(result, x, torch.cat(expected))


@pytest.mark.parametrize(
    ("forward", "values"),
    [
        (lambda m, x, a: (x + a, x - a), (0, 0)),
        (lambda m, x, h: (x + h, x - h, x * h), (1, 0)),
        (lambda m, x, h, c: (x + h * c, x - c), (1, 1, 1)),
        (lambda m, x, h: (x + h, 2 * (x + h)), (1, 0)),
        (lambda m, x, h, c: (h @ torch.ones(3), x + c, x * h), (1, 0, 0)),
        (lambda m, x, offset: (offset @ torch.ones(3), x * offset), (1, 0)),
        (lambda m, goal, state: goal - state, (1, 1)),
    ],
)
def test_ambiguous_state_must_be_named(forward, values):
    example = [torch.full((1, 3), float(value)) for value in values]
    with pytest.raises(ValueError, match=r"it is unclear.*state=\{'"):
        exported(module(forward), example)


def test_state_must_not_come_first():
    with pytest.raises(ValueError, match="Put the data first"):
        exported(module(lambda m, h, x: (h + x).tanh()), tuple(torch.ones(2, 3)))


def test_buffers_are_followed_in_any_order():
    def forward(self, x, a, b):
        a, b = torch.cat([a[1:], x]), torch.cat([b[1:], a[:1]])
        return b, self.mix(a - b), a

    model = module(forward, mix=nn.Linear(3, 3))
    x, expected = torch.randn(STEPS, 1), []
    a = b = torch.zeros(3)
    result = exported(model, (x[0], a, b))
    for row in x:
        b, y, a = model(row, a, b)
        expected.append(y)
    assert_streams(result, x, torch.stack(expected))


@pytest.mark.parametrize("keyed", [False, True])
def test_hand_written_state_is_found_by_its_container_or_keys(keyed):
    def forward(self, x, state):
        a = self.mix(x + state[0]).tanh()
        b = self.mix(a - state[1]).tanh()
        return (a, b), a + b

    def with_keys(self, x, a, b):
        (a, b), y = forward(self, x, (a, b))
        return {"next_b": b, "y": y, "next_a": a}

    model = module(with_keys if keyed else forward, mix=nn.Linear(3, 3))
    x, state, expected = torch.randn(STEPS, 3), tuple(torch.zeros(2, 3)), []
    result = exported(model, (x[0], *state) if keyed else (x[0], state))
    for row in x:
        state, y = forward(model, row, state)
        expected.append(y)
    assert_streams(result, x, torch.stack(expected))


def test_tokens_are_refused():
    model = module(
        lambda m, tokens, h: m.rnn(m.embed(tokens), h),
        embed=nn.Embedding(5, INPUTS),
        rnn=nn.GRU(INPUTS, UNITS),
    )
    with pytest.raises(ValueError, match="pass embedded vectors"):
        exported(model, (torch.tensor([[3]]), torch.zeros(1, 1, UNITS)))


def test_state_can_be_named():
    def forward(self, x, a, b):
        return self.mix(x + a - b), b * 0.5 + x, a * 0.25 - x

    model = module(forward, mix=nn.Linear(3, 3))
    state = {"a": "output.2", "b": "output.1"}
    result = exported(model, tuple(torch.zeros(3, 3)), state=state)
    x, expected = torch.randn(STEPS, 3), []
    a = b = torch.zeros(3)
    for row in x:
        y, b, a = model(row, a, b)
        expected.append(y)
    assert_streams(result, x, torch.stack(expected))
    result = exported(model, tuple(x[:3]), state={"a": None})
    assert names(result.inputs) == ["x", "a", "b"]


def test_without_a_time_axis_the_example_is_one_step():
    model = sequence_model(nn.GRU(INPUTS, UNITS))
    result = exported(model, torch.randn(3, 2, INPUTS), time_axis=None)
    x = torch.randn(STEPS, 3, 2, INPUTS)
    assert_streams(result, x, torch.stack([model(window) for window in x]))


def test_the_time_axis_can_be_named():
    def forward(self, x):
        return self.along(self.across(x)[0])[0]

    across, along = nn.GRU(2, 3, batch_first=True), nn.GRU(3, 4)
    model, x = module(forward, across=across, along=along), torch.randn(STEPS, 3, 2)
    with pytest.raises(ValueError, match="axis 0 or 1 of the example may be time"):
        exported(model, x[:5])
    assert_streams(exported(model, x[:5], time_axis=-3), x, model(x))


@pytest.mark.parametrize("block", BLOCKS[1:])
@pytest.mark.parametrize("kind", [nn.GRU, nn.LSTM])
@pytest.mark.parametrize("units", [96, 101])
def test_the_file_has_the_pruners_blocks_and_diagonal(kind, units, block):
    model = sequence_model(kind(130, units))
    gates = (0.1, 0.15, 0.3, 0.2)[: 3 if kind is nn.GRU else 4]
    rules = {"rnn": gates, "head": 0.2}
    Pruner(model, density=rules, block=block, end=0, keep_diagonal=True)
    result = exported(model, torch.randn(2, 1, 130), dtype="fixed16")
    layers = stored_layers()
    assert [(x["block"], x["type"]) for x in layers] == [(block, "fixed16")] * 3
    assert [x.get("diagonal", False) for x in layers] == [False, True, False]
    # A block that lay across the runtime's would cover more than its weights.
    for layer, mask in zip(layers, model.buffers(), strict=True):
        rows, cols = mask.shape
        uncovered = mask.sum().item() - round(layer["density"] * rows * cols)
        assert 0 <= uncovered <= (rows if "diagonal" in layer else 0)
    x = torch.randn(STEPS, 130)
    assert_streams(result, x, model(x), least_db=60)


@pytest.mark.parametrize("kind", [nn.GRUCell, nn.LSTMCell])
def test_a_cell_keeps_its_blocks_and_diagonal(kind):
    cell, h = kind(40, 50), torch.zeros(1, 50)
    Pruner(cell, density=0.2, block="8x4", end=0, keep_diagonal=True)
    exported(cell, (torch.ones(1, 40), h if kind is nn.GRUCell else (h, h)))
    stored = {(x["shape"][1], x["block"], "diagonal" in x) for x in stored_layers()}
    assert stored == {(40, "8x4", False), (50, "8x4", True)}


def test_masks_give_the_same_file_attached_or_removed():
    model = sequence_model(nn.LSTM(32, 32))
    pruner, x = Pruner(model, density=0.25, end=0), torch.randn(3, 1, 32)
    with torch.no_grad():
        model.rnn.weight_hh_l0_orig.neg_()  # As an optimizer would, after the hook.
    export(model, x, "attached.smm")
    pruner.remove()
    export(model, x, Path("removed.smm"))
    assert Path("attached.smm").read_bytes() == Path("removed.smm").read_bytes()


def test_the_module_is_left_as_it_was():
    model = module(
        lambda m, x: m.drop(m.norm(m.rnn(x.mul_(2))[0])),
        rnn=nn.GRU(INPUTS, UNITS, num_layers=2, dropout=0.5),
        norm=nn.BatchNorm1d(UNITS),
        drop=nn.Dropout(),
    ).double()
    prune.l1_unstructured(model.rnn, "weight_hh_l0", 0.5)
    example = torch.randn(5, INPUTS, dtype=torch.float64)
    model(example).sum().backward()
    model.drop.eval()

    def snapshot():
        return {
            "example": example,
            "gradients": [p.grad for p in model.parameters()],
            "hooks": [len(m._forward_pre_hooks) for m in model.modules()],
            "modes": [m.training for m in model.modules()],
            "random": torch.get_rng_state(),
            "state": model.state_dict(),
            "trained": [p.requires_grad for p in model.parameters()],
        }

    before = copy.deepcopy(snapshot())
    result = exported(model, example)
    torch.testing.assert_close(snapshot(), before, rtol=0, atol=0)
    x = torch.randn(STEPS, INPUTS)
    assert_streams(result, x, model.eval()(x.double()))


@pytest.mark.parametrize(
    "context", [torch.inference_mode, lambda: torch.autocast("cpu")]
)
def test_the_callers_mode_makes_no_difference(context):
    model, x = sequence_model(nn.GRU(INPUTS, UNITS)), torch.randn(STEPS, INPUTS)
    with context():
        result = exported(model, x[:2].clone())
    assert_streams(result, x, model(x))


@pytest.mark.parametrize(
    "wrap", [nn.DataParallel, lambda model: torch.compile(model, backend="eager")]
)
def test_a_wrapped_module(wrap):
    model, x = sequence_model(nn.GRU(INPUTS, UNITS)), torch.randn(STEPS, INPUTS)
    assert_streams(exported(wrap(model), x[:2]), x, model(x))


def test_options_reach_the_converter(capsys):
    model = sequence_model(nn.GRU(64, 64))
    options = {"dtype": "int8", "sparsity": 0.5, "block": "8x4"}
    with pytest.warns(sm.AccuracyWarning):
        export(model, torch.randn(2, 64), "m.smm", **options)
    stored = {(x["type"], x["block"], x["density"]) for x in stored_layers()}
    assert stored == {("int8", "8x4", 0.5)}
    report = capsys.readouterr().out
    assert report.count("Wrote m.smm") == report.count("Wrote") == 1
    assert "\nrnn/GRU.recurrent " in report


def test_keep_diagonal_needs_no_sparsity():
    layer = nn.Linear(64, 64)
    Pruner(layer, density=0.25, end=0, keep_diagonal=True)
    exported(layer, torch.randn(64), keep_diagonal=True)
    assert stored_layers()[0]["diagonal"]


def test_layers_have_the_modules_own_names():
    model = nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Sequential(nn.Linear(4, 4)))
    exported(model, torch.randn(2, 4))
    assert [x["name"] for x in stored_layers()] == ["0/Gemm", "2/2.0/Gemm"]
