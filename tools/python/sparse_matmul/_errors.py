"""The exceptions that the package raises."""

import errno
import os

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


def from_status(message: bytes, not_found: bool) -> Exception:
    """Returns the exception for an absl::Status. The extension calls this."""
    text = decode_message(message)
    # A status keeps no errno, but that of a system call ends with its text.
    number = _ERRNO_BY_TEXT.get(text.rpartition(": ")[2])
    if number is not None:
        return OSError(number, text)  # Which chooses its own subclass.
    return FileNotFoundError(errno.ENOENT, text) if not_found else ValueError(text)
