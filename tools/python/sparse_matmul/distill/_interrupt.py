"""Puts Ctrl-C off, so that no update is left half done."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """The first signal that would raise KeyboardInterrupt sets the event instead."""
    event = threading.Event()
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [
        number
        for number in (signal.SIGINT, signal.SIGTERM)
        if is_main and signal.getsignal(number) is signal.default_int_handler
    ]

    def restore() -> None:
        for number in numbers:
            signal.signal(number, signal.default_int_handler)

    def defer(*_: object) -> None:
        restore()
        event.set()

    for number in numbers:
        signal.signal(number, defer)
    try:
        yield event
    finally:
        restore()
