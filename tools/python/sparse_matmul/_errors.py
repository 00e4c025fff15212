"""The exceptions and warnings that the package raises."""

import errno
import inspect
import os
import warnings

from ._arrays import Floats
from ._text import decode_message

_ERRNO_BY_TEXT = {os.strerror(number): number for number in errno.errorcode}


class NotFiniteError(ValueError):
    """An input, output or state held NaN or infinity.

    The steps ran, so the state is meaningless until it is reset or restored.

    Attributes:
        outputs: What the call computed, with the outputs end to end.
        streams: Those of a batch that were affected. The others' rows of
            `outputs` are good.
    """

    def __init__(
        self,
        message: str,
        outputs: Floats | None = None,
        streams: tuple[int, ...] = (),
    ) -> None:
        super().__init__(message)
        self.outputs = outputs
        self.streams = streams


class NotTwoFourError(TypeError, ValueError):
    """A group in a mask or in metadata does not keep two of its four positions."""


class AccuracyWarning(UserWarning):
    """Pruning or rounding ruined a model's output. The file was still written."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warns at the line that called into the package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(f"{__package__}."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def explain_missing_torch(error: ModuleNotFoundError, user: str) -> Exception:
    """Returns what to raise in place of `error`, which `user` met on importing."""
    if error.name != "torch":
        return error
    return ModuleNotFoundError(
        f"{user} needs PyTorch. Install sparse-matmul with its torch extra, as in: "
        "pip install '.[torch]'",
        name=error.name,
    )


def from_status(message: bytes, not_found: bool) -> Exception:
    """Returns the exception for an absl::Status. The extension calls this."""
    text = decode_message(message)
    # A status keeps no errno, but that of a system call ends with its text.
    number = _ERRNO_BY_TEXT.get(text.rpartition(": ")[2])
    if number is not None:
        return OSError(number, text)  # Which chooses its own subclass.
    return FileNotFoundError(errno.ENOENT, text) if not_found else ValueError(text)
