"""The first inputs of each fuzzer, in the forms that its source describes."""

import gzip
import io
import itertools
import json
import zipfile
from pathlib import Path

import h5py
import json_models as other
import nam_models as nam
import numpy as np
from driver import succeed

TESTS = Path(__file__).resolve().parents[1]
FRAMEWORKS = TESTS / "tools/import/frameworks/testdata"
FORMATS = TESTS / "tools/import/formats/testdata"


def join(*parts):
    encoded = (p.encode() if isinstance(p, str) else p for p in parts)
    return b"\n--part--\n".join(encoded)


def saved(save, *arrays, **named):
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


def ramp(*shape, dtype="<f4"):
    return np.linspace(-1, 2, np.prod(shape)).reshape(shape).astype(dtype)


def onnx():
    operators = sorted((TESTS / "tools/import/onnx/testdata").glob("*.onnx"))
    for path in operators + sorted(
        [*FRAMEWORKS.glob("*/*.onnx"), *FORMATS.glob("*.onnx")]
    ):
        side = path.with_name("dynamo.onnx.data")
        yield join(path.read_bytes(), side.read_bytes() if side.exists() else "", "")
    for path in operators:
        for flags in ("--shape x=1x4x1\n--state h=y", "--set x=1,2\n--state h="):
            yield join(path.read_bytes(), "", flags)
    window = sorted(FRAMEWORKS.glob("torch_gru_window/dynamo.onnx*"))
    yield join(*(path.read_bytes() for path in window), "--time-axis x=0")


CHAINS = {
    "linear:a,batch_norm:b,relu,layer_norm=1e-3:n,elu=2,log_softmax": (
        "a.weight_orig 4 3\na.weight_mask 4 3\na.bias 4\nb.running_mean 4\n"
        "b.running_var 4\nb.weight 4\nb.bias 4\nn.weight 4\nn.bias 4"
    ),
    "linear:d,gelu,batch_norm:b,layer_norm:n,leaky_relu=0.1,softmax": (
        "d/kernel:0 3 2\nd/bias:0 2\nb/moving_mean 2\nb/moving_variance 2\n"
        "b/gamma 2\nb/beta 2\nn/gamma 2\nn/beta 2"
    ),
    "lstm:m,relu6,silu": (
        "m.weight_ih_l0 8 3\nm.weight_hh_l0 8 1\nm.weight_hr_l0 1 2\nm.bias_ih_l0 8"
        "\nm.bias_hh_l0 8\nm.h0 0"
    ),
    "rnn_tanh:r,sigmoid,rnn_relu:s,softplus": (
        "r.weight_ih 2 3\nr.weight_hh 2 2\ns/kernel 2 1\ns/recurrent_kernel 1 1"
    ),
    "gru_reset_before:g,tanh,layer_norm=1": (
        "g/cell/kernel 1 6\ng/cell/recurrent_kernel 2 6\ng/cell/bias 6"
    ),
}


def checkpoint():
    chains = dict(CHAINS)
    for path in sorted(FRAMEWORKS.glob("*/layers.txt")):
        layers = path.read_text().strip()
        file = path.with_name("weights.safetensors").read_bytes()
        end = 8 + int.from_bytes(file[:8], "little")
        yield join("file", layers, file)
        yield join("safetensors", layers, file[8:end], file[end:])
        chains[layers] = "\n".join(
            " ".join([name, *map(str, array.shape)])
            for name, array in np.load(path.with_name("weights.npz")).items()
        )
    for layers, shapes in chains.items():
        yield join("shapes", layers, shapes)
        yield join("shapes", "", shapes)
    for dtype, size in {"F16": 2, "BF16": 2, "F64": 8, "BOOL": 1, "I64": 8}.items():
        tensor = {"dtype": dtype, "shape": [2, 2], "data_offsets": [0, 4 * size]}
        header = json.dumps({"__metadata__": {"a": "b"}, "weight": tensor})
        yield join("safetensors", "linear:", header, b"1" * 4 * size)
    arrays = {"weight_orig": ramp(2, 3), "weight_mask": ramp(2, 3, dtype=bool)}
    for save in np.savez, np.savez_compressed:
        yield join("file", "linear:", saved(save, **arrays))
    archive = zipfile.ZipFile(io.BytesIO(saved(np.savez, **arrays)))
    members = [part for n in archive.namelist() for part in (n, archive.read(n))]
    yield join("zip", "linear:", *members)
    yield join("file", "linear:a", json.dumps({"a": {"weight": [[1, 2]], "bias": [3]}}))
    for path in sorted(FORMATS.glob("torch_*.npz")):
        case = np.load(path)
        file, layers = FORMATS / str(case["model"]), "".join(case["flags"][1:])
        if not zipfile.is_zipfile(file):
            yield join("file", layers, file.read_bytes())
            continue
        with zipfile.ZipFile(file) as archive:
            members = [(name, archive.read(name)) for name in archive.namelist()]
        yield join("zip", layers, *itertools.chain(*members))


