"""The .safetensors and .npz containers, sound and damaged, and other files."""

import io
import json
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest
from checkpoints import (
    assert_computes,
    convert_file,
    refuse_file,
    save_safetensors,
    write_safetensors,
)
from driver import call, fail, uniform

WEIGHT = uniform(3, 5)
ENTRY = {"dtype": "F32", "shape": [3, 5], "data_offsets": [0, 60]}


def npy_bytes(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def write_zip(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members:
            archive.writestr(name, contents)


def assert_holds(path, weight):
    report = convert_file(path, "linear")
    assert_computes(lambda x: x @ weight.T, weight.shape[1])
    return report


@pytest.mark.parametrize("dtype", ["<f2", "<f4", "<f8"])
def test_safetensors_types(dtype):
    weight = WEIGHT.astype(dtype)
    save_safetensors({"odd": np.ones(3, bool), "step": np.array(7), "weight": weight})
    assert 'Not used: tensor "step"' in assert_holds("c.safetensors", weight)


def test_safetensors_bfloat16():
    top = (WEIGHT.view("<u4") >> 16).astype("<u2")
    entry = ENTRY | {"dtype": "BF16", "data_offsets": [0, 30]}
    write_safetensors({"weight": entry}, top.tobytes())
    assert_holds("c.safetensors", (top.astype("<u4") << 16).view("<f4"))


@pytest.mark.parametrize("start", [b"\x80\x02", b"PK", b"\x08\x01"])
def test_a_header_length_that_looks_like_another_format(start):
    header = json.dumps({"weight": ENTRY}).ljust(int.from_bytes(start, "little"))
    write_safetensors(header.encode(), WEIGHT.tobytes(), "c.bin")
    assert_holds("c.bin", WEIGHT)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize(("dtype", "order"), [("<f4", "C"), (">f8", "F"), ("<f2", "F")])
def test_npz_layouts(save, dtype, order):
    weight = WEIGHT.astype(dtype, order=order)
    save("c.npz", weight=weight, name="text", options={"a": 1})
    assert_holds("c.npz", weight)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.full((2, 2), 1e300), "too large for float32"),
        (np.zeros((2, 2), [("a]'", "i4"), ('"[', [("b", "f4", 2)])]), "structured"),
        (np.zeros((2, 2), np.longdouble), "dtype"),
        (np.zeros((2, 2), "datetime64[s]"), "dtype"),
        (np.full((2, 2), np.nan), "NaN"),
    ],
)
def test_an_odd_array_is_an_error_only_where_it_is_needed(array, cause):
    np.savez("c.npz", weight=WEIGHT, **{"odd.weight": array})
    assert_holds("c.npz", WEIGHT)
    assert cause in refuse_file("c.npz", "linear:odd")


def test_an_unused_safetensor_may_be_too_large_for_float32():
    save_safetensors({"best": np.array(1e300), "weight": WEIGHT})
    assert_holds("c.safetensors", WEIGHT)


def test_npz_with_zip64_throughout(monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 1)
    np.savez_compressed("c.npz", first=np.ones(9), weight=WEIGHT)
    assert b"PK\x06\x06" in Path("c.npz").read_bytes()
    assert_holds("c.npz", WEIGHT)


