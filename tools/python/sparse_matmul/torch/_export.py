"""A module to a model file, by way of ONNX."""

import io
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor, nn

from .._convert import convert
from .._model import load
from .._text import StrPath
from ._agreement import TRACING_ADVICE, check_agreement
from ._calibration import to_rows
from ._function import Function
from ._layout import Layout, find_layout, runs_frame_by_frame

# The first with LayerNormalization.
_OPSET = 17
# The module's name within _Traced, which the tracer puts in those of its nodes.
_WRAPPED = "_wrapped_"


def export(
    module: nn.Module,
    example: Tensor | Sequence[Any],
    path: StrPath,
    *,
    time_axis: int | Literal["auto"] | None = "auto",
    state: Mapping[str, str | None] | None = None,
    **options: Any,
) -> None:
    """Writes a model that computes `module` one step at a time, for one stream.

    Before anything is written, the model in float32 must agree with the module
    on the example and on variations of it. The work is done on a copy in
    evaluation mode, so the module and its pruning masks stay as they are.

    Args:
        module: Takes either a whole sequence, or a step and its state. State
            starts at zero in the stream.
        example: The argument of `forward`, or a tuple of them, data first.
            Tensors must hold floats. Anything else becomes a constant.
        path: The file to write. A failure leaves an existing one whole.
        time_axis: The axis of the first input along which the stream steps. By
            default it is found by trial. With None, all of the example is one
            step, its batch included.
        state: For each input that is state, the output that feeds it, as in
            {"h": "output.1"}. Any other input is then data. By default an
            input is state where names or the module leave no doubt which
            output feeds it, and a doubt is an error.
        **options: For `sparse_matmul.convert`, such as `dtype` and `quiet`.
            Blocks and diagonals that are already pruned need none. `calibrate`
            may also be shaped like the example, with any length and batch.

    Raises:
        OSError: The file could not be written.
        ValueError: The module cannot run as a stream. The message says why.
    """
    if not isinstance(module, nn.Module):
        raise TypeError(f"module must be an nn.Module, not {type(module).__name__}")
    if isinstance(module, torch.jit.ScriptModule):
        raise TypeError("module is TorchScript. Pass the module that it was made from")
    with torch.no_grad(), torch.autocast("cpu", enabled=False):
        function = Function(module, example)
        _check_recurrent_layers(function)
        layout = find_layout(function, time_axis, state)
        if "calibrate" in options:
            options["calibrate"] = to_rows(options["calibrate"], function, layout)
        if options.get("sparsity") is None and options.get("min_snr") is None:
            options.pop("keep_diagonal", None)  # The converter finds a Pruner's.
        # A tracer unrolls Python's loops, so a single frame is the safer trace.
        by_frame = bool(layout.time and layout.states) and runs_frame_by_frame(
            function, layout
        )
        graph = _trace(function, layout, by_frame)
        # Naming every input leaves the importer no doubt.
        ports: dict[str, Any] = {
            "state": dict.fromkeys(layout.example) | _feeds(layout)
        }
        if by_frame or time_axis is None:
            data = [name for name in layout.example if name not in layout.states]
            ports["time_axis"] = dict.fromkeys(data)
        with tempfile.TemporaryDirectory() as folder:
            source, exact = Path(folder, "module.onnx"), Path(folder, "exact.smm")
            source.write_bytes(graph)
            try:
                convert(source, exact, dtype="float32", quiet=True, **ports)
                check_agreement(load(exact), function, layout)
                convert(source, path, **ports, **options)
            except ValueError as error:
                raise ValueError(_explain(error, source, function, layout)) from None


class _Traced(nn.Module):
    """Takes the example's tensors, and returns the results, then the states."""

    def __init__(self, function: Function, layout: Layout) -> None:
        super().__init__()
        self.add_module(_WRAPPED, function.module)
        self._function = function
        self._layout = layout

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        layout = self._layout
        outputs = self._function(dict(zip(layout.example, inputs, strict=True)))
        names = [*layout.results, *layout.states.values()]
        return tuple(outputs[name].float() for name in names)


def _feeds(layout: Layout) -> dict[str, str]:
    """Each state's output in ONNX, where one with two uses needs two names."""
    uses = [*layout.results, *layout.states.values()]
    return {
        name: output if uses.count(output) == 1 else f"{output} as {name}"
        for name, output in layout.states.items()
    }


def _check_recurrent_layers(function: Function) -> None:
    for layer, name in function.recurrent_layers().items():
        if isinstance(layer, nn.RNNBase) and layer.bidirectional:
            raise ValueError(f"{name} is bidirectional, but a stream only runs forward")
        if isinstance(layer, nn.RNNBase) and layer.proj_size:
            raise ValueError(
                f"{name} has a proj_size, which ONNX cannot express. "
                "sparse_matmul.convert reads it from a state dict, with layers="
            )


def _trace(function: Function, layout: Layout, by_frame: bool) -> bytes:
    """Returns an ONNX file."""
    try:
        import onnx  # Not at the top, since pruning does without it.
    except ModuleNotFoundError as error:
        error.add_note("export needs sparse-matmul's torch extra, which has onnx.")
        raise

    inputs, time = layout.example, layout.time
    if by_frame:
        inputs, time = next(layout.frames()), {}
    file: Any = io.BytesIO()
    try:
        with warnings.catch_warnings():
            # They doubt that a trace holds for other inputs, which is checked.
            warnings.simplefilter("ignore")
            torch.onnx.export(
                _Traced(function, layout).eval(),
                tuple(inputs.values()),
                file,
                input_names=list(inputs),
                output_names=[*layout.results, *_feeds(layout).values()],
                dynamic_axes={name: {axis: "time"} for name, axis in time.items()},
                opset_version=_OPSET,
                # The newer exporter fixes the length of a recurrent layer.
                dynamo=False,
            )
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise ValueError(f"PyTorch cannot export the module: {cause}") from error

    model = onnx.load_from_string(file.getvalue())
    used = {port.name for port in model.graph.input}
    if unused := [name for name in inputs if name not in used]:
        raise ValueError(f"{unused[0]!r} has no effect on the module's outputs")
    for node in model.graph.node:
        node.name = node.name.removeprefix(f"/{_WRAPPED}/").replace(f"{_WRAPPED}.", "")
    return bytes(model.SerializeToString())


def _explain(
    error: ValueError, source: Path, function: Function, layout: Layout
) -> str:
    """The converter's message, without the temporary file, and with our advice."""
    message = str(error).replace(f"{source}: it ", "the module ")
    lines = message.replace(str(source), "the module").splitlines()
    readings = ("If the steps are the frames", "If each step stands alone")
    if any(line.lstrip().startswith(readings) for line in lines):
        lines = [line for line in lines if not line.lstrip().startswith(readings)]
        lines.append(
            "If the steps are the frames of one sequence, give its axis as time_axis. "
            "If each step stands alone, give time_axis=None"
        )
    elif layout.time and "taken as time" in lines[-1]:
        lines.pop()
        if any(isinstance(x, nn.RNNCellBase) for x in function.recurrent_layers()):
            lines.append(TRACING_ADVICE)
        name, axis = next(iter(layout.time.items()))
        lines.append(
            f"Axis {axis} of {name!r} was taken as time. If the whole example is "
            "one step, give time_axis=None"
        )
    return "\n".join(lines)
