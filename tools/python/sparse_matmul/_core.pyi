"""The C++ extension. Its arrays are plain: native, aligned float32 in C order."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import Floats
from ._convert import Request

VERSION: str

class Stream:
    @property
    def threads(self) -> int: ...
    # These return whether all was finite. `try_step` returns None, and does
    # nothing, unless it is given two separate arrays of the right sizes. Its `x`
    # may also be a vector of float32 or float64 at any stride.
    def try_step(self, x: object, y: object, /) -> bool | None: ...
    def run(self, x: Floats, y: Floats, /) -> bool: ...
    def save_state(self, state: Floats, /) -> bool: ...
    def restore_state(self, state: Floats, /) -> bool: ...
    def reset(self) -> None: ...

class StreamBatch:
    @property
    def threads(self) -> int: ...
    # Returns the streams that were not finite.
    def step(self, x: Floats, y: Floats, /) -> list[int]: ...
    def save_state(self, state: Floats, index: int, /) -> bool: ...
    def restore_state(self, state: Floats, index: int, /) -> bool: ...
    def reset(self, index: int, /) -> None: ...

class Model:
    # The name, size and offset of each.
    @property
    def inputs(self) -> list[tuple[bytes, int, int]]: ...
    @property
    def outputs(self) -> list[tuple[bytes, int, int]]: ...
    @property
    def state_size(self) -> int: ...
    @property
    def latency(self) -> float: ...
    @property
    def sample_rate(self) -> float: ...
    @property
    def metadata(self) -> list[tuple[bytes, bytes, float | None]]: ...
    def new_stream(
        self, threads: int, exact_threads: bool, cuda: bool, /
    ) -> Stream: ...
    def new_batch(
        self, streams: int, threads: int, exact_threads: bool, cuda: bool, /
    ) -> StreamBatch: ...

def load(path: bytes, /) -> Model: ...
def load_from_memory(file: bytes, /) -> Model: ...

# Returns the report. `show` is given the progress, a piece at a time.
def convert(request: Request, show: Callable[[bytes], None], /) -> bytes: ...
def check_matrix_shape(shape: Sequence[int], argument: str, /) -> None: ...

# Returns None, and does nothing, unless `x` and `y` are native and aligned arrays
# of up to 16 axes, and both float16, float32 or float64. Any strides will do.
def try_matmul(
    x: object,
    y: object,
    transpose_x: bool,
    transpose_y: bool,
    perm: Sequence[int] | None,
    threads: int | None,
    reproducible: bool,
    /,
) -> NDArray[Any] | None: ...

# These take the results of `to_tensor`, and NumPy's names for types.
class NmMatrix:
    @property
    def threads(self) -> int: ...
    def multiply(self, x: NDArray[Any], y: NDArray[Any], /) -> None: ...

def nm_pack(mask: NDArray[Any], /) -> NDArray[np.uint16]: ...
def nm_spmm(
    lhs: NDArray[Any],
    rhs: NDArray[Any],
    metadata: NDArray[Any],
    axes: list[list[int]],  # The four lists of `dimension_numbers`.
    sparse_on_right: bool,
    output_type: str,
    cuda: bool,
    threads: int,
    /,
) -> NDArray[Any]: ...
def new_nm_matrix(
    values: NDArray[Any],
    metadata: NDArray[Any],
    input_type: str,  # Empty for any.
    cuda: bool,
    threads: int,
    exact_threads: bool,
    /,
) -> NmMatrix: ...
