"""Where a product runs."""

from typing import Literal, TypeAlias

Device: TypeAlias = Literal["cpu", "cuda"]


def is_cuda(device: str) -> bool:
    """Checks a `device` argument, and returns it as the extension takes it."""
    if device not in ("cpu", "cuda"):
        raise ValueError(f'device must be "cpu" or "cuda", not {device!r}')
    return device == "cuda"
