"""Loading a model."""

from operator import index

from numpy.typing import ArrayLike

from . import _audio, _core
from ._arrays import Floats
from ._devices import Device, is_cuda
from ._ports import Port, total_size
from ._streams import Stream, StreamBatch
from ._text import StrPath, decode_name, encode_path


class Model:
    """Immutable weights, from `load`. Threads may share one."""

    def __init__(self, core: _core.Model) -> None:
        self._core = core
        self._inputs = _to_ports(core.inputs)
        self._outputs = _to_ports(core.outputs)

    @property
    def inputs(self) -> tuple[Port, ...]:
        """The inputs, in the order that a step has them."""
        return self._inputs

    @property
    def outputs(self) -> tuple[Port, ...]:
        """The outputs, in the order that a step has them."""
        return self._outputs

    @property
    def input_size(self) -> int:
        """The values that a step takes, over all the inputs."""
        return total_size(self._inputs)

    @property
    def output_size(self) -> int:
        """The values that a step gives, over all the outputs."""
        return total_size(self._outputs)

    @property
    def state_size(self) -> int:
        """The length of a saved state."""
        return self._core.state_size

    @property
    def latency(self) -> float:
        """The steps that pass before the outputs hold the model's first frame."""
        return self._core.latency

    @property
    def sample_rate(self) -> float | None:
        """That of the audio which it was made for, in Hz, if it says."""
        return self._core.sample_rate or None

    @property
    def metadata(self) -> dict[str, str | float]:
        """What its source said about it, such as "loudness"."""
        return {
            decode_name(key): decode_name(text) if number is None else number
            for key, text, number in self._core.metadata
        }

    def stream(
        self, threads: int = 1, *, exact_threads: bool = False, device: Device = "cpu"
    ) -> Stream:
        """Starts a run of the model, from its initial state.

        Args:
            threads: The most that a step may use, the caller's included. A model
                too small to gain, or a process with fewer CPUs, uses fewer.
            exact_threads: Uses all of them, even where that is slower.
            device: "cuda" runs the float16, bfloat16 and int8 2:4 products on a
                GPU, and the rest on the CPU.

        Raises:
            ValueError: An argument is out of range, or "cuda" has nothing to run.
            RuntimeError: The GPU is missing or failed. A step may raise this too.
        """
        core = self._core.new_stream(
            index(threads), bool(exact_threads), is_cuda(device)
        )
        return Stream(core, self._inputs, self._outputs, self.state_size)

    def batch(
        self,
        streams: int,
        threads: int = 1,
        *,
        exact_threads: bool = False,
        device: Device = "cpu",
    ) -> StreamBatch:
        """Starts several runs that step together. The rest is as for `stream`."""
        streams = index(streams)
        core = self._core.new_batch(
            streams, index(threads), bool(exact_threads), is_cuda(device)
        )
        return StreamBatch(core, streams, self._inputs, self._outputs, self.state_size)

    def adapter(self, threads: int = 1) -> _audio.BlockAdapter:
        """Starts a run of an audio model that takes blocks of any size."""
        return _audio.BlockAdapter(self._core, threads)

    def process(
        self, audio: ArrayLike, sample_rate: float | None = None, *, threads: int = 1
    ) -> Floats:
        """Runs an audio model on a whole recording, as `sparse-matmul run` does.

        Args:
            audio: Floats, as [samples] or [samples, channels].
            sample_rate: That of `audio`, in Hz, if it is not the model's.
            threads: As for `stream`.

        Returns:
            Audio of the same shape and rate, without the latency. If the model
            gives none, [steps, values] or [channels, steps, values].
        """
        return _audio.process(self._core, audio, sample_rate, threads)

    def __repr__(self) -> str:
        inputs = {port.name: port.size for port in self._inputs}
        outputs = {port.name: port.size for port in self._outputs}
        return f"<sparse_matmul.Model: {inputs} -> {outputs}>"


def load(source: StrPath | bytes | bytearray | memoryview) -> Model:
    """Reads and verifies a model, from its path or from the contents of its file.

    Raises:
        OSError: The file could not be read.
        ValueError: It is not a whole model.
    """
    if isinstance(source, bytes | bytearray | memoryview):
        return Model(_core.load_from_memory(bytes(source)))
    return Model(_core.load(encode_path(source, "source")))


def _to_ports(ports: list[tuple[bytes, int, int]]) -> tuple[Port, ...]:
    return tuple(Port(decode_name(name), size, offset) for name, size, offset in ports)
