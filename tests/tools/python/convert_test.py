"""convert's options and errors, against the bytes that the command writes."""

import ast
import errno
import json
import os
from pathlib import Path

import nam_models as nam
import numpy as np
import pytest
from driver import succeed, uniform
from samples import LAYERS, STATE_DICT
from sparse_matmul._text import decode_message

import sparse_matmul as sm

# Random weights do not survive pruning.
pytestmark = pytest.mark.filterwarnings("ignore::sparse_matmul.AccuracyWarning")

IMPORT = Path(__file__).parents[1] / "import"
# x, state0 -> y, next0
CELL = IMPORT / "frameworks/testdata/torch_gru_cell/torchscript.onnx"
WEIGHTS = uniform(32, 16)


@pytest.fixture(autouse=True)
def _files(_in_empty_folder):
    np.save("w.npy", WEIGHTS)
    np.save("b.npy", uniform(32))
    np.savez("c.npz", **STATE_DICT)
    Path("cli").mkdir()


@pytest.mark.parametrize(
    ("source", "options", "flags"),
    [
        ("w.npy", {}, ""),
        ("w.npy", {"dtype": "int8"}, "--dtype int8"),
        ("w.npy", {"dtype": "bfloat16"}, "--dtype bfloat16"),
        ("w.npy", {"dtype": np.float16}, "--dtype float16"),
        ("w.npy", {"dtype": np.dtype("float32")}, "--dtype float32"),
        ("w.npy", {"sparsity": np.float32(0.75)}, "--sparsity 0.75"),
        ("w.npy", {"sparsity": 0.5, "block": "8x4"}, "--sparsity 0.5 --block 8x4"),
        ("w.npy", {"sparsity": 0.5, "block": (1, 4)}, "--sparsity 0.5 --block 1x4"),
        (
            "w.npy",
            {"sparsity": 0.5, "keep_diagonal": True},
            "--sparsity 0.5 --keep-diagonal",
        ),
        ("w.npy", {"bias": Path("b.npy")}, "--bias b.npy"),
        ("w.npy", {"bias": uniform(32).tolist()}, "--bias b.npy"),
        ("w.npy", {"emit_c": True}, "--emit-c"),
        ("c.npz", {"layers": LAYERS}, f"--layers {LAYERS}"),
        ("c.npz", {"layers": LAYERS.split(",")}, f"--layers {LAYERS}"),
        (CELL, {}, ""),
        (CELL, {"state": {"state0": "next0"}}, "--state state0=next0"),
        (CELL, {"state": {"state0": None}}, "--state state0="),
        (CELL, {"shape": {"x": (1, 6)}}, "--shape x=1x6"),
        (CELL, {"shape": {"x": "1x6"}}, "--shape x=1x6"),
        (CELL, {"set": {"state0": 0.25}}, "--set state0=0.25"),
        (
            CELL,
            {"set": {"state0": np.arange(9).reshape(3, 3).T}},
            "--set state0=0,3,6,1,4,7,2,5,8",
        ),
    ],
)
def test_an_option_does_what_its_flag_does(source, options, flags):
    output = Path("m.c" if "emit_c" in options else "m.smm")
    succeed("convert", source, "-o", "cli" / output, *flags.split())
    sm.convert(source, output, **options)
    assert output.read_bytes() == ("cli" / output).read_bytes()


def test_every_flag_has_a_keyword():
    words = succeed("convert", "--help").replace(",", " ").split()
    flags = {word[2:].replace("-", "_") for word in words if word.startswith("--")}
    assert flags - {"help", "output"} == set(sm.convert.__kwdefaults__) - {"quiet"}


def test_the_report_goes_to_pythons_own_stdout(capsys):
    sm.convert(WEIGHTS, "m.smm")
    report = capsys.readouterr().out
    assert "32x16" in report
    assert f"Wrote m.smm, {os.path.getsize('m.smm')} bytes." in report


def test_quiet_prints_nothing(capfd):
    sm.convert(WEIGHTS, "m.smm", sparsity=0.5, quiet=True)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("quiet", [False, True])
def test_a_ruined_model_gives_one_warning(capfd, quiet):
    with pytest.warns(sm.AccuracyWarning, match=r"^m\.smm: pruning has ruined") as seen:
        sm.convert(WEIGHTS, "m.smm", sparsity=0.75, quiet=quiet)
    assert [warning.filename for warning in seen] == [__file__]
    assert "ruined" not in "".join(capfd.readouterr())
    assert sm.load("m.smm").output_size == 32


def test_each_reading_in_a_refusal_can_be_pasted_as_a_keyword():
    source = IMPORT / "onnx/testdata/fed_back.onnx"
    with pytest.raises(ValueError, match="which inputs are state") as error:
        sm.convert(source, "m.smm")
    _, *lines = str(error.value).splitlines()
    readings = [ast.literal_eval(line.removeprefix("  state=")) for line in lines]
    assert {"a": "q", "b": "p"} in readings
    assert {"a": "p", "b": None} in readings
    for state in readings:
        sm.convert(source, "m.smm", state=state, quiet=True)
        assert len(sm.load("m.smm").inputs) == 1 + list(state.values()).count(None)


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("--time-axis x:0=1 --time-axis y=none", "time_axis={'x:0': 1, 'y': None}"),
        ("--time-axis='-a b'=2. Or --set", "time_axis={'-a b': 2}. Or set="),
        (r"--state 'it'\''s --set=a'", """state={"it's --set": 'a'}"""),
        (
            r"--state $'a\033\'=' --time-axis x=0",
            r"""state={"a\x1b'": None}, time_axis={'x': 0}""",
        ),
        ("--block 2:4", "block='2:4'"),
    ],
)
def test_flags_in_a_message_become_keywords(flags, keywords):
    assert decode_message(f"Try: {flags}".encode()) == f"Try: {keywords}"


