#!/usr/bin/env python3
"""Saves small models with random weights in each format, with their outputs."""

import argparse
import importlib
from pathlib import Path

FAMILIES = ("audio", "keras", "quantised", "tflite", "torch")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write")
    parser.add_argument("--only", choices=FAMILIES, nargs="+", default=FAMILIES)
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    for family in args.only:
        importlib.import_module(f"{family}_cases").write_all(args.folder)


if __name__ == "__main__":
    main()
