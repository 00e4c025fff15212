#!/usr/bin/env python3
"""Estimates the cycles of each NEON product's inner loop, with llvm-mca.

Prints Markdown tables. A cell is the cycles of one step, and their ratio to the
floor: what the core's busiest unit needs for the step's loads and multiplies
alone. Widening a half float counts as part of loading it.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# In the order of neon::Arithmetic and of TileFormat.
ARITHMETICS = ("float32", "bfloat16", "fp16", "fixed16", "int8", "int8, dot")
FORMATS = ("64x4", "32x4", "16x4", "16x1", "8x4", "4x4", "1x16", "1x4", "1x1")
COLUMNS = (*FORMATS, "2:4", "GRU", "LSTM")

ITERATIONS = 100
KERNEL = re.compile(
    r"neon::Product<\(.*?Arithmetic\)(\d+), unsigned short, "
    r"\(.*?TileFormat\)(\d+), (\d+)>::Run\("
)
TWO_FOUR = re.compile(
    r"TwoFourProduct<\S*Neon(Dot)?, (?:csrblocksparse::)?([\w ]+), unsigned short, "
    r"(\d+), \S+>::Run\("
)
CELL = re.compile(r"FusedCell<.*Neon, (?:csrblocksparse::)?(\w+), (\d)>::Run\(")
WEIGHTS = ("float", "bfloat16", "fp16", "short", "signed char")
BRANCH = re.compile(r"(b|b\.\w+|cbn?z|tbn?z)\b.*\s0x([0-9a-f]+) <")
LEAVE = re.compile(r"(bl|ret)\b")
MULTIPLY = re.compile(r"(fmla|smlal2?|smull2?|sadalp|sdot)\s")
LOAD = re.compile(r"(ldrh?|shll|fcvtl)\s(?!.*\bsp\b)")


@dataclass(frozen=True, order=True)
class Kernel:
    """Places in ARITHMETICS and COLUMNS, and the columns of input."""

    arithmetic: int
    column: int
    batch: int


def run(command: list[str], text: str = "") -> str:
    """Returns what a command prints."""
    return subprocess.run(
        command, input=text, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def inner_loop(code: dict[int, str]) -> list[str]:
    """Returns the shortest loop that multiplies, given instructions by address."""
    loops = []
    for address, instruction in code.items():
        branch = BRANCH.match(instruction)
        if branch and (start := int(branch[2], 16)) < address:
            body = [code[at] for at in range(start, address + 4, 4)]
            if any(map(MULTIPLY.match, body)) and not any(map(LEAVE.match, body)):
                loops.append(body)
    # The assembler wants a label where the disassembler gives an address.
    return [re.sub(r"0x[0-9a-f]+ <.*", ".", line) for line in min(loops, key=len)]


def read_loops(objdump: str, binary: Path) -> Iterator[tuple[Kernel, list[str]]]:
    """Yields the inner loop of each kernel with 16-bit indices."""
    listing = run(
        [objdump, "-dC", "--no-show-raw-insn", "--mattr=+dotprod", str(binary)]
    )
    for function in listing.split("\n\n"):
        heading = function.strip().partition("\n")[0]
        if name := KERNEL.search(heading):
            kernel = Kernel(*map(int, name.groups()))
        elif name := TWO_FOUR.search(heading):
            arithmetic = WEIGHTS.index(name[2]) + bool(name[1])
            kernel = Kernel(arithmetic, COLUMNS.index("2:4"), int(name[3]))
        elif name := CELL.search(heading):
            column = COLUMNS.index("GRU" if name[2] == "3" else "LSTM")
            kernel = Kernel(WEIGHTS.index(name[1]), column, 1)
        else:
            continue
        lines = re.findall(r"^ *([0-9a-f]+):\s+(.*)", function, re.MULTILINE)
        yield kernel, inner_loop({int(address, 16): text for address, text in lines})


def simulate(mca: str, cpu: str, loops: list[list[str]], figure: str) -> list[float]:
    """Returns one of llvm-mca's summary figures for each loop."""
    regions = "".join(
        "\n".join(["# LLVM-MCA-BEGIN", *loop, "# LLVM-MCA-END\n"]) for loop in loops
    )
    options = [f"-mcpu={cpu}", f"-iterations={ITERATIONS}", "-mattr=+dotprod"]
    views = ["-instruction-info=0", "-resource-pressure=0"]
    report = run([mca, "-mtriple=aarch64", *options, *views], regions)
    return [float(value) for value in re.findall(rf"{figure}: +([\d.]+)", report)]


def print_table(mca: str, cpu: str, loops: dict[Kernel, list[str]]) -> None:
    """Prints a row for each arithmetic and batch, and a column for each loop."""
    bodies = list(loops.values())
    essentials = [
        [line for line in body if MULTIPLY.match(line) or LOAD.match(line)]
        for body in bodies
    ]
    totals = simulate(mca, cpu, bodies, "Total Cycles")
    floors = simulate(mca, cpu, essentials, "Block RThroughput")
    cells = {}
    for kernel, total, floor in zip(loops, totals, floors, strict=True):
        cycles = total / ITERATIONS
        cells[kernel] = f"{cycles:.0f}, {cycles / floor:.2f}"

    print(f"| {cpu} | Batch | {' | '.join(COLUMNS)} |")
    print("|---" * (2 + len(COLUMNS)) + "|")
    for arithmetic, batch in sorted({(k.arithmetic, k.batch) for k in loops}):
        row = [cells.get(Kernel(arithmetic, f, batch), "") for f in range(len(COLUMNS))]
        print(f"| {ARITHMETICS[arithmetic]} | {batch} | {' | '.join(row)} |")
    print()


def main() -> int:
    """Returns the exit code."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="an unstripped ARM64 library")
    parser.add_argument(
        "--cpus", nargs="+", default=["cortex-a55", "neoverse-v2"], metavar="CPU"
    )
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 4], metavar="N")
    parser.add_argument(
        "--llvm",
        default="19",
        metavar="VERSION",
        help="as in llvm-mca-VERSION (default: %(default)s)",
    )
    args = parser.parse_args()

    loops = {
        kernel: loop
        for kernel, loop in read_loops(f"llvm-objdump-{args.llvm}", args.binary)
        if kernel.batch in args.batches
    }
    if not loops:
        sys.exit(f"{args.binary} has no NEON product kernels")
    for cpu in args.cpus:
        print_table(f"llvm-mca-{args.llvm}", cpu, loops)
    return 0


if __name__ == "__main__":
    sys.exit(main())
