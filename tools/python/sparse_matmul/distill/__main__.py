"""`python -m sparse_matmul.distill`."""

import argparse
import runpy
import signal
import sys
import warnings
from collections.abc import Callable
from typing import Any

from . import BLOCKS, distill


def _function(text: str) -> Any:
    path, _, name = text.rpartition(":")
    if not path:
        raise argparse.ArgumentTypeError(f"{text!r} is not like losses.py:my_loss")
    try:
        found = runpy.run_path(path).get(name)
    except OSError as error:
        raise argparse.ArgumentTypeError(str(error)) from error
    if not callable(found):
        raise argparse.ArgumentTypeError(f"{path} has no function {name!r}")
    return found


def _pair(read: Callable[[str], object]) -> Callable[[str], tuple[str, object]]:
    """The type of a flag such as --shape NAME=1x576."""

    def name_and_value(text: str) -> tuple[str, object]:
        name, equals, value = text.rpartition("=")
        if not equals:
            raise ValueError(text)
        return name, read(value)

    return name_and_value


def _numbers(text: str) -> list[float]:
    return [float(word) for word in text.split(",")]


_BY_NAME = {
    "state": ("IN=OUT", _pair(lambda text: text or None)),
    "shape": ("NAME=1x576", _pair(str)),
    "set": ("NAME=16000", _pair(_numbers)),
    "time_axis": ("INPUT=AXIS", _pair(lambda t: None if t == "none" else int(t))),
    "initial_state": ("NAME=1", _pair(_numbers)),
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m sparse_matmul.distill",
        description="Prune a trained model while it learns to follow the dense "
        "original. Ctrl-C ends the training, and writes the best model so far.",
        argument_default=argparse.SUPPRESS,
    )
    add = parser.add_argument
    add("source", help="anything that convert reads")
    add("-o", "--output", required=True, metavar="FILE", help="the model to write")
    files: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "FILE"}
    add("--data", required=True, help="inputs as for run, a clip a file", **files)
    add("--held-out", help="to judge by (default: an eighth of the data)", **files)
    add("--sparsity", type=float, help="the share of blocks to remove (default 0.75)")
    add("--block", choices=BLOCKS, help="rows x columns of a block (default 8x4)")
    add("--minutes", type=float, help="for the whole command (default 10)")
    add("--dtype", action="append", metavar="[LAYER=]TYPE", help="as for convert")
    function: dict[str, Any] = {"type": _function, "metavar": "FILE.py:NAME"}
    add("--loss", help="loss(outputs, targets, inputs), to minimise", **function)
    add("--metric", help="metric(model), where higher is better", **function)
    add("--learning-rate", type=float, metavar="FACTOR", help="times the usual")
    add("--seed", type=int, help="for the order of the data")
    add = parser.add_argument_group("reading the source, as for convert").add_argument
    add("--layers", metavar="KIND:PREFIX,...")
    add("--bias", metavar="FILE")
    add("--quality", type=float, metavar="Q")
    add("--keep-output", action="append", metavar="NAME")
    for name, (form, kind) in _BY_NAME.items():
        add(f"--{name.replace('_', '-')}", action="append", type=kind, metavar=form)
    return parser


def main() -> None:
    options = vars(_parser().parse_args())
    for name in _BY_NAME.keys() & options.keys():
        options[name] = dict(options[name])
    if "dtype" in options:
        pairs = (text.rpartition("=") for text in options["dtype"])
        options["dtype"] = {layer or None: kind for layer, _, kind in pairs}
    # A job scheduler's request to stop loses no more than Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    warnings.showwarning = lambda text, *_, **__: print(
        f"Warning: {text}", file=sys.stderr
    )
    try:
        distill(**options)
    except (OSError, ValueError, ModuleNotFoundError) as error:
        sys.exit("\n".join([f"error: {error}", *getattr(error, "__notes__", [])]))
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        sys.exit(128 + signal.SIGINT)


if __name__ == "__main__":
    main()
