"""Rewrites ../testdata. It needs the onnx and onnxruntime packages."""

from pathlib import Path

import onnx
import operators
import recurrent
import refusals
import sequences

TESTDATA = Path(__file__).parents[1] / "testdata"


def main() -> None:
    for old in TESTDATA.iterdir():
        old.unlink()
    for make in (*operators.MODELS, *recurrent.MODELS, *sequences.MODELS):
        net = make()
        onnx.save(net.model(), TESTDATA / f"{make.__name__}.onnx")
        net.save_arrays(TESTDATA / f"{make.__name__}.npz")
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
