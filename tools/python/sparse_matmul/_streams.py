"""Running a model."""

import operator
from collections.abc import Mapping
from typing import NoReturn, TypeAlias, overload

import numpy as np
from numpy import empty
from numpy.typing import ArrayLike

from . import _core
from ._arrays import FLOAT32, Floats, is_named, to_floats
from ._errors import NotFiniteError
from ._ports import Port, by_name, to_rows, to_step, total_size

_Inputs: TypeAlias = ArrayLike | Mapping[str, ArrayLike]
_Outputs: TypeAlias = Floats | dict[str, Floats]


class _Runner:
    """What a stream and a batch have in common."""

    def __init__(
        self, inputs: tuple[Port, ...], outputs: tuple[Port, ...], state_size: int
    ) -> None:
        self._inputs = inputs
        self._outputs = outputs
        self._output_size = total_size(outputs)
        self._state_size = state_size

    def __reduce__(self) -> NoReturn:
        """Also stops `copy.copy`, whose result would share this one's state."""
        raise TypeError(
            f"a {type(self).__name__} cannot be copied or pickled. Make another from "
            "the model, and pass the state with save_state() and restore_state()"
        )

    def _buffer_for(self, out: Floats | None, x: Floats, *rows: int) -> Floats:
        """Returns `out` if the extension can write to it, and else a new array."""
        shape = (*rows, self._output_size)
        if out is None:
            return empty(shape, FLOAT32)
        if not isinstance(out, np.ndarray) or out.dtype.kind != "f":
            raise TypeError("out must be a NumPy array of floats")
        if out.shape != shape:
            raise ValueError(f"out has the shape {out.shape} instead of {shape}")
        if not out.flags.writeable:
            raise ValueError("out is read-only")
        plain = type(out) is np.ndarray and out.dtype == FLOAT32 and out.flags.carray
        if plain and not np.may_share_memory(out, x):
            return out
        return empty(shape, FLOAT32)

    def _deliver(self, y: Floats, out: Floats | None, x: _Inputs) -> _Outputs:
        """Returns `y` in `out`, if any, and by name if `x` came so."""
        if out is not None and out is not y:
            out[...] = y
            y = out
        return by_name(y, self._outputs) if is_named(x) else y

    def _check_state(self, state: ArrayLike) -> Floats:
        values = to_floats(state, "state")
        if values.shape != (self._state_size,):
            raise ValueError(
                f"state has the shape {values.shape} instead of {(self._state_size,)}"
            )
        return values


class Stream(_Runner):
    """One run of a model, from `Model.stream`: its state and its workers.

    An input is an array with the model's inputs end to end, or a dict with an
    array for each. The outputs come back in the same form, as float32. With
    `out`, they are written to that array, end to end.

    Use a stream from one thread at a time. A call that meets another raises
    RuntimeError.
    """

    def __init__(
        self,
        core: _core.Stream,
        inputs: tuple[Port, ...],
        outputs: tuple[Port, ...],
        state_size: int,
    ) -> None:
        super().__init__(inputs, outputs, state_size)
        self._core = core

    @property
    def threads(self) -> int:
        """The threads that a step runs on, the caller's included."""
        return self._core.threads

    @overload
    def step(
        self, x: Mapping[str, ArrayLike], out: Floats | None = None
    ) -> dict[str, Floats]: ...
    @overload
    def step(self, x: ArrayLike, out: Floats | None = None) -> Floats: ...
    def step(self, x: _Inputs, out: Floats | None = None) -> _Outputs:
        """Runs one step, on values of any shape. Returns [values].

        Raises:
            NotFiniteError: An input, output or state held NaN or infinity.
        """
        # This is all that runs for the common kinds of array, and it is kept short.
        y = empty(self._output_size, FLOAT32) if out is None else out
        finite = self._core.try_step(x, y)
        if finite:
            return y

        if finite is None:
            values = to_step(x, self._inputs)
            y = self._buffer_for(out, values)
            finite = self._core.try_step(values, y)
        if not finite:
            raise _not_finite("an input, output or state", y)
        return self._deliver(y, out, x)

    @overload
    def run(
        self, x: Mapping[str, ArrayLike], out: Floats | None = None
    ) -> dict[str, Floats]: ...
    @overload
    def run(self, x: ArrayLike, out: Floats | None = None) -> Floats: ...
    def run(self, x: _Inputs, out: Floats | None = None) -> _Outputs:
        """Runs a step for each row of [steps, values], and returns as many rows.

        It gives the same bits as `step` would, and is often faster. A 1-D array is
        one step, except for an input of one value, where it is the steps.

        Raises:
            NotFiniteError: An input, output or state held NaN or infinity.
        """
        rows = to_rows(x, self._inputs)
        y = self._buffer_for(out, rows, len(rows))
        if not self._core.run(rows, y):
            raise _not_finite(_first_fault(rows, y), y)
        return self._deliver(y, out, x)

    def reset(self) -> None:
        """Returns the state to what it was before the first step."""
        self._core.reset()

    def save_state(self) -> Floats:
        """Returns a copy, from which any stream of the same model can carry on."""
        state = empty(self._state_size, FLOAT32)
        if not self._core.save_state(state):
            raise _not_finite("the state")
        return state

    def restore_state(self, state: ArrayLike) -> None:
        """Carries on from a state that was saved."""
        if not self._core.restore_state(self._check_state(state)):
            raise ValueError("state holds NaN or infinity")


