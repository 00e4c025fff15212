"""What a fixture's folder holds, whichever framework made its model."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

Array = NDArray[np.float32]
# Maps the data and the states to the result and the new states.
Function = Callable[[Sequence[Array]], Sequence[Array]]

STEPS = 24


@dataclass(frozen=True)
class Signature:
    """A model's inputs, for one step and a batch of one.

    A model with a `time_axis` has no explicit state, and its framework runs it
    on the whole sequence at once. Any other runs a step at a time.
    """

    data: tuple[int, ...]
    states: tuple[tuple[int, ...], ...] = ()
    time_axis: int | None = None

    def zeros(self) -> list[Array]:
        """A value for each input."""
        return [np.zeros(shape, np.float32) for shape in (self.data, *self.states)]

    def run(self, function: Function, rows: Array) -> Array:
        """Maps [steps, values] to [steps, values], starting from zero state."""
        steps = [row.reshape(self.data) for row in rows]
        if self.time_axis is not None:
            (whole,) = function([np.concatenate(steps, self.time_axis)])
            return np.moveaxis(whole, self.time_axis, 0).reshape(len(rows), -1)
        states = self.zeros()[1:]
        results = []
        for step in steps:
            result, *states = function([step, *states])
            results.append(result.ravel())
        return np.stack(results)


class Fixture:
    """Writes input.npy, and models that all turn it into expected.npy."""

    def __init__(self, folder: Path, signature: Signature) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self._signature = signature
        self._random = np.random.default_rng(zlib.crc32(folder.name.encode()))
        self._rows = self._uniform(-1, 1, (STEPS, int(np.prod(signature.data))))
        np.save(folder / "input.npy", self._rows)

    def weights(self, name: str, shape: Sequence[int]) -> Array:
        """Random values, large enough that every gate and bias matters."""
        if name.endswith(("running_var", "moving_variance")):
            return self._uniform(0.5, 1.5, shape)
        return self._uniform(-0.6, 0.6, shape)

    def add_onnx(self, path: Path, framework: Function) -> None:
        """Cleans an export, and records ONNX Runtime's outputs for it.

        They must equal the framework's, so that a fault in an exporter cannot
        become the expected result.
        """
        model = onnx.load(path, load_external_data=False)
        _remove_annotations(model)
        path.write_bytes(model.SerializeToString())

        session = onnxruntime.InferenceSession(path)
        names = [port.name for port in session.get_inputs()]
        outputs = self._signature.run(
            lambda arrays: session.run(None, dict(zip(names, arrays, strict=True))),
            self._rows,
        )
        np.testing.assert_allclose(
            outputs,
            self._signature.run(framework, self._rows),
            atol=1e-5,
            err_msg=f"{path} does not compute what its framework does",
        )
        np.save(self.folder / "expected.npy", np.ascontiguousarray(outputs))

    def add_layers(self, layers: str) -> None:
        """Records the --layers that this folder's checkpoints need."""
        (self.folder / "layers.txt").write_text(f"{layers}\n")

    def _uniform(self, low: float, high: float, shape: Sequence[int]) -> Array:
        return self._random.uniform(low, high, shape).astype(np.float32)


def _remove_annotations(message: Any) -> None:
    """Exporters note stack traces and file paths throughout a protobuf."""
    for field, value in message.ListFields():
        if field.name in ("doc_string", "metadata_props"):
            message.ClearField(field.name)
        elif field.message_type is not None:
            for child in value if isinstance(value, Sequence) else [value]:
                _remove_annotations(child)
