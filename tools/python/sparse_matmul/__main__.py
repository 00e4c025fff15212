"""The sparse-matmul command, which is also `python -m sparse_matmul`."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from . import _core


def main() -> NoReturn:
    """Replaces this process with the native command."""
    # Python ignores this signal, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    # An editable install keeps the compiled parts apart from this file.
    command = Path(_core.__file__).with_name("sparse-matmul")
    os.execv(command, [str(command), *sys.argv[1:]])


if __name__ == "__main__":
    main()