def test_other_members_of_an_archive_are_listed():
    write_zip(
        "c.npz", [("d/", ""), ("d/a.txt", "a"), ("weight.npy", npy_bytes(WEIGHT))]
    )
    assert 'Not used: tensor "d/a.txt"' in assert_holds("c.npz", WEIGHT)


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        (b'{"weight": ', "not a JSON object"),
        (b'{"a":' + b"[" * 50000 + b"]" * 50000 + b"}", "no dtype"),
        ({"weight": 3}, "no dtype"),
        ({"weight": ENTRY | {"shape": [3, -5]}}, "shape is not a list of sizes"),
        ({"weight": ENTRY | {"shape": [2**63]}}, "shape is not a list of sizes"),
        ({"weight": ENTRY | {"shape": [2**32, 2**32]}}, "too large"),
        ({"weight": ENTRY | {"shape": [30000, 30000]}}, "truncated"),
        ({"weight": ENTRY | {"shape": [3, 4]}}, "needs 48 bytes"),
        ({"weight": ENTRY | {"data_offsets": [0]}}, "a start and an end"),
        ({"weight": ENTRY | {"data_offsets": [60, 0]}}, "a start and an end"),
        ({"weight": ENTRY | {"data_offsets": [0, 2**62]}}, "truncated"),
        ({"weight": ENTRY, "bias": ENTRY}, "starts at 0 instead of 60"),
        ({"weight": ENTRY | {"dtype": "F8_E4M3"}}, 'dtype "F8_E4M3"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_lying_safetensors_header(header, cause):
    write_safetensors(header, WEIGHT.tobytes())
    assert cause in refuse_file("c.safetensors", "linear")


@pytest.mark.parametrize("item", [b"[", b"{},"])
def test_a_safetensors_header_of_too_many_values(item):
    write_safetensors(b'{"a":[' + item * 2**20, b"")
    assert "too many values" in refuse_file("c.safetensors", "linear")


def test_punctuation_in_safetensors_metadata_is_only_text():
    metadata = {"folder": "\\", "tags": '"' + "," * 2**20}
    write_safetensors({"__metadata__": metadata, "weight": ENTRY}, WEIGHT.tobytes())
    assert_holds("c.safetensors", WEIGHT)


@pytest.mark.parametrize("path", ["c.safetensors", "c.npz"])
def test_truncated_files(path):
    save_safetensors({"weight": WEIGHT})
    np.savez("c.npz", weight=WEIGHT)
    whole = Path(path).read_bytes()
    for size in (1, 7, 9, 40, len(whole) - 30, len(whole) - 1):
        Path(path).write_bytes(whole[:size])
        assert "truncated" in refuse_file(path, "linear")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_flipped_bit_in_an_npz(save):
    save("c.npz", weight=uniform(20, 20))
    contents = bytearray(Path("c.npz").read_bytes())
    contents[800] ^= 1
    Path("c.npz").write_bytes(contents)
    assert "corrupt" in refuse_file("c.npz", "linear")


@pytest.mark.parametrize(
    ("size", "cause"),
    [(10, "corrupt"), (2**31 - 1, "corrupt"), (2**32 - 2, "too large")],
)
def test_an_npz_that_lies_about_a_size(size, cause):
    write_zip("c.npz", [(name, npy_bytes(WEIGHT)) for name in ("weight.npy", "b.npy")])
    contents = bytearray(Path("c.npz").read_bytes())
    struct.pack_into("<I", contents, contents.index(b"PK\x01\x02") + 24, size)
    Path("c.npz").write_bytes(contents)
    assert cause in refuse_file("c.npz", "linear")


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_an_npz_with_one_name_twice():
    write_zip("c.npz", [("weight.npy", npy_bytes(WEIGHT))] * 2)
    assert "appears twice" in refuse_file("c.npz", "linear")


@pytest.mark.parametrize(
    ("contents", "cause"),
    [(b"", "empty"), (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull")],
)
def test_a_download_that_failed(contents, cause):
    Path("c.safetensors").write_bytes(contents)
    assert cause in refuse_file("c.safetensors", "linear")


def test_a_checkpoint_can_come_through_a_pipe():
    np.savez("c.npz", weight=WEIGHT)
    flags = ["-o", "m.smm", "--layers", "linear", "--dtype", "float32"]
    call("convert", "/dev/stdin", *flags, input=Path("c.npz").read_bytes())
    assert_computes(lambda x: x @ WEIGHT.T, 5)


@pytest.mark.parametrize(
    ("path", "flag", "value"),
    [
        ("w.npy", "--layers", "linear"),
        ("w.npy", "--state", "a=b"),
        ("c.npz", "--bias", "w.npy"),
        ("c.npz", "--shape", "a=1x2"),
        ("c.npz", "--set", "a=1,2"),
        ("g.onnx", "--layers", "linear"),
    ],
)
def test_an_option_for_another_format(path, flag, value):
    np.save("w.npy", WEIGHT)
    np.savez("c.npz", weight=WEIGHT, bias=WEIGHT[:, 0])
    Path("g.onnx").write_bytes(b"\x08\x07")
    message = fail("convert", flag, value, path, "-o", "m.smm")
    assert f"{path}: {flag} is only for" in message
