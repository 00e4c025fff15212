"""The section on 2:4 sparsity on the CPU."""

from . import subjects
from .figures import fastest, ratio
from .lab import Lab

_SIDES = (512, 4096)
_TYPES = ("float32", "bfloat16", "float16", "fixed16", "int8")


def two_four(lab: Lab) -> str:
    rows = [[dtype] for dtype in _TYPES]
    for side in _SIDES:
        matrix = subjects.uniform(side, side)
        for row, dtype in zip(rows, _TYPES, strict=True):
            dense = subjects.matrix_step(lab, matrix, dtype)
            sparse = subjects.matrix_step(lab, matrix, dtype, "--block", "2:4")
            times = lab.race(1.5, {"dense": dense, "2:4": sparse})
            row += [*map(fastest, times.values()), str(ratio(*times.values()))]
    header = [cell for n in _SIDES for cell in (f"{n}x{n} dense", "2:4", "Gain")]
    return lab.table(["One column", *header], rows)
