"""Input past each limit of docs/guarantees.md is refused by name, in 1 GB."""

import io
import itertools
import json
import os
import resource
import struct
import zipfile
import zlib
from pathlib import Path

import nam_models as nam
import numpy as np
import onnx_writer as onnx
import pytest
from driver import FORMAT_1_MODEL, call

MEGABYTE = 2**20
DEPTHWISE = {"groups_input": 1024, "layer1x1": {"active": True, "groups": 1024}}


def assert_refused(cause, *args):
    def cap_memory():
        resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))

    result = call(*args, preexec_fn=cap_memory)
    assert result.returncode in (1, 2), result.stderr[:1000]
    assert str(cause) in result.stderr.decode()
    assert not Path("out").exists()


def assert_not_converted(cause, path, *flags):
    assert_refused(cause, "convert", path, "-o", "out", *flags)


def write(name, start=b"", zeros=0):
    """The zeros are a hole, which takes no room on the disk."""
    Path(name).write_bytes(start)
    os.truncate(name, len(start) + zeros)
    return name


def npy_header(*shape):
    file = io.BytesIO()
    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    return file.getvalue()


def deflated_zeros(megabytes):
    """A deflate stream, made of one megabyte's many times, and its CRC."""
    zeros = bytes(MEGABYTE)
    packer = zlib.compressobj(wbits=-15)
    block = packer.compress(zeros) + packer.flush(zlib.Z_FULL_FLUSH)
    crc = 0
    for _ in range(megabytes):
        crc = zlib.crc32(zeros, crc)
    return block * megabytes + packer.flush(), crc


def gzipped_zeros(megabytes):
    stream, crc = deflated_zeros(megabytes)
    trailer = struct.pack("<II", crc, megabytes * MEGABYTE)
    return b"\x1f\x8b\x08" + bytes(7) + stream + trailer


@pytest.mark.parametrize(
    ("shape", "limit"),
    [((2**22 + 1, 1), 2**22), ((1, 2**22 + 1), 2**22), ((2**14, 2**14 + 1), 2**28)],
)
def test_a_matrix(shape, limit):
    write("w.npy", npy_header(*shape), 4 * shape[0] * shape[1])
    assert_not_converted(limit, "w.npy")


def test_a_header_that_declares_more_than_any_file_holds():
    assert_not_converted(2**32, write("w.npy", npy_header(2**40, 2**40)))


@pytest.mark.parametrize("name", ["w.npy", "w.npz", "w.safetensors"])
def test_an_array_file(name):
    assert_not_converted(2**32, write(name, zeros=2**32 + 1))
    assert_refused(2**32, "run", FORMAT_1_MODEL, "-i", name, "-o", "out")


def test_the_output_of_a_run():
    np.save("w.npy", np.zeros((2**16, 1), np.float32))
    assert call("convert", "w.npy", "-o", "m.smm").returncode == 0
    np.save("x.npy", np.zeros((2**14 + 1, 1), np.float32))
    assert_refused(2**32, "run", "m.smm", "-i", "x.npy", "-o", "out")


def test_a_model_file():
    assert_refused(2 * 10**9, "inspect", write("m.smm", zeros=2 * 10**9 + 1))


def test_a_vector_in_a_model_file():
    np.save("w.npy", np.ones((1, 37), np.float32))
    assert call("convert", "w.npy", "-o", "m.smm").returncode == 0
    sizes, lie = (struct.pack("<3i", 2, size, 1) for size in (37, 2**31 - 1))
    body = Path("m.smm").read_bytes()[:-4].replace(sizes, lie)
    write("m.smm", body + struct.pack("<I", zlib.crc32(body)))
    assert_refused(2**22, "bench", "m.smm")


def test_threads():
    assert_refused(1024, "bench", FORMAT_1_MODEL, "--threads", 1025)


def test_lyra_files():
    write("mask.raw", zeros=4)
    write("weights.raw", zeros=4 * 2**28 + 4)
    write("bias.raw", zeros=4 * 2**22 + 4)
    assert_not_converted("bias.raw: too large", "./")
    write("bias.raw", zeros=4096)
    assert_not_converted("weights.raw: too large", "./")


def test_lyra_files_once_inflated():
    write("mask.raw", zeros=4)
    write("bias.raw", zeros=4096)
    write("weights.raw.gz", gzipped_zeros(1025))
    assert_not_converted("weights.raw.gz: too large", "./")


