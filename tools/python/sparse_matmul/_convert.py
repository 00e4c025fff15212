"""Trained weights to a model file."""

import math
import operator
import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, SupportsFloat, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _core
from ._arrays import Floats, is_named, is_real, to_floats_in_range, to_numpy
from ._audio import AudioOptions, to_count, to_samples
from ._errors import AccuracyWarning, warn
from ._tensors import Tensor, read_state_dict
from ._text import StrPath, decode_message, encode_name, encode_path

_Value = TypeVar("_Value")
_Arrays: TypeAlias = bytes | Floats | dict[bytes, Tensor]

_WARNING = re.compile(r"^Warning: (.*)\n(?=Wrote )", re.MULTILINE)


class SparseMatrix(Protocol):
    """One of SciPy's sparse matrices or arrays."""

    def toarray(self) -> Any: ...


@dataclass(frozen=True, kw_only=True)
class Source:
    """What to read and how, as the extension takes it. Bytes are text."""

    weights: _Arrays
    layers: bytes | None
    bias: bytes | Floats | None
    states: dict[bytes, bytes]
    shapes: dict[bytes, list[int]]
    constants: dict[bytes, list[float]]
    time_axes: dict[bytes, int | None]
    kept_outputs: list[bytes]
    initial_values: dict[bytes, list[float]]
    initial_files: list[bytes]
    quality: float | None


@dataclass(frozen=True, kw_only=True)
class Request:
    """Likewise, all the arguments of `convert`."""

    source: Source | _core.Graph
    audio: AudioOptions
    output: bytes
    dtype: str
    layer_dtypes: dict[bytes, str]
    sparsity: float
    block: str | None
    keep_diagonal: bool
    calibrate: _Arrays | list[bytes] | None
    min_snr: float | None
    isa: str | None
    emit_c: bool