class StreamBatch(_Runner):
    """Independent streams, from `Model.batch`, that share each read of a weight.

    Its inputs, outputs and threads are as for a Stream.
    """

    def __init__(
        self,
        core: _core.StreamBatch,
        streams: int,
        inputs: tuple[Port, ...],
        outputs: tuple[Port, ...],
        state_size: int,
    ) -> None:
        super().__init__(inputs, outputs, state_size)
        self._core = core
        self._streams = streams

    def __len__(self) -> int:
        return self._streams

    @property
    def threads(self) -> int:
        """The threads that a step runs on, the caller's included."""
        return self._core.threads

    @overload
    def step(
        self, x: Mapping[str, ArrayLike], out: Floats | None = None
    ) -> dict[str, Floats]: ...
    @overload
    def step(self, x: ArrayLike, out: Floats | None = None) -> Floats: ...
    def step(self, x: _Inputs, out: Floats | None = None) -> _Outputs:
        """Runs one step of each stream, from [streams, values] to as many rows.

        Raises:
            NotFiniteError: Some streams met NaN or infinity. It lists them, and
                has the outputs of the others.
        """
        rows = to_rows(x, self._inputs)
        if len(rows) != self._streams:
            raise ValueError(f"x has {len(rows)} rows for {self._streams} streams")
        y = self._buffer_for(out, rows, self._streams)
        failed = tuple(self._core.step(rows, y))
        outputs = self._deliver(y, out, x)
        if failed:
            what = f"an input, output or state of the streams {list(failed)}"
            raise _not_finite(what, y, failed)
        return outputs

    def reset(self, index: int | None = None) -> None:
        """Returns one stream, or else all of them, to the initial state."""
        for each in range(self._streams) if index is None else [self._find(index)]:
            self._core.reset(each)

    def save_state(self, index: int) -> Floats:
        """As for a Stream, with which states may be exchanged."""
        state = empty(self._state_size, FLOAT32)
        if not self._core.save_state(state, self._find(index)):
            raise _not_finite("the state", None, (self._find(index),))
        return state

    def restore_state(self, index: int, state: ArrayLike) -> None:
        """Makes one stream carry on from a state that was saved."""
        if not self._core.restore_state(self._check_state(state), self._find(index)):
            raise ValueError("state holds NaN or infinity")

    def _find(self, index: int) -> int:
        if not -self._streams <= operator.index(index) < self._streams:
            raise IndexError(f"a batch of {self._streams} has no stream {index}")
        return index % self._streams


def _not_finite(
    what: str, outputs: Floats | None = None, streams: tuple[int, ...] = ()
) -> NotFiniteError:
    message = f"{what} holds NaN or infinity. Call reset() or restore_state()"
    return NotFiniteError(message, outputs, streams)


def _first_fault(x: Floats, y: Floats) -> str:
    good = np.isfinite(x).all(axis=1) & np.isfinite(y).all(axis=1)
    if good.all():
        return "the state"
    step = good.argmin()
    return f"step {step}: the {'output' if np.isfinite(x[step]).all() else 'input'}"
