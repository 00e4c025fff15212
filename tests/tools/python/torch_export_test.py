"""Exported modules, against PyTorch on input that the export never saw."""

import copy
import json
import warnings
from pathlib import Path

import numpy as np
import pytest
from driver import BLOCKS, snr_db, succeed

pytest.importorskip("torch", reason="PyTorch is not installed")
pytest.importorskip("onnx", reason="PyTorch's exporter needs onnx, which is missing")

import torch
from sparse_matmul.torch import Pruner, export
from torch import nn
from torch.nn import functional
from torch.nn.utils import parametrizations, prune

import sparse_matmul as sm

pytestmark = pytest.mark.filterwarnings("error")

INPUTS, UNITS, STEPS = 6, 9, 40


@pytest.fixture(autouse=True)
def _repeatable():
    torch.manual_seed(0)
    torch.set_num_threads(1)


def module(forward, **layers):
    """An nn.Module with these layers, and this function as its `forward`."""
    result = type("Module", (nn.Module,), {"forward": forward})()
    for name, layer in layers.items():
        result.add_module(name, layer)
    return result


def sequence_model(rnn):
    head = nn.Linear(rnn.hidden_size, rnn.input_size)
    return module(lambda m, x: m.head(m.rnn(x)[0]), rnn=rnn, head=head)


def stateful_model(rnn):
    def forward(self, x, state=None):
        y, state = self.rnn(x, state)
        return self.head(y), state

    return module(forward, rnn=rnn, head=nn.Linear(UNITS, 4))


def exported(model, example, **options):
    export(model, example, "m.smm", **{"dtype": "float32", "quiet": True} | options)
    return sm.load("m.smm")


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
    constants = "soft", torch.tensor([1, 0])
    frames = torch.randn(2, 1, 5, 2)
    with pytest.warns(UserWarning, match="'index' is not a floating-point") as seen:
        result = exported(model, (*frames, {"gain": torch.ones(1)}, *constants))
    assert [warning.filename for warning in seen] == [__file__]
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


def echo_canceller():
    def forward(self, mic, ref, h):
        y, h = self.rnn(torch.cat([mic, ref], dim=2), h)
        mask = self.head(y).sigmoid()
        return mic * mask, mask, h

    rnn = nn.GRU(2 * INPUTS, UNITS, batch_first=True)
    return module(forward, rnn=rnn, head=nn.Linear(UNITS, INPUTS))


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
    ],
)
def test_ambiguous_state_must_be_named(forward, values):
    example = [torch.full((1, 3), float(value)) for value in values]
    with pytest.raises(ValueError, match=r"it is unclear.*state=\{'"):
        exported(module(forward), example)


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


def test_calibration_takes_the_rows_that_a_stream_would():
    model = stateful_model(nn.GRU(32, UNITS))
    example = torch.zeros(1, 1, 32), torch.zeros(1, 1, UNITS)
    x = torch.randn(400, 2) @ torch.randn(2, 32)  # Few weights suffice for this.
    expected = model(x[300:])[0].detach().numpy()

    def snr(**options):
        result = exported(model, example, sparsity=0.4, block="1x4", **options)
        return snr_db(expected, result.stream().run(x[300:].numpy()))

    with pytest.warns(sm.AccuracyWarning):
        by_magnitude = snr()
    assert snr(calibrate=x[:300]) > by_magnitude + 10


def calibrated(model, example, data):
    with warnings.catch_warnings(action="ignore", category=sm.AccuracyWarning):
        exported(model, example, sparsity=0.5, block="1x1", calibrate=data)
    return Path("m.smm").read_bytes()


@pytest.mark.parametrize(
    ("make", "shape", "axes"),
    [
        (lambda: nn.GRU(INPUTS, 8, batch_first=True), (1, 5, INPUTS), (0, 1, 2)),
        (lambda: nn.GRU(INPUTS, 8), (5, 2, INPUTS), (1, 0, 2)),
        (lambda: nn.Conv1d(INPUTS, 8, 3), (1, INPUTS, 5), (0, 2, 1)),
        (lambda: nn.Linear(INPUTS, 8), (2, 5, INPUTS), (0, 1, 2)),
    ],
)
def test_calibration_shaped_like_the_example(make, shape, axes):
    model, example, clips = make(), torch.randn(shape), torch.randn(3, 50, INPUTS)
    expected = calibrated(model, example, clips.flatten(0, 1))
    assert calibrated(model, example, clips.permute(axes)) == expected


def test_calibration_of_several_inputs():
    model, h = echo_canceller(), torch.zeros(1, 1, UNITS)
    example = *torch.randn(2, 1, 1, INPUTS), h
    mic, ref = torch.randn(2, 3, 50, INPUTS)
    expected = calibrated(model, example, torch.cat([mic, ref], dim=2).flatten(0, 1))
    for data in (mic, ref), (mic, ref, h), {"ref": ref.numpy(), "mic": mic}:
        assert calibrated(model, example, data) == expected
    with pytest.raises(ValueError, match=r"one array for each of \['mic', 'ref'\]"):
        calibrated(model, example, (mic,))
    with pytest.raises(ValueError, match="calibrate"):
        calibrated(model, example, (mic, ref[:, :40]))