def gzipped_noise(megabytes):
    """Many members, whose bytes need decoding one by one, as weights' do."""
    noise = np.random.default_rng(0).standard_normal(MEGABYTE // 4, np.float32)
    return zlib.compress(noise.tobytes(), wbits=31) * megabytes


@pytest.mark.parametrize("name", ["weights.raw.gz", "mask.raw.gz"])
@pytest.mark.parametrize(
    "make",
    [
        lambda: gzipped_zeros(1) * 2000,
        lambda: gzipped_zeros(1025)[:-4] + struct.pack("<I", 4096),
        lambda: gzipped_zeros(1025) + bytes(512),
    ],
    ids=["many members", "a false trailer", "padding"],
)
def test_a_lyra_file_whose_trailer_understates_it(name, make):
    write("bias.raw", zeros=4096)
    write("weights.raw.gz", gzipped_zeros(1000))
    write("mask.raw.gz", gzipped_zeros(1000))
    write(name, make())
    assert_not_converted(f"{name}: too large: the limit is {2**30}", "./")


def test_lyra_weights_that_barely_compress():
    write("bias.raw", zeros=4096)
    write("mask.raw.gz", gzipped_zeros(4))
    write("weights.raw.gz", gzipped_noise(20) + gzipped_zeros(1) * 2000)
    assert_not_converted(f"weights.raw.gz: too large: the limit is {2**30}", "./")


def test_a_npz_once_unpacked():
    with zipfile.ZipFile("w.npz", "w") as archive:
        for name in "abc":
            archive.writestr(f"{name}.npy", deflated_zeros(1)[0])
            member = archive.filelist[-1]
            member.compress_type = zipfile.ZIP_DEFLATED
            member.file_size = 3 * 2**29
    assert_not_converted(2**32, "w.npz")


def test_arrays_in_a_npz():
    with zipfile.ZipFile("w.npz", "w") as archive:
        for i in range(2**16 + 1):
            archive.writestr(f"{i}.npy", b"")
    assert_not_converted(2**16, "w.npz")


EMPTY_TENSOR = {"dtype": "F32", "shape": [0], "data_offsets": [0, 0]}


@pytest.mark.parametrize(
    ("make_header", "limit"),
    [
        (lambda: dict.fromkeys(range(2**16 + 1), EMPTY_TENSOR), 2**16),
        (lambda: {"a": [0] * 2**20}, 2**20),
        (lambda: {"a": " " * 2**24}, 2**24),
    ],
)
def test_a_safetensors_header(make_header, limit):
    text = json.dumps(make_header()).encode()
    write("w.safetensors", struct.pack("<Q", len(text)) + text)
    assert_not_converted(limit, "w.safetensors")


def test_layers_in_a_checkpoint():
    np.savez("w.npz", weight=np.ones((2, 1), np.float32))
    assert_not_converted(2**16, "w.npz", "--layers", "linear:" + ",softmax" * 14000)


def test_an_onnx_file():
    assert_not_converted(2 * 10**9, write("m.onnx", b"\x08", 2 * 10**9))


def test_an_onnx_side_file():
    write("side", zeros=2 * 10**9 + 1)
    write("m.onnx", onnx.model(onnx.external("w", [1], "side")))
    assert_not_converted(2 * 10**9, "m.onnx")


def expansions(*shapes):
    parts = [onnx.integers("one", [1])]
    for i, shape in enumerate(shapes):
        parts.append(onnx.integers(f"shape{i}", shape))
        parts.append(onnx.node("Expand", ["one", f"shape{i}"], f"wide{i}"))
    return parts


def chain(length):
    names = ["x", *map(str, range(length))]
    return [onnx.node("Tanh", [a], b) for a, b in itertools.pairwise(names)]


def outer_product():
    return [
        onnx.graph_input("a", [2**11 + 1, 1]),
        onnx.graph_input("b", [1, 2**11]),
        onnx.node("Mul", ["a", "b"], "outer"),
    ]


ONNX_PARTS = {
    "one tensor": (2**28, lambda: [onnx.sparse_zeros("w", [2**28 + 1])]),
    "all tensors": (2**28, lambda: [onnx.sparse_zeros(n, [2**27]) for n in "abc"]),
    "computed tensor": (2**24, lambda: expansions([2**24 + 1])),
    "axes": ("the limit is 16", lambda: expansions([1] * 17)),
    "inputs": (512, lambda: [onnx.graph_input(str(i), [1]) for i in range(512)]),
    "computed vector": (2**22, outer_product),
    "vector": (2**22, lambda: [onnx.graph_input("long", [2**22 + 1])]),
    "all vectors": (
        2**26,
        lambda: [onnx.graph_input(str(i), [2**22]) for i in range(17)],
    ),
    "layers": (2**16, lambda: chain(2**16 + 1)),
    "history": (
        2**15,
        lambda: [
            onnx.integers("pads", [0, 0, 2**15 + 1, 0, 0, 0]),
            onnx.node("Pad", ["x", "pads"], "padded"),
        ],
    ),
}


@pytest.mark.parametrize("name", ONNX_PARTS)
def test_an_onnx_graph(name):
    limit, make_parts = ONNX_PARTS[name]
    assert_not_converted(limit, write("m.onnx", onnx.model(*make_parts())))


SQUARE = [2**10, 2**10]


def repeated(operator, *others, start="wide0", times=65):
    """A chain of nodes, each of which computes as much as `start` holds."""
    names = [start, *(f"{operator}{i}" for i in range(times))]
    return [onnx.node(operator, [a, *others], b) for a, b in itertools.pairwise(names)]


def looped(turns, *nodes):
    body = onnx.graph(["turn", "go", "in"], ["go", "out"], *nodes)
    return [
        onnx.integers("turns", [turns], shape=[]),
        onnx.node("Loop", ["turns", "", "wide0"], "last", body=body),
    ]


def branched(*nodes):
    branch = onnx.graph([], ["one"], *nodes)
    return [onnx.node("If", ["one"], "taken", then_branch=branch, else_branch=branch)]


ONNX_WORK = {
    "expansions": lambda: expansions(*[SQUARE] * 65),
    "the largest tensors": lambda: expansions(*[[2**24]] * 5),
    "slow functions": lambda: expansions(SQUARE) + repeated("Erf"),
    "softmax": lambda: expansions(SQUARE) + repeated("Softmax"),
    "powers": lambda: expansions(SQUARE) + repeated("Pow", "wide0"),
    "transposes": lambda: expansions(SQUARE) + repeated("Transpose"),
    "products": lambda: expansions([2**20, 1], [1, 1]) + repeated("MatMul", "wide1"),
    "reads": lambda: expansions([2**24]) + repeated("Identity"),
    "values of a step": lambda: [
        *expansions([2**20, 1, 1]),
        onnx.node("Expand", ["x", "shape0"], "steps"),
        *repeated("Tanh", start="steps"),
    ],
    "computed shapes": lambda: [
        *expansions([2**10, 2**9]),
        onnx.node("Shape", ["wide0"], "sizes"),
        onnx.node("Add", ["sizes", "sizes"], "doubled"),
        onnx.node("Expand", ["one", "doubled"], "large"),
        onnx.node("Flatten", ["large"], "flat", axis=0),
        *repeated("Sin", start="flat", times=32),
    ],
    "shapes from elements": lambda: [
        *expansions([100]),
        onnx.integers("million", [2**20]),
        onnx.node("ReduceMax", ["wide0"], "largest"),
        onnx.node("Mul", ["largest", "million"], "size"),
        *(onnx.node("Expand", ["one", "size"], f"hidden{i}") for i in range(65)),
    ],
    "a short loop": lambda: (
        expansions(SQUARE) + looped(65, onnx.node("Tanh", ["in"], "out"))
    ),
    "a long loop": lambda: (
        expansions([2**11]) + looped(2**16, onnx.node("Tanh", ["in"], "out"))
    ),
    "a branch": lambda: expansions(SQUARE) + branched(*repeated("Tanh")),
}


@pytest.mark.parametrize("name", ONNX_WORK)
def test_the_values_that_an_onnx_graph_computes(name):
    write("m.onnx", onnx.model(*ONNX_WORK[name]()))
    assert_not_converted("too large once", "m.onnx")


def wavenet_of(dilations, channels=1, **more):
    layers = nam.array(channels, 1, dilations=dilations, **more)
    file = nam.Weights().file("WaveNet", {"layers": [layers]})
    return json.dumps(file | {"weights": [0] * 500_000})


@pytest.mark.parametrize(
    ("limit", "text"),
    [
        (2**21, lambda: '{"a": [' + "[]," * 2**22),
        (64, lambda: '{"a": ' + "[" * 100_000),
        (1024, lambda: wavenet_of([1] * 2000)),
        (1024, lambda: wavenet_of([1], channels=10**9)),
        (2**17, lambda: wavenet_of([2**15] * 3)),
        (2**21, lambda: wavenet_of([2**15], channels=64)),
        (2**23, lambda: wavenet_of([1] * 9, 1024, **DEPTHWISE)),
        (2**35, lambda: json.dumps(nam.lstm(np.eye(1), 200, 1, sample_rate=768e3)[0])),
    ],
)
def test_an_amplifier(limit, text):
    Path("amp.nam").write_text(text())
    assert_not_converted(limit, "amp.nam")


def test_the_size_of_an_amplifier_file():
    assert_not_converted(2**26, write("amp.nam", b"{", zeros=3 * 10**9))
