#!/usr/bin/env python3
"""Exports small models with random weights from PyTorch and Keras.

Each folder that it writes has input.npy, ONNX Runtime's outputs in expected.npy,
and the model in one or more forms. It needs the packages in requirements.txt.
"""

import argparse
import importlib
from pathlib import Path

FRAMEWORKS = ("torch", "keras")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write")
    parser.add_argument("--only", choices=FRAMEWORKS, help="leave out the other")
    args = parser.parse_args()
    for framework in [args.only] if args.only else FRAMEWORKS:
        importlib.import_module(f"{framework}_fixtures").write_all(args.folder)


if __name__ == "__main__":
    main()