def convert(
    source: StrPath | ArrayLike | SparseMatrix | Mapping[str, Any] | _core.Graph,
    output: StrPath,
    *,
    dtype: DTypeLike | Mapping[str | None, DTypeLike] | None = None,
    sparsity: float | None = None,
    block: str | tuple[int, int] | None = None,
    keep_diagonal: bool = False,
    calibrate: StrPath
    | Sequence[StrPath]
    | ArrayLike
    | Mapping[str, ArrayLike]
    | None = None,
    min_snr: float | None = None,
    isa: str | None = None,
    layers: str | Sequence[str] | None = None,
    bias: StrPath | ArrayLike | None = None,
    state: Mapping[str, str | None] | None = None,
    shape: Mapping[str, str | Sequence[int]] | None = None,
    set: Mapping[str, ArrayLike] | None = None,
    time_axis: Mapping[str, int | None] | None = None,
    keep_output: str | Sequence[str] = (),
    initial_state: StrPath | Mapping[str, ArrayLike] | None = None,
    quality: float | None = None,
    sample_rate: float | None = None,
    frame: int | None = None,
    hop: int | None = None,
    window: str | None = None,
    features: str | None = None,
    synthesis: str | None = None,
    delay: int | None = None,
    fft: int | None = None,
    mel_range: tuple[float, float] | None = None,
    emit_c: bool = False,
    quiet: bool = False,
) -> None:
    """Writes the model file that `sparse-matmul convert` would, and its report.

    Args:
        source: The path of any file that the command reads, or a Lyra prefix.
            Or a dense or sparse matrix of shape
            [outputs, inputs]. Or a state dict of NumPy arrays or PyTorch tensors.
            Arrays of integers are refused.
        output: The file to write. A failure leaves an existing one whole.
        dtype: The type of the stored weights: "auto" by default, "fixed16",
            "int8x16", "int8", "float32", "float16" or "bfloat16". Or a dict of
            them by layer name, in which the key None stands for all other layers.
        sparsity: The share of blocks to remove, at least 0 and below 1.
        block: Rows by columns of a block, as "4x4" or (4, 4). By default it is
            that of the zeros, or 4x4.
        keep_diagonal: Never prunes the diagonal of a recurrent matrix's gates.
        calibrate: Real inputs, to fit pruning and int8 to and to measure on:
            what `Stream.run` takes, [clips, steps, values], samples at the
            model's rate, or the paths of audio, .npy or .npz files.
        min_snr: In place of `sparsity`, finds each layer's fastest sparsity,
            block and type that keep the output above this many dB. It needs
            `calibrate`. A `dtype` or `block` narrows the search.
        isa: The kind of CPU that `min_snr` chooses for: "avx2", "avx512", "neon"
            or "neon_dot". By default it is this one's.
        layers: For a state dict or a checkpoint: the layers in order, as
            "gru:rnn,linear:fc,sigmoid" or a list of such items. Without it, the
            error lists the tensors.
        bias: For a matrix: an array or a .npy file of shape [outputs].
        state: For a graph: the output that feeds each input at the next step,
            or None for an input that is data.
        shape: For a graph: the shapes of inputs in one step.
        set: For a graph: inputs to make constant, each with one number or an array.
        time_axis: For a graph: the axis of each input to stream along, or None if
            each step stands alone.
        keep_output: For a graph: the outputs to keep, if not all are wanted.
        initial_state: What states start at: for each, one number or an array.
            Or the path of a .npz file of those.
        quality: For .nam: which of the file's sizes to take, from 0 to 1. By
            default it is the largest.
        sample_rate: Makes the model take audio at this rate, a hop at a step.
        frame: The samples that the model sees at a time.
        hop: The new samples in each step. By default it is the frame.
        window: "rectangular", "hann", "sqrt-hann", "hamming", "vorbis" or "povey".
        features: What the model takes of a frame: "samples" by default,
            "complex", "magnitude", "log-power", "log-mel" or "log-mel-kaldi".
        synthesis: What the model gives, to be turned into samples: "complex",
            "mask" or "samples".
        delay: The samples by which the model itself delays its audio.
        fft: The size of the transform, if it is longer than the frame.
        mel_range: Where the mel bands lie, in Hz.
        emit_c: Writes C source that holds the model as an array.
        quiet: Prints nothing. Otherwise the report goes to sys.stdout, and the
            progress of calibration to sys.stderr.

    Raises:
        OSError: A file could not be read or written.
        TypeError: An argument is of the wrong type.
        ValueError: The weights or the options cannot be converted.

    Warns:
        AccuracyWarning: The output is ruined. `quiet` does not hide this.
    """
    if keep_diagonal and sparsity is None and (block != "2:4" or min_snr is not None):
        raise ValueError("keep_diagonal= needs sparsity= or block='2:4'")
    if sample_rate is not None and isinstance(calibrate, np.ndarray):
        calibrate = to_samples(calibrate, "calibrate")
    if min_snr is not None and (calibrate is None or sparsity is not None):
        raise ValueError("min_snr= needs calibrate=, and takes the place of sparsity=")
    if isa is not None and min_snr is None:
        raise ValueError("isa= needs min_snr=")
    dtypes: dict[Any, object] = (
        dict(dtype) if isinstance(dtype, Mapping) else {None: dtype}
    )
    request = Request(
        audio=AudioOptions(
            sample_rate=None
            if sample_rate is None
            else to_number(sample_rate, "sample_rate"),
            frame=to_count(frame, "frame"),
            hop=to_count(hop, "hop"),
            delay=to_count(delay, "delay", least=0),
            fft=to_count(fft, "fft"),
            window=window,
            features=features,
            synthesis=synthesis,
            mel_range=None if mel_range is None else _check_range(*mel_range),
        ),
        output=encode_path(output, "output"),
        dtype=_dtype_name(dtypes.pop(None, None)),
        layer_dtypes={
            encode_name(layer, "dtype"): _dtype_name(kind)
            for layer, kind in dtypes.items()
        },
        sparsity=0.0 if sparsity is None else check_sparsity(sparsity),
        block=None if block is None else block_name(block),
        keep_diagonal=bool(keep_diagonal),
        calibrate=None if calibrate is None else _read_calibration(calibrate),
        min_snr=None if min_snr is None else _check_decibels(min_snr),
        isa=isa,
        emit_c=bool(emit_c),
        source=source
        if isinstance(source, _core.Graph)
        else describe_source(
            source,
            layers=layers,
            bias=bias,
            state=state,
            shape=shape,
            set=set,
            time_axis=time_axis,
            keep_output=keep_output,
            initial_state=initial_state,
            quality=quality,
        ),
    )
    report = decode_message(
        _core.convert(request, (lambda _: None) if quiet else _show_progress)
    )
    if not quiet:
        print(_WARNING.sub("", report), end="")
    for message in _WARNING.findall(report):
        warn(f"{os.fspath(output)}: {message}", AccuracyWarning)


def describe_source(
    source: Any,
    *,
    layers: str | Sequence[str] | None = None,
    bias: StrPath | ArrayLike | None = None,
    state: Mapping[str, str | None] | None = None,
    shape: Mapping[str, str | Sequence[int]] | None = None,
    set: Mapping[str, ArrayLike] | None = None,
    time_axis: Mapping[str, int | None] | None = None,
    keep_output: str | Sequence[str] = (),
    initial_state: StrPath | Mapping[str, ArrayLike] | None = None,
    quality: float | None = None,
) -> Source:
    """The options are those of `convert`."""
    kept = [keep_output] if isinstance(keep_output, str) else keep_output
    initial_files = []
    if isinstance(initial_state, str | os.PathLike):
        initial_files.append(encode_path(initial_state, "initial_state"))
        initial_state = None
    return Source(
        layers=None if layers is None else _join_layers(layers),
        bias=None if bias is None else _path_or_weights(bias, "bias"),
        states={
            name: b"" if fed_by is None else encode_name(fed_by, "state")
            for name, fed_by in _by_input(state, "state")
        },
        shapes={name: _sizes(sizes) for name, sizes in _by_input(shape, "shape")},
        constants=_numbers_by_input(set, "set"),
        time_axes={
            name: _axis(axis) for name, axis in _by_input(time_axis, "time_axis")
        },
        kept_outputs=[encode_name(name, "keep_output") for name in kept],
        initial_values=_numbers_by_input(initial_state, "initial_state"),
        initial_files=initial_files,
        quality=None if quality is None else to_number(quality, "quality"),
        weights=_read_source(source),
    )