def test_a_state_dict_without_layers_gets_a_list_of_them():
    tensors = {"a --set b.weight": WEIGHTS, "a --set b.bias": WEIGHTS[:, 0]}
    with pytest.raises(ValueError, match=r"^source: a checkpoint needs layers=") as e:
        sm.convert(tensors, "m.smm")
    assert 'prefix "a --set b"' in str(e.value)


def test_a_name_that_looks_like_a_flag_stays_as_it_is():
    with pytest.raises(ValueError, match=r'"a --shape b\.weight"'):
        sm.convert(
            {"a --shape b.weight": np.arange(3)}, "m", layers="linear:a --shape b"
        )


@pytest.mark.parametrize(
    ("source", "options", "error", "message"),
    [
        ("absent.onnx", {}, FileNotFoundError, "absent.onnx"),
        ("absent_", {}, FileNotFoundError, "not a file or a Lyra prefix"),
        ("w\0.npy", {}, ValueError, "source: the path holds a null"),
        (__file__, {}, ValueError, "convert_test.py: "),
        ("w.npy", {"bias": "absent.npy"}, FileNotFoundError, "absent.npy"),
        ("w.npy", {"bias": uniform(16)}, ValueError, r"^bias: .* need \[32\]"),
        ("w.npy", {"dtype": "int4"}, ValueError, '"int4" is not one of auto, '),
        ("w.npy", {"block": (3, 3)}, ValueError, 'block "3x3" is not one of 4x4, '),
        ("w.npy", {"sparsity": 90}, ValueError, "For 90%, write 0.9"),
        ("w.npy", {"sparsity": np.nan}, ValueError, "sparsity=nan is not"),
        ("w.npy", {"sparsity": "0.5"}, TypeError, "sparsity must be a number"),
        ("w.npy", {"keep_diagonal": True}, ValueError, "needs sparsity="),
        ("w.npy", {"set": {"x": 1}}, ValueError, "set= is only for ONNX"),
        (WEIGHTS, {"layers": "linear"}, ValueError, "layers= is only for a state dict"),
        (STATE_DICT, {"bias": [0]}, ValueError, "bias= is only for a single matrix"),
        (STATE_DICT, {"layers": "gru:absent"}, ValueError, "^source: .*absent"),
        (STATE_DICT, {"layers": [1]}, TypeError, "layers: a name must be a string"),
        (CELL, {"state": "state0=next0"}, TypeError, "state must be a dict"),
        (CELL, {"shape": {"absent": [1]}}, ValueError, "shape= .*absent"),
        (CELL, {"shape": {"x": (0, 6)}}, ValueError, r"shape: \(0, 6\) is not like"),
        (CELL, {"shape": {"x": (1.5, 6)}}, ValueError, "is not like"),
        (CELL, {"set": {"state0": np.inf}}, ValueError, "not finite"),
        (CELL, {"set": {"state0": "one"}}, TypeError, "not a number"),
    ],
)
def test_an_error_leaves_the_old_file_whole(source, options, error, message):
    Path("m.smm").write_bytes(b"old")
    with pytest.raises(error, match=message):
        sm.convert(source, "m.smm", **options)
    assert Path("m.smm").read_bytes() == b"old"


@pytest.mark.parametrize(
    ("output", "number"),
    [("absent/m.smm", errno.ENOENT), ("cli", errno.EISDIR), ("w.npy/m", errno.ENOTDIR)],
)
def test_an_output_that_cannot_be_written(output, number):
    with pytest.raises(OSError, match=output) as caught:
        sm.convert(WEIGHTS, output)
    assert caught.value.errno == number


def test_an_input_is_never_overwritten():
    with pytest.raises(ValueError, match="would overwrite"):
        sm.convert(WEIGHTS, "b.npy", bias="b.npy")


@pytest.mark.parametrize("output", ["source", "bias", "é 模型", os.fsdecode(b"\xff")])
def test_any_name_will_do_for_the_output(output):
    for _ in range(2):
        sm.convert(WEIGHTS, output, bias=uniform(32))
    assert sm.load(output).output_size == 32


def test_an_amplifier_with_its_quality_and_metadata():
    small, y = nam.linear(np.eye(1, 4), 2)
    about = {"sample_rate": 44100, "metadata": {"loudness": -9, "name": "é"}}
    file = nam.container(small, nam.linear(np.eye(1, 4), 4)[0]) | about
    Path("amp.nam").write_text(json.dumps(file))
    sm.convert("amp.nam", "amp.smm", quality=0.2)
    model = sm.load("amp.smm")
    assert model.sample_rate == 44100
    assert model.metadata == about["metadata"] | {"source_format": "nam"}
    np.testing.assert_allclose(model.stream().run(np.eye(4, 1)), y.T, atol=1e-6)
    with pytest.raises(ValueError, match="from 0 to 1"):
        sm.convert("amp.nam", "amp.smm", quality=2)
    with pytest.raises(ValueError, match="quality= is only for"):
        sm.convert(WEIGHTS, "amp.smm", quality=0)
