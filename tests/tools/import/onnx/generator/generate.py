"""Rewrites ../testdata. It needs the onnx and onnxruntime packages."""

from pathlib import Path

import computed
import onnx
import operators
import random_graphs
import recurrent
import refusals
import sequences

TESTDATA = Path(__file__).parents[1] / "testdata"


def main() -> None:
    for old in TESTDATA.iterdir():
        old.unlink()
    families = computed, operators, recurrent, sequences
    for make in (make for family in families for make in family.MODELS):
        net = make()
        onnx.save(net.model(), TESTDATA / f"{make.__name__}.onnx")
        net.save_arrays(TESTDATA / f"{make.__name__}.npz")
    random_graphs.write(TESTDATA, 12)
    for make in refusals.MODELS:
        onnx.save(make().model(), TESTDATA / f"{make.__name__}.onnx")
    onnx.save(
        operators.products().model(),
        TESTDATA / "external.onnx",
        save_as_external_data=True,
        location="external.onnx.data",
        size_threshold=0,
    )


if __name__ == "__main__":
    main()
