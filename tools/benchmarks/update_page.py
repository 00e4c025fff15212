#!/usr/bin/python3
"""Measures this machine, and rewrites the tables and charts of the performance page.

A section that lacks a peer or its trained models is left as it is. Those under
the page's "Other measurements" are only printed, so update their lines by hand.

Each peer is a shared library that implements peer.h, for these tasks:
  lyra.so             sample, frame, product, barrier. A product is MatVec for one
                      fixed16 column, and otherwise SpMM_bias
  lyra_on_ours.so     sample, frame: Lyra's codec, built on this library
  opus.so             product: the sparse int8 kernel in RNNoise's source
  rtneural_xsimd.so, rtneural_eigen.so                    step
  nam_core.so, neuralaudio.so, and those two of RTNeural  run
Other sections race Python packages, and need sparse_matmul in this Python, with:
  speech, runtimes    report/requirements.txt
  quantised           onnxruntime, onnx and onnxsim
  tflite              ai-edge-litert
  tradeoff            torch, tensorflow-cpu and ai-edge-litert
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from report import (
    amplifiers,
    beside_peers,
    compression,
    default_type,
    page,
    quality,
    runtimes,
    scaling,
    speech,
    tradeoff,
    two_four,
)
from report.lab import Lab

ROOT = Path(__file__).resolve().parents[2]

ON_THE_PAGE = (
    speech.speech,
    amplifiers.amplifiers,
    runtimes.runtimes,
    beside_peers.vocoder,
    beside_peers.layers,
    quality.accuracy,
    default_type.default_type,
    scaling.sparsity,
    compression.fitted,
    tradeoff.tradeoff,
    scaling.threads,
    quality.latency,
)
PRINTED = (
    speech.quantised,
    speech.tflite,
    beside_peers.rtneural,
    beside_peers.drop_in,
    beside_peers.columns,
    beside_peers.int8,
    scaling.slicing,
    scaling.scattered,
    default_type.small_matrices,
    scaling.pruned,
    compression.calibrated,
    compression.min_snr,
    scaling.batches,
    two_four.two_four,
    scaling.size,
    beside_peers.barrier,
    scaling.isas,
    scaling.loading,
)
SECTIONS: dict[str, Callable[[Lab], str]] = {
    section.__name__: section for section in (*ON_THE_PAGE, *PRINTED)
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("sections", nargs="*", help=f"any of {', '.join(SECTIONS)} (default: all)")
    add("--peers", type=Path, help="a folder of libraries that implement peer.h")
    for flag, default, meaning in (
        ("--programs", ROOT / "build/release/bin", "the folder of built programs"),
        ("--shared", ROOT.parent / "shared", "the folder that holds data/"),
        ("--page", ROOT / "docs/performance.md", "charts go in charts/ beside it"),
    ):
        add(flag, type=Path, default=default, help=f"{meaning} (default: %(default)s)")
    add("--effort", type=float, default=1, help="scales the time given to each race")
    args = parser.parse_args()
    for name in args.sections:
        if name not in SECTIONS:
            parser.error(f"no section '{name}'; there are {', '.join(SECTIONS)}")
    if args.peers is not None and not args.peers.is_dir():
        parser.error(f"--peers: {args.peers} is not a folder")
    return args


def measure(args: argparse.Namespace, name: str) -> str:
    charts = args.page.parent / "charts"
    with tempfile.TemporaryDirectory() as scratch:
        return SECTIONS[name](
            Lab(
                args.programs,
                args.peers,
                args.shared,
                Path(scratch),
                charts,
                args.effort,
            )
        )


def main() -> None:
    args = parse_arguments()
    work = {name: partial(measure, args, name) for name in args.sections or SECTIONS}
    try:
        page.update(args.page, {n: work[n] for n in work if SECTIONS[n] in ON_THE_PAGE})
        page.show({n: work[n] for n in work if SECTIONS[n] in PRINTED})
    except (OSError, page.ReportError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