def tflite():
    for path in sorted(FORMATS.glob("*.tflite")):
        yield path.read_bytes()
        if "loop" in path.name or "causal" in path.name:
            yield path.read_bytes() + b"\0"


def without_training(config):
    """Leaves out the settings that are never read, so that mutations go further."""
    idle = (
        "dtype",
        "trainable",
        "_initializer",
        "_regularizer",
        "_constraint",
        "_config",
    )
    return {key: value for key, value in config.items() if not key.endswith(idle)}


def describe_hdf5(file, config):
    shapes, texts = {}, {}

    def add(path, item):
        if isinstance(item, h5py.Dataset):
            shapes[path] = item.shape
        elif "weight_names" in item.attrs or path == "model_weights":
            names = np.array(item.attrs.get("weight_names", []), "S").astype(str)
            texts[path] = {"weight_names": names.tolist()}

    with h5py.File(file) as contents:
        contents.visititems(add)
        config = json.loads(
            contents.attrs.get("model_config", config), object_hook=without_training
        )
    return json.dumps({"config": config, "shapes": shapes, "texts": texts}).encode()


def keras():
    for path in sorted(FORMATS.glob("*.h5")):
        yield describe_hdf5(path, "{}")
    for path in sorted(FORMATS.glob("*.keras")):
        with zipfile.ZipFile(path) as archive:
            weights = io.BytesIO(archive.read("model.weights.h5"))
            yield describe_hdf5(weights, archive.read("config.json"))


def array():
    for dtype in "<f2", ">f4", "<f8", "|b1", "<i4":
        for weights in ramp(4, 3, dtype=dtype), ramp(3, 4, dtype=dtype).T:
            file = saved(np.save, weights)
            end = file.index(b"\n") + 1
            yield join("npy", file, saved(np.save, ramp(4)))
            yield join("header", file[10:end], file[end:])
    yield join("sequence", saved(np.save, ramp(2, 1, 3)))
    yield join("sequence", saved(np.savez, a=ramp(2), b=ramp(2, 2)))
    yield join("sequence", saved(np.save, ramp(2, 2, 3, dtype=">i2")))
    yield join("file", saved(np.savez, ramp(4, 3, 1)))
    for form, body in (
        ("coordinate real general", "% A note.\n3 4 2\n1 2 0.5\n3 4 -1e3"),
        ("coordinate pattern symmetric", "3 3 2\n2 1\n3 3"),
        ("array integer skew-symmetric", "3 3\n1\n2\n3"),
    ):
        yield join("file", f"%%MatrixMarket matrix {form}\n{body}\n".encode())
    for form, data, first, second in (
        ("csr", ramp(3), [0, 1, 1, 2, 3], [0, 5, 2]),
        ("csc", ramp(3), [0, 1, 1, 2, 3, 3, 3], [0, 3, 2]),
        ("bsr", ramp(2, 2, 3), [0, 1, 2], [1, 0]),
        ("coo", ramp(3), [0, 3, 3], [5, 1, 1]),
        ("dia", ramp(2, 6), [-1, 2], []),
    ):
        arrays = form.encode(), [4, 6], data, first, second
        yield join("scipy", *(saved(np.save, np.array(x)) for x in arrays))
    for rows, cols in (1, 1), (4, 8), (5, 3):
        mask = (ramp(rows, cols) > 0).astype("<f4")
        for dtype in "<f4", "<i2":
            arrays = ramp(rows, cols, dtype=dtype), mask, ramp(rows)
            files = [values.tobytes() for values in arrays]
            yield join("raw", *files)
            yield join("deflate", *files)
            yield join("gz", *(gzip.compress(file, mtime=0) for file in files))


def model():
    for path in sorted((TESTS / "layers/model/testdata").glob("*.smm")):
        yield path.read_bytes()
    types = itertools.cycle(["float32", "fixed16", "int8", "bfloat16", "float16"])
    for path in sorted(FRAMEWORKS.glob("*/dynamo.onnx")):
        succeed("convert", path, "-o", "seed.smm", "--dtype", next(types))
        yield Path("seed.smm").read_bytes()


def amp():
    x = np.zeros((1, 2))
    slimmable = {"method": "slice_channels_uniform"}
    slim = nam.wavenet(x, nam.array(3, 1, slimmable=slimmable, gated=True))[0]
    lstm = nam.lstm(x, 2, 2, sample_rate=100, metadata={"date": {"year": 1}})[0]
    aida = other.Chain(x).cell("gru", 2).dense(1).file | {"in_skip": 1, "in_gain": 3}
    for file in (
        *(nam.everything(x)[0], nam.convnet(x, True)[0], nam.linear(x, 3)[0]),
        *(slim, lstm, nam.container(lstm, slim)),
        *(other.every_layer(x).file, other.pictures(x).file, aida),
        *(other.proteus(x, "LSTM")[0], other.smart_amp(x, "gated")[0]),
    ):
        yield json.dumps(file).encode()


SEEDS = {
    "amp": amp,
    "array": array,
    "checkpoint": checkpoint,
    "keras": keras,
    "model": model,
    "onnx": onnx,
    "tflite": tflite,
}