def _check_range(low: object, high: object) -> tuple[float, float]:
    return to_number(low, "mel_range"), to_number(high, "mel_range")


def _show_progress(text: bytes) -> None:
    print(text.decode(), end="", file=sys.stderr, flush=True)


def _read_source(source: Any) -> _Arrays:
    if is_named(source):
        return read_state_dict(source, "source")
    if hasattr(source, "state_dict"):
        raise TypeError("source is a module. Pass its state_dict(), with layers=")
    if hasattr(source, "shape"):
        # Before a sparse matrix is made dense.
        _core.check_matrix_shape(tuple(source.shape), "source")
    elif not isinstance(source, str | os.PathLike | list | tuple):
        raise TypeError(
            "source must be a path, a matrix or a state dict, not "
            + type(source).__name__
        )
    return _path_or_weights(source, "source")


def _read_calibration(inputs: object) -> _Arrays | list[bytes]:
    if isinstance(inputs, list | tuple) and any(
        isinstance(x, str | os.PathLike) for x in inputs[:1]
    ):
        return [encode_path(path, "calibrate") for path in inputs]
    if not is_named(inputs):
        return _path_or_array(inputs, "calibrate")
    tensors = {}
    for name, value in inputs.items():
        array = to_floats_in_range(value, f"calibrate[{name!r}]")
        tensors[encode_name(name, "calibrate")] = Tensor("float32", array.shape, array)
    return tensors


def _path_or_array(value: object, argument: str) -> bytes | Floats:
    if isinstance(value, str | os.PathLike):
        return encode_path(value, argument)
    return to_floats_in_range(value, argument)


def _path_or_weights(value: object, argument: str) -> bytes | Floats:
    """As in a file, integers may be quantized weights that have lost their scale."""
    if hasattr(value, "dtype") and not isinstance(value, str):
        value = to_numpy(value, argument)
        if value.dtype.kind in "biu":
            raise ValueError(
                f"{argument} has dtype {value.dtype}, but weights must be floats. "
                "Cast it to float32, and if it is quantized, apply its scale"
            )
    return _path_or_array(value, argument)


def _dtype_name(dtype: object) -> str:
    if dtype is None:
        return "auto"
    if isinstance(dtype, type):
        return np.dtype(dtype).name
    return str(dtype).removeprefix("torch.")


def to_number(value: object, argument: str) -> float:
    if not isinstance(value, SupportsFloat):
        raise TypeError(f"{argument} must be a number, not {value!r}")
    return float(value)


def check_sparsity(value: object) -> float:
    sparsity = to_number(value, "sparsity")
    if not 0 <= sparsity < 1:
        raise ValueError(
            f"sparsity={value} is not at least 0 and below 1. For 90%, write 0.9"
        )
    return sparsity


def _check_decibels(value: object) -> float:
    decibels = to_number(value, "min_snr")
    if not 0 < decibels < math.inf:
        raise ValueError(f"min_snr={value} is not a number of dB above 0, such as 30")
    return decibels


def block_name(block: object) -> str:
    return "x".join(map(str, block)) if isinstance(block, tuple | list) else str(block)


def _join_layers(layers: str | Sequence[str]) -> bytes:
    items = [layers] if isinstance(layers, str) else layers
    return b",".join(encode_name(item, "layers") for item in items)


def _by_input(
    values: Mapping[str, _Value] | None, argument: str
) -> Iterable[tuple[bytes, _Value]]:
    if values is None:
        return []
    if not isinstance(values, Mapping):
        raise TypeError(f"{argument} must be a dict by input name, not {values!r}")
    return [(encode_name(name, argument), value) for name, value in values.items()]


def _sizes(shape: str | Sequence[int]) -> list[int]:
    error = ValueError(f"shape: {shape!r} is not like (1, 576), with sizes from 1")
    try:
        if isinstance(shape, str):
            sizes = [int(word) for word in shape.split("x")]
        else:
            sizes = [operator.index(size) for size in shape]
    except (TypeError, ValueError):
        raise error from None
    if not sizes or not all(1 <= size < 2**63 for size in sizes):
        raise error
    return sizes


def _axis(axis: int | None) -> int | None:
    if axis is None:
        return None
    if abs(operator.index(axis)) >= 2**31:
        raise ValueError(f"time_axis: {axis} is not an axis")
    return operator.index(axis)


def _numbers_by_input(
    values: Mapping[str, ArrayLike] | None, argument: str
) -> dict[bytes, list[float]]:
    return {name: _elements(x, argument) for name, x in _by_input(values, argument)}


def _elements(value: ArrayLike, argument: str) -> list[float]:
    array = to_numpy(value, argument)
    if not is_real(array.dtype):
        raise TypeError(f"{argument}: {value!r} is not a number or an array of them")
    elements = [float(element) for element in array.flat]
    if not elements or not all(map(math.isfinite, elements)):
        raise ValueError(f"{argument}: a value is empty or not finite")
    return elements