def test_calibration_repeats_an_input_that_has_no_time_axis():
    model = module(lambda m, x, gain: m.rnn(x * gain)[0], rnn=nn.GRU(INPUTS, 8))
    example = torch.randn(5, INPUTS), torch.ones(INPUTS)
    x, gain = torch.randn(150, INPUTS), torch.rand(INPUTS)
    expected = calibrated(model, example, torch.cat([x, gain.expand_as(x)], dim=1))
    assert calibrated(model, example, (x, gain)) == expected


def test_keep_diagonal_needs_no_sparsity():
    layer = nn.Linear(64, 64)
    Pruner(layer, density=0.25, end=0, keep_diagonal=True)
    exported(layer, torch.randn(64), keep_diagonal=True)
    assert stored_layers()[0]["diagonal"]


def test_layers_have_the_modules_own_names():
    model = nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Sequential(nn.Linear(4, 4)))
    exported(model, torch.randn(2, 4))
    assert [x["name"] for x in stored_layers()] == ["0/Gemm", "2/2.0/Gemm"]


UNREACHABLE = {"calibrate": np.eye(400, INPUTS), "min_snr": 130}


def remembers(self, x):
    y, self.h = self.rnn(x, getattr(self, "h", None))
    return y


def branches(self, x):
    y = self.rnn(x)[0]
    return y if len(x) < 12 else -y


def around_gru(forward):
    return lambda: module(forward, rnn=nn.GRU(INPUTS, UNITS))


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (lambda: nn.GRU(INPUTS, 2, bidirectional=True), {}, "module is bidirectional"),
        (lambda: sequence_model(nn.LSTM(INPUTS, 4, proj_size=2)), {}, "'rnn' has a pr"),
        (lambda: nn.GRU(INPUTS + 1, 2), {}, "fails on the example: input.size"),
        (lambda: nn.GRU(INPUTS, 2), {"time_axis": 3}, "time_axis is 3"),
        (lambda: nn.GRU(INPUTS, 2), {"time_axis": 2}, "when that axis"),
        (lambda: nn.GRU(INPUTS, 2), {"time_axis": "last"}, "not a number"),
        (lambda: nn.GRU(INPUTS, 2), {"state": {"h": "output.1"}}, "state names 'h'"),
        (lambda: nn.GRU(INPUTS, 2), {"dtype": "int4"}, "int4"),
        (lambda: nn.GRU(INPUTS, 2), {"sparsity": 90}, "below 1"),
        (lambda: nn.GRU(INPUTS, 2), UNREACHABLE, "the module with calibrate"),
        (around_gru(remembers), {}, "keeps state in an attribute"),
        (around_gru(branches), {}, "differs from the module's"),
        (around_gru(lambda m, x: None), {}, "returns no tensor"),
        (around_gru(lambda m, x: m.rnn(x.log())), {}, "not finite on the example"),
        (around_gru(lambda m, x: m.rnn(x.view(5, INPUTS))), {}, "start afresh"),
        (around_gru(lambda m, x: m.rnn(x - x.mean(0))), {}, "give time_axis=None"),
        (around_gru(lambda m, x: m.rnn(x.sort()[0])), {}, "TopK"),
        (around_gru(lambda m, x: m.rnn(x.lgamma())), {}, "cannot export.*lgamma"),
    ],
)
def test_a_refusal_says_why_and_writes_nothing(make, options, message):
    Path("m.smm").write_text("old")
    with pytest.raises(ValueError, match=message) as caught:
        exported(make(), torch.randn(5, 1, INPUTS), **options)
    assert "module.onnx" not in str(caught.value)
    assert [(p.name, p.read_text()) for p in Path().iterdir()] == [("m.smm", "old")]


def test_bad_arguments():
    layer, x = nn.Linear(2, 2), torch.ones(2)
    with pytest.raises(TypeError, match=r"must be an nn\.Module"):
        export(layer.state_dict(), x, "m.smm")
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        scripted = torch.jit.script(layer)
    with pytest.raises(TypeError, match="TorchScript"):
        export(scripted, x, "m.smm")
    with pytest.raises(ValueError, match="no floating-point tensor"):
        export(layer, np.ones(2), "m.smm")
    with pytest.raises(ValueError, match="'input' is empty"):
        export(layer, torch.ones(0, 2), "m.smm")
    with pytest.raises(ValueError, match="'unused' has no effect"):
        export(module(lambda m, x, unused: functional.relu(x)), (x, x), "m.smm")
    with pytest.raises(FileNotFoundError, match="missing"):
        export(layer, x, "missing/m.smm")
